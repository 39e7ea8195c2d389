#include "engine/analysis/over_time/change_finder.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/over_time/series_changes.h"
#include "engine/analysis/over_time/stretch.h"
#include "engine/analysis/replies.h"
#include "engine/base/text.h"
#include "engine/base/time.h"

namespace isoprobe {
namespace {

/// A case is known by its row, so that it stays the same under an edited prompt. Under other rules for
/// scoring or comparing it is another, since its results would change with no change of the route.
std::vector<std::size_t> prompt_hashes(const Eval& eval, bool is_redacted) {
    const std::string rules = fmt::format("{} {} {} {}", comparison_digest(eval), scoring_digest(eval),
                                          eval.threshold, is_redacted);
    std::unordered_map<std::size_t, int> twins;
    std::vector<std::size_t> hashes;
    hashes.reserve(eval.cases.size());
    for (const Case& each : eval.cases) {
        std::string content = each.row;
        for (const Message& message : each.row.empty() ? each.messages : std::vector<Message>())
            content += message.role + '\0' + message.content + '\0';
        const std::size_t hash = std::hash<std::string>()(rules + (content.empty() ? each.name : content));
        hashes.push_back(hash + twins[hash]++);
    }
    return hashes;
}

/// Its five likeliest alternatives, each once.
std::vector<Candidate> first_token(const std::vector<TokenLogprobs>& tokens) {
    std::vector<Candidate> all = tokens.empty() ? std::vector<Candidate>() : tokens[0].alternatives, best;
    std::ranges::stable_sort(all, std::greater{}, &Candidate::logprob);
    for (const Candidate& each : all) {
        if (best.size() < 5 && std::ranges::count(best, each.token, &Candidate::token) == 0)
            best.push_back(each);
    }
    return best;
}

template <class Value>
int place_in(std::vector<Value>& values, std::unordered_map<ValueId, int>& places, ValueId id,
             const auto& make) {
    const auto [entry, is_new] = places.try_emplace(id, 0);
    if (is_new && id != 0) {
        Value value = make();
        if (value.empty()) return 0;
        entry->second = static_cast<int>(values.size());
        values.push_back(std::move(value));
    }
    return entry->second;
}

/// A redacted copy may lie beside its run, and a log may have been imported twice.
std::string identity_of(const Run& run) {
    if (run.design.knows_requests()) return run.id.empty() ? run.path : run.id;
    const Grid& grid = run.grids[0][0];
    return fmt::format("{} {} {} {} {} {}", run.suite->function, run.suite->routes[0].name, run.created_us,
                       grid.cases, grid.rollouts, grid.cells.back().started_us);
}

/// What cannot go into a series.
class LeftOut {
public:
    bool takes(Status status, std::int64_t time) {
        if (status == Status::Error) failures_.push_back(time);
        untimed_ += int{status == Status::Ok && time == 0};
        return status != Status::Ok || time == 0;
    }

