#include "engine/analysis/causes/trials.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/causes/reply_signs.h"
#include "engine/analysis/statistics/distributions.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// How far the logprobs of the tokens that two replies share have moved.
double logprob_move(const std::vector<TokenLogprobs>& first, const std::vector<TokenLogprobs>& second) {
    double largest = 0;
    for (std::size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
        if (first[i].chosen.token != second[i].chosen.token) break;
        largest = std::max(largest, std::abs(first[i].chosen.logprob - second[i].chosen.logprob));
    }
    return largest;
}

}  // namespace

RouteTrials::RouteTrials(const Replies& replies, int route)
    : replies_(replies), route_(route), trials_(replies.run().trials[replies.eval_index()][route]) {}

Sampling RouteTrials::sampling() const {
    return sampling_sent(replies_.eval(), spec());
}

const std::map<int, Trial>& RouteTrials::rounds(const std::string& arm) const {
    static const std::map<int, Trial> none;
    const auto found = trials_.find(arm);
    return found == trials_.end() ? none : found->second;
}

const Outcome* RouteTrials::sent(const std::string& arm, int round) const {
    const std::map<int, Trial>& trials = rounds(arm);
    const auto found = trials.find(round);
    return found == trials.end() ? nullptr : &found->second.outcome;
}

const Outcome* RouteTrials::reply(const std::string& arm, int round) const {
    const Outcome* outcome = sent(arm, round);
    if (outcome == nullptr || !outcome->has_output() || crossed_.contains(outcome)) return nullptr;
    const auto first_use = first_use_of_id_.find(outcome->reply_id);
    return first_use != first_use_of_id_.end() && first_use->second < outcome->started_us ? nullptr : outcome;
}

void RouteTrials::distrust_repeated_ids() {
    const auto note = [&](const Outcome& outcome) {
        if (outcome.reply_id == 0) return;
        std::int64_t& first =
            first_use_of_id_.try_emplace(outcome.reply_id, outcome.started_us).first->second;
        first = std::min(first, outcome.started_us);
    };
    for (const Outcome& outcome : replies_.run().grids[replies_.eval_index()][route_].cells) note(outcome);
    for (const auto& [arm, trials] : trials_) {
        for (const auto& [round, trial] : trials) note(trial.outcome);
    }
}

void RouteTrials::distrust_crossed_replies(const CaseTexts& texts) {
    const bool is_known_to_cross = find_crossed_replies(texts, route_).has_value();
    for (const auto& [arm, trials] : trials_) {
        for (const auto& [round, trial] : trials) {
            const int form = replies_.form_of(trial.outcome, replies_.eval().compared_level());
            if (texts.owner_of(form).value_or(trial.case_index) != trial.case_index &&
                (is_known_to_cross || is_sentence(replies_.form_text(form))))
                crossed_.insert(&trial.outcome);
        }
    }
}

const std::vector<TokenLogprobs>& RouteTrials::tokens(const Outcome& reply) const {
    return replies_.run().logprobs[reply.logprobs];
}

std::string RouteTrials::key(const Outcome& reply, ComparisonLevel level) const {
    constexpr std::size_t opening_bytes = 40;
    constexpr std::size_t tokens_compared = 8;
    if (level == ComparisonLevel::Opening)
        return replies_.form_text(replies_.form_of(reply, Level::ParsedJson)).substr(0, opening_bytes);
    std::string key = std::to_string(replies_.form_of(reply, replies_.eval().compared_level()));
    if (level == ComparisonLevel::Output) return key;
    for (std::size_t index = 0; index < std::min(tokens_compared, tokens(reply).size()); ++index)
        key += fmt::format(" {}", tokens(reply)[index].chosen.logprob);
    return key;
}

std::optional<Fork> RouteTrials::fork(int case_index, std::array<std::string, 2> sources,
                                      const Outcome& first, const Outcome& second) const {
    if (replies_.form_of(first, Level::Bytes) == replies_.form_of(second, Level::Bytes)) return std::nullopt;
    return Fork{case_index,
                std::move(sources),
                {replies_.variant_of(first, Level::Bytes), replies_.variant_of(second, Level::Bytes)}};
}

std::string RouteTrials::shortfall(const std::string& arm, int planned) const {
    const auto done = std::ssize(rounds(arm));
    if (done >= planned) return "";
    if (sizes().is_reference) return "The route was asked only so that the others could be compared with it.";
    if (!replies_.run().route_statuses[route_].stopped.empty())
        return "The route was stopped before it ended.";
    return done == 0 ? "It has not run." : fmt::format("Only {} of its {} rounds have run.", done, planned);
}

std::string RouteTrials::refusal(const char* check, const std::string& parameter,
                                 const std::string& value) const {
    if (!can_send(spec(), parameter)) return fmt::format("Its protocol has no field for {}.", parameter);
    const Outcome* outcome = sent(check, 0);
    if (outcome == nullptr || outcome->status != Status::Error) return "";
    return fmt::format("A request with {} {} failed: {}.", parameter, value,
                       printable(replies_.run().texts[outcome->error], 200));
}

void Changes::add(const RouteTrials& trials, int case_index, std::array<std::string, 2> sources,
                  const Outcome& first, const Outcome& second, Evidence& evidence) {
    if (std::ranges::count(evidence.cases, case_index) == 0) evidence.cases.push_back(case_index);
    texts += int{trials.key(first, ComparisonLevel::Output) != trials.key(second, ComparisonLevel::Output)};
    largest_move = std::max(largest_move, logprob_move(trials.tokens(first), trials.tokens(second)));
    if (!evidence.fork) evidence.fork = trials.fork(case_index, std::move(sources), first, second);
}

std::string Changes::sentence(ComparisonLevel level) const {
    if (level == ComparisonLevel::Opening)
        return " Whole replies never repeat, so their first 40 bytes were compared.";
    if (level == ComparisonLevel::Output) return "";
    if (largest_move == 0 && texts == 0) return " Logprobs were compared too.";
    return fmt::format(
        " Logprobs were compared too, and moved by up to {:.2g}; the output itself {}.", largest_move,
        texts == 0 ? "held, but could flip at a near-tie" : "changed " + counted(texts, "time"));
}

void SignCount::add(bool treated, bool control) {
    ++usable;
    wins += int{treated && !control};
    losses += int{control && !treated};
}

void SignCount::conclude(Experiment& experiment, double significance) const {
    const double p = sign_test(wins, losses);
    if (p > significance && 2 * usable < planned) {
        experiment.result = Experiment::Result::NotTested;
        experiment.summary = fmt::format(
            "Only {} of {} rounds can be used. The rest failed, were replayed, or changed more than one "
            "thing.",
            usable, planned);
        experiment.detail = {};
        return;
    }
    experiment.result = p <= significance ? Experiment::Result::Shown : Experiment::Result::NotShown;
    experiment.detail.p = p;
    experiment.summary += fmt::format(" (p = {:.1g}).", p);
}

}  // namespace isoprobe
