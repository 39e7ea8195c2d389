#include "engine/analysis/over_time/logprob_test.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

namespace isoprobe {
namespace {

constexpr std::size_t most_in_reference = 48;
constexpr int fewest_in_reference = 24;
constexpr std::size_t largest_round = 32;
/// Honest kernels move logprobs by about this much with the load.
constexpr double least_logprob_noise = 0.015;
constexpr double lowest_logprob = -20;
// In standard deviations. With these an alarm takes three rounds.
constexpr double round_cap = 4, round_slack = 2;
/// The mean of several prompts has fewer wild values than one, and so needs less.
constexpr double alarm_score_of_one = 6, alarm_score_of_several = 5;

using FirstToken = std::vector<Candidate>;

/// A token that a reply does not list gets that reply's lowest.
double logprob_in(const FirstToken& reply, const std::string& token) {
    const auto found = std::ranges::find(reply, token, &Candidate::token);
    return std::max(
        lowest_logprob,
        (found != reply.end() ? *found : std::ranges::min(reply, {}, &Candidate::logprob)).logprob);
}

/// The mean logprobs of the five commonest tokens.
FirstToken mean_reply(const std::vector<const FirstToken*>& replies) {
    std::map<std::string_view, double> weights;
    for (const FirstToken* reply : replies) {
        for (const Candidate& each : *reply)
            weights[each.token] += 1 + std::max(lowest_logprob, each.logprob) / 1000;
    }
    FirstToken mean;
    for (const auto& [token, weight] : weights) mean.push_back({std::string(token), weight});
    std::ranges::stable_sort(mean, std::greater{}, &Candidate::logprob);
    mean.resize(std::min<std::size_t>(5, mean.size()));
    for (Candidate& each : mean) {
        each.logprob = 0;
        for (const FirstToken* reply : replies)
            each.logprob += logprob_in(*reply, each.token) / double(replies.size());
    }
    return mean;
}

double distance_between(const FirstToken& reply, const FirstToken& mean) {
    double sum = 0, tokens = 0;
    const auto add = [&](const std::string& token) {
        sum += std::abs(logprob_in(reply, token) - logprob_in(mean, token));
        ++tokens;
    };
    for (const Candidate& each : mean) add(each.token);
    for (const Candidate& each : reply) {
        if (std::ranges::count(mean, each.token, &Candidate::token) == 0) add(each.token);
    }
    return sum / tokens;
}

/// By prompt, its latest replies between two places.
std::map<int, std::vector<const FirstToken*>> replies_between(const ReplySeries& series, std::size_t first,
                                                              std::size_t end) {
    std::map<int, std::vector<const FirstToken*>> found;
    while (end-- > first) {
        const TimedReply& reply = series.replies[end];
        if (reply.logprobs != 0 && found[reply.prompt].size() < most_in_reference)
            found[reply.prompt].push_back(&series.logprobs[reply.logprobs]);
    }
    return found;
}

}  // namespace

std::optional<SeriesAlarm> find_logprob_return(const ReplySeries& series, std::size_t former,
                                               const SeriesAlarm& change) {
    constexpr int rounds_needed = 3;
    const auto before = replies_between(series, former, change.start);
    std::map<int, std::array<FirstToken, 2>> means;
    double gap = 0, spread = 0;
    for (const auto& [prompt, since] : replies_between(series, change.start, change.noticed + 1)) {
        if (!before.contains(prompt)) continue;
        const auto& [old_mean, new_mean] = means[prompt] = {mean_reply(before.at(prompt)), mean_reply(since)};
        gap += distance_between(new_mean, old_mean);
        for (const FirstToken* each : before.at(prompt))
            spread += distance_between(*each, old_mean) / double(before.at(prompt).size());
    }
    if (gap <= 3 * std::max(spread, least_logprob_noise * double(means.size()))) return std::nullopt;
    std::size_t replies = 0, start = 0;
    int rounds_back = 0;
    double from_old = 0, from_new = 0;
    for (std::size_t place = change.noticed + 1;
         place < series.replies.size() && replies < 2 * most_in_reference * means.size(); ++place) {
        const TimedReply& reply = series.replies[place];
        if (reply.logprobs == 0 || !means.contains(reply.prompt)) continue;
        if (replies % means.size() == 0 && rounds_back == 0) start = place;
        from_old += distance_between(series.logprobs[reply.logprobs], means[reply.prompt][0]);
        from_new += distance_between(series.logprobs[reply.logprobs], means[reply.prompt][1]);
        if (++replies % means.size() != 0) continue;
        rounds_back = 3 * std::exchange(from_old, 0) < std::exchange(from_new, 0) ? rounds_back + 1 : 0;
        if (rounds_back == rounds_needed)
            return SeriesAlarm{SeriesAlarm::Signal::Logprobs, start, place,
                               "The first token's logprobs are back where they were before the last change."};
    }
    return std::nullopt;
}

void LogprobTest::Sums::add(const Sums& more) {
    replies += more.replies;
    known_replies += more.known_replies;
    distance += more.distance;
    usual_distance += more.usual_distance;
    noise += more.noise;
}

std::optional<SeriesAlarm> LogprobTest::take(std::size_t place) {
    const TimedReply& reply = series_.replies[place];
    if (reply.logprobs == 0) return std::nullopt;
    Prompt& prompt = prompts_[reply.prompt];
    if (prompt.round == round_) {
        if (auto alarm = end_round(place)) return alarm;
    }
    if (in_round_++ == 0) round_start_ = place;
    prompt.round = round_;
    measure(prompt, place);
    prompt.logprobs.push_back(reply.logprobs);
    if (prompt.logprobs.size() > 2 * most_in_reference) prompt.logprobs.pop_front();
    const bool is_whole = in_round_ == largest_round || (in_round_ == prompts_.size() && round_ > 0);
    return is_whole ? end_round(place) : std::nullopt;
}

void LogprobTest::measure(const Prompt& prompt, std::size_t place) {
    // The latest are held back, since a change may have begun among them.
    const std::size_t held_back = std::max<std::size_t>(3, 12 / prompts_.size());
    if (prompt.logprobs.size() < held_back + 3) return;
    const std::size_t end = prompt.logprobs.size() - held_back;
    std::vector<const FirstToken*> reference;
    for (std::size_t at = end - std::min(end, most_in_reference); at < end; ++at)
        reference.push_back(&series_.logprobs[prompt.logprobs[at]]);
    const FirstToken mean = mean_reply(reference);
    const auto count = static_cast<double>(reference.size());
    double usual = 0, squares = 0;
    for (const FirstToken* each : reference) {
        // A new reply lies farther from their mean than they do themselves.
        const double own = distance_between(*each, mean) * std::sqrt((count + 1) / (count - 1));
        usual += own / count;
        squares += own * own / count;
    }
    const double noise = std::sqrt(std::max(0.0, squares - usual * usual));
    const double distance = distance_between(series_.logprobs[series_.replies[place].logprobs], mean);
    this_round_.add({1, static_cast<int>(reference.size()), distance, usual, noise});
    if (distance > std::max(1.0, usual + 2 * round_cap * noise)) far_since_start_.push_back(place);
}

std::optional<SeriesAlarm> LogprobTest::end_round(std::size_t last) {
    ++round_;
    in_round_ = 0;
    const Sums round = std::exchange(this_round_, {});
    if (round.known_replies < fewest_in_reference) return std::nullopt;
    const double deviation =
        (round.distance - round.usual_distance) / std::max(round.noise, least_logprob_noise * round.replies);
    // Noise may have lifted the score a little just before the change.
    if (score_ == 0 || (first_deviation_ < round_cap && deviation >= round_cap && score_ < round_slack)) {
        start_ = round_start_;
        first_deviation_ = deviation;
        since_start_ = {};
    }
    since_start_.add(round);
    score_ = std::max(0.0, score_ + std::min(deviation, round_cap) - round_slack);
    if (score_ == 0) std::ranges::copy(std::exchange(far_since_start_, {}), std::back_inserter(outliers_));
    if (score_ < (round.replies < 4 ? alarm_score_of_one : alarm_score_of_several)) return std::nullopt;
    return SeriesAlarm{
        SeriesAlarm::Signal::Logprobs, start_, last,
        fmt::format("The first token's logprobs lie {:.3f} from their earlier mean, against {:.3f} before.",
                    since_start_.distance / since_start_.replies,
                    since_start_.usual_distance / since_start_.replies)};
}

}  // namespace isoprobe