    void add_notes(const Run& run, int route, std::vector<std::string>& notes) {
        const std::string place =
            "In " + printable(run.path) + ", " + printable(run.suite->routes[route].name);
        if (untimed_ > 0)
            notes.push_back(fmt::format("{} has {} with no time. Import the log with --map time=COLUMN.",
                                        place, counted(untimed_, "reply", "replies")));
        if (failures_.empty()) return;
        std::ranges::sort(failures_);
        const std::size_t tenth = failures_.size() / 10;
        notes.push_back(fmt::format("{} has {} with no reply, which were left out{}.", place,
                                    counted(std::ssize(failures_), "request"),
                                    failures_[tenth] == 0
                                        ? ""
                                        : ". Most came from " + format_time(failures_[tenth]) + " to " +
                                              format_time(failures_[failures_.size() - 1 - tenth])));
    }

private:
    int untimed_ = 0;
    std::vector<std::int64_t> failures_;
};

std::map<std::string, std::string> settings_of(const Run& run) {
    std::map<std::string, std::string> settings{{"its version", run.suite->version},
                                                {"its commit", run.git_commit}};
    const auto add_sampling = [&](const std::string& whose, const Sampling& sampling) {
        std::string& text = settings["the parameters of " + printable(whose, 40)];
        for (const auto& [name, value] : sampling.values) text += name + value;
    };
    for (const Eval& eval : run.suite->evals) {
        for (const Message& message : eval.prompt)
            settings["the prompt of " + printable(eval.name, 40)] += message.content;
        add_sampling(eval.name, eval.sampling);
    }
    for (const Route& route : run.suite->routes) {
        settings["the model of " + printable(route.name, 40)] = route.model;
        std::string& flags = settings["the runner's flags of " + printable(route.name, 40)];
        for (const auto& [flag, value] : route.local) flags += flag == "model" ? "" : flag + value;
        add_sampling(route.name, route.sampling);
    }
    return settings;
}

}  // namespace

void ChangeFinder::add(const Run& run) {
    if (!run.design.is_representative() || !run.design.is_whole() || !runs_.insert(identity_of(run)).second)
        return;
    if (run.design.knows_requests() && !is_light_round(*run.suite)) note_deploy(run);
    if (run.design.is_sampled)
        found_.notes.push_back(
            "Of " + printable(run.path) +
            ", the replies to rare prompts were read only for their scores and reported values.");
    for (int eval = 0; eval < std::ssize(run.grids); ++eval) {
        const Replies replies(run, eval);
        const std::vector<std::size_t> prompts = prompt_hashes(replies.eval(), run.redacted.has_value());
        for (int route = 0; route < std::ssize(run.route_statuses); ++route)
            add_route(replies, prompts, route);
    }
}

void ChangeFinder::add_route(const Replies& replies, const std::vector<std::size_t>& prompts, int route) {
    const Run& run = replies.run();
    RouteSeries& all = routes_[{run.suite->function, run.suite->routes[route].name}];
    // An import is named after its file, which is another each day.
    const std::string name = run.design.knows_requests() ? replies.eval().name : "";
    ReplySeries& series = all.by_eval[name];
    std::unordered_map<std::size_t, int>& numbers = all.prompts[name];
    std::unordered_map<ValueId, int> served, logprobs;
    const std::ptrdiff_t first = std::ssize(series.replies);
    LeftOut left_out;
    for (int rollout = 0; rollout < replies.rollouts(); ++rollout) {
        for (int index = 0; index < replies.cases(); ++index) {
            const Outcome& outcome = replies.outcomes(route, index)[rollout];
            if (outcome.attempts == 0 || outcome.replayed ||
                left_out.takes(outcome.status, outcome.started_us))
                continue;
            const int form = replies.forms(route, index, replies.eval().exact_level())[rollout];
            series.replies.push_back(
                {outcome.started_us,
                 form == Replies::missing ? 0 : std::hash<std::string>()(replies.form_text(form)) | 1U,
                 numbers.try_emplace(prompts[index], numbers.size()).first->second,
                 place_in(series.served, served, outcome.served,
                          [&] { return run.attributes[outcome.served]; }),
                 place_in(series.logprobs, logprobs, outcome.logprobs,
                          [&] { return first_token(run.logprobs[outcome.logprobs]); }),
                 outcome.has_score() ? std::optional(replies.passes(outcome)) : std::nullopt});
        }
    }
    for (const SetAsideRecord& record : run.route_statuses[route].set_aside) {
        if (left_out.takes(record.status, record.started_us)) continue;
        series.replies.push_back(
            {.time = record.started_us,
             .prompt = numbers.try_emplace(std::hash<std::string>()(run.id) + record.prompt, numbers.size())
                           .first->second,
             .served = place_in(series.served, served, record.served,
                                [&] { return run.attributes[record.served]; }),
             .passed =
                 record.score < 0 ? std::nullopt : std::optional(record.score >= replies.eval().threshold)});
    }
    series.prompts = static_cast<int>(numbers.size());
    left_out.add_notes(run, route, found_.notes);
    const std::span added = std::span(series.replies).subspan(first);
    if (added.empty()) return;
    std::ranges::stable_sort(added, {}, &TimedReply::time);
    added[0].begins_occasion = true;
    if (!run.design.knows_requests()) add_periods(run, route, added);
}

void ChangeFinder::add_periods(const Run& run, int route, std::span<const TimedReply> replies) {
    constexpr std::int64_t most_periods = 60;
    const std::int64_t span = replies.back().time - replies.front().time;
    if (span <= pause_between_occasions_us) return;
    const Stretch whole(replies);
    // The first usual reply stays the measure, so that a change of it shows as a fall.
    const Stretch early(replies.first(replies.size() / 5 + 1));
    std::map<std::int64_t, std::array<double, 3>> periods;  // hits, replies, and the sum of their times
    for (const TimedReply& reply : replies) {
        const auto& forms = early.forms.contains(reply.prompt) ? early.forms : whole.forms;
        if (whole.scored > 0 ? !reply.passed : !forms.contains(reply.prompt)) continue;
        auto& [hits, count, times] = periods[(reply.time - replies.front().time) / (span / most_periods + 1)];
        hits +=
            double(whole.scored > 0 ? reply.passed == true : reply.form == forms.at(reply.prompt).usual());
        ++count;
        times += double(reply.time);
    }
    for (const auto& [number, sums] : periods)
        found_.periods.push_back({run.path, run.suite->routes[route].name,
                                  static_cast<std::int64_t>(sums[2] / sums[1]), sums[0] / sums[1]});
}

void ChangeFinder::note_deploy(const Run& run) {
    std::map<std::string, std::string>& earlier = settings_[run.suite->function];
    std::vector<std::string> changed;
    for (const auto& [name, value] : settings_of(run)) {
        if (const auto [entry, is_new] = earlier.try_emplace(name, value);
            std::exchange(entry->second, value) != value)
            changed.push_back(name);
    }
    if (!changed.empty())
        found_.deploys.push_back({run.suite->function, run.created_us, list_in_words(changed)});
}

ChangesOverTime ChangeFinder::finish() && {
    for (auto& [names, route] : routes_) {
        for (auto& [eval, series] : route.by_eval) {
            std::ranges::stable_sort(series.replies, {}, &TimedReply::time);
            for (std::size_t place = 1; place < series.replies.size(); ++place) {
                if (series.replies[place].time - series.replies[place - 1].time > pause_between_occasions_us)
                    series.replies[place].begins_occasion = true;
            }
        }
        add_route_changes(names.first, names.second, route.by_eval, found_);
    }
    std::ranges::stable_sort(found_.changes, {}, &DatedChange::time);
    return std::move(found_);
}

}  // namespace isoprobe
