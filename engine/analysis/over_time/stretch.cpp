#include "engine/analysis/over_time/stretch.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "engine/analysis/statistics/distributions.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr double most_rare_share = 0.05;

bool differ_clearly(int first_hits, int first_total, int second_hits, int second_total) {
    return first_total > 0 && second_total > 0 &&
           std::min(fisher_fewer(first_hits, first_total, second_hits, second_total),
                    fisher_fewer(second_hits, second_total, first_hits, first_total)) < 1e-3;
}

std::string change_of_replies(const Stretch& before, const Stretch& after, bool was_noticed) {
    int usual_before = 0, all_before = 0, usual_after = 0, all_after = 0, prompts = 0, moved = 0;
    for (const auto& [prompt, now] : after.forms) {
        const auto found = before.forms.find(prompt);
        if (found == before.forms.end() || found->second.total() < 3) continue;
        const ValueCounts& was = found->second;
        usual_before += was.of(was.usual());
        all_before += was.total();
        usual_after += now.of(was.usual());
        all_after += now.total();
        ++prompts;
        moved += int{now.usual() != was.usual() && now.share(now.usual()) > 0.5};
    }
    // Where replies seldom repeat, the commonest of a few is a matter of luck.
    if (prompts == 0 || !(was_noticed || (before.agreement() > 0.75 &&
                                          differ_clearly(usual_before, all_before, usual_after, all_after))))
        return "";
    return fmt::format("{} of its replies are the earlier usual one, against {} before{}.",
                       percent(double(usual_after) / all_after), percent(double(usual_before) / all_before),
                       moved == 0 ? ""
                                  : fmt::format(", and the usual reply is another on {} of {}", moved,
                                                counted(prompts, "prompt")));
}

void add_rare_attributes(const ReplySeries& series, std::size_t first, std::size_t end,
                         std::vector<RareGroup>& groups) {
    constexpr std::size_t most_values = 12;
    std::map<std::string, std::map<std::string, std::vector<std::size_t>>> places;
    for (std::size_t place = first; place < end; ++place) {
        for (const auto& [attribute, value] : series.served[series.replies[place].served])
            places[attribute][value].push_back(place);
    }
    for (auto& [attribute, values] : places) {
        for (auto& [value, found] : values) {
            if (values.size() > 1 && values.size() <= most_values &&
                double(found.size()) <= most_rare_share * double(end - first))
                groups.push_back(
                    {std::move(found), end - first, "reported the " + attribute + " " + in_quotes(value)});
        }
    }
}

}  // namespace

Stretch::Stretch(std::span<const TimedReply> replies) {
    // Most prompts of a log come once, and need no counts.
    std::unordered_map<int, int> times;
    for (const TimedReply& reply : replies) ++times[reply.prompt];
    for (const TimedReply& reply : replies) {
        scored += int{reply.passed.has_value()};
        passes += int{reply.passed == true};
        if (reply.form != 0 && times[reply.prompt] > 1) forms[reply.prompt].add(reply.form);
    }
}

double Stretch::agreement() const {
    double sum = 0, prompts = 0;
    for (const auto& [prompt, counts] : forms) {
        if (counts.total() < 2) continue;
        sum += counts.agreement();
        ++prompts;
    }
    return prompts == 0 ? 1 : sum / prompts;
}

std::string describe_change(const SeriesAlarm& alarm, std::span<const TimedReply> before,
                            std::span<const TimedReply> after) {
    const Stretch was(before), now(after);
    std::vector<std::string> sentences{alarm.evidence};
    if (was.scored > 0 && now.scored > 0 &&
        (alarm.signal == SeriesAlarm::Signal::PassRate ||
         differ_clearly(was.passes, was.scored, now.passes, now.scored))) {
        sentences.push_back(fmt::format(
            "Its pass rate went from {} in {} to {} in {}.", percent(double(was.passes) / was.scored),
            counted(was.scored, "reply", "replies"), percent(double(now.passes) / now.scored), now.scored));
        std::set<int> known;
        for (const TimedReply& reply : before) known.insert(reply.prompt);
        if (2 * std::ranges::count_if(after,
                                      [&](const TimedReply& reply) { return known.contains(reply.prompt); }) <
            std::ssize(after))
            sentences.emplace_back("Most of those prompts were new, so it may be the traffic that changed.");
    }
    sentences.push_back(change_of_replies(was, now, alarm.signal == SeriesAlarm::Signal::Replies));
    std::erase(sentences, "");
    return sentences.empty() ? "Its replies to the same prompts are others than before."
                             : join(sentences, " ");
}

Aftermath aftermath_of(const SeriesAlarm& alarm, std::span<const TimedReply> before,
                       std::span<const TimedReply> after) {
    const std::size_t until_noticed = alarm.noticed - alarm.start + 1;
    const bool is_of_passes = alarm.signal == SeriesAlarm::Signal::PassRate;
    if (after.size() < 3 * until_noticed || !(is_of_passes || alarm.signal == SeriesAlarm::Signal::Replies))
        return Aftermath::Lasted;
    const Stretch was(before);
    if (!is_of_passes && was.agreement() < 0.75)
        return Aftermath::Lasted;  // near ties move without moving a rate
    const auto rate_in = [&](std::span<const TimedReply> replies) {
        double hits = 0, known = 0;
        for (const TimedReply& reply : replies) {
            if (is_of_passes ? !reply.passed : !was.forms.contains(reply.prompt)) continue;
            hits += double(is_of_passes ? reply.passed == true
                                        : reply.form == was.forms.at(reply.prompt).usual());
            ++known;
        }
        return hits / known;
    };
    const double usual = rate_in(before);
    const double shift = rate_in(after.first(until_noticed)) - usual;
    const auto is_back = [&](std::span<const TimedReply> replies) {
        return (rate_in(replies) - usual) / shift < 0.25;
    };
    std::size_t blocks = 0, back = 0, returns = 0;
    bool was_back = false;
    for (std::span rest = after.subspan(until_noticed); rest.size() >= until_noticed;
         rest = rest.subspan(until_noticed), ++blocks) {
        const bool is_back_now = is_back(rest.first(until_noticed));
        back += std::size_t{is_back_now};
        returns += std::size_t{is_back_now && !was_back};
        was_back = is_back_now;
    }
    if (is_back(after.subspan(until_noticed))) return Aftermath::PassedOff;
    return returns >= 4 && 4 * back >= blocks ? Aftermath::Swings : Aftermath::Lasted;
}

std::vector<RareGroup> find_rare_replies(const ReplySeries& series, std::vector<std::size_t> starts) {
    constexpr int fewest_replies = 10;
    starts.insert(starts.begin(), 0);
    starts.push_back(series.replies.size());
    std::vector<Stretch> stretches;
    std::set<std::pair<int, std::uint64_t>> ever_usual;  // since a change is not dated to the very reply
    for (std::size_t at = 0; at + 1 < starts.size(); ++at) {
        stretches.emplace_back(std::span(series.replies).subspan(starts[at], starts[at + 1] - starts[at]));
        for (const auto& [prompt, forms] : stretches.back().forms) ever_usual.emplace(prompt, forms.usual());
    }
    std::vector<RareGroup> groups;
    for (std::size_t at = 0; at < stretches.size(); ++at) {
        add_rare_attributes(series, starts[at], starts[at + 1], groups);
        RareGroup strays{.what = "were not the usual reply, to prompts that nearly always get it"};
        for (std::size_t place = starts[at]; place < starts[at + 1]; ++place) {
            const TimedReply& reply = series.replies[place];
            const auto found = stretches[at].forms.find(reply.prompt);
            if (reply.form == 0 || found == stretches[at].forms.end() ||
                found->second.total() < fewest_replies ||
                found->second.share(found->second.usual()) < 1 - 2 * most_rare_share)
                continue;
            ++strays.among;
            if (!ever_usual.contains({reply.prompt, reply.form})) strays.places.push_back(place);
        }
        if (!strays.places.empty() && double(strays.places.size()) <= most_rare_share * double(strays.among))
            groups.push_back(std::move(strays));
    }
    return groups;
}

}  // namespace isoprobe
