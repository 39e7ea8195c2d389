#include "engine/analysis/audit/distance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// A route may pick a token that the reference puts this far behind.
constexpr double plausible_gap = 0.5;

double top_logprob(const TokenLogprobs& place) {
    double top = place.chosen.logprob;
    for (const Candidate& each : place.alternatives) top = std::max<double>(top, each.logprob);
    return top;
}

/// One that is not listed is taken to be as likely as the last that is.
double logprob_at(const TokenLogprobs& place, const std::string& token) {
    if (token == place.chosen.token) return place.chosen.logprob;
    const auto found = std::ranges::find(place.alternatives, token, &Candidate::token);
    return (found != place.alternatives.end()
                ? found
                : std::ranges::min_element(place.alternatives, {}, &Candidate::logprob))
        ->logprob;
}

/// Many servers trim a reply's leading space.
bool may_have_been_trimmed(const TokenLogprobs& first, std::string_view text) {
    return std::ranges::any_of(first.alternatives, [&](const Candidate& each) {
        return each.token != first.chosen.token && each.logprob > top_logprob(first) - plausible_gap &&
               !each.token.empty() && white_space.find(each.token[0]) != std::string_view::npos &&
               text.starts_with(trim(each.token));
    });
}

double sum_of(const std::vector<double>& gaps) {
    return std::reduce(gaps.begin(), gaps.end());
}

}  // namespace

std::vector<double> gaps_of(const Reading& reading, bool is_cut_off) {
    std::string text;
    for (const TokenLogprobs& place : reading) text += place.chosen.token;
    std::vector<double> gaps;
    if (reading.empty() || may_have_been_trimmed(reading[0], text)) return gaps;
    std::string_view rest = text;
    for (const TokenLogprobs& place : std::span(reading).first(reading.size() - std::size_t{is_cut_off})) {
        double other_split = -HUGE_VAL;
        for (const Candidate& each : place.alternatives) {
            if (each.token != place.chosen.token && !each.token.empty() && rest.starts_with(each.token))
                other_split = std::max<double>(other_split, each.logprob);
        }
        gaps.push_back(
            std::min(largest_gap, top_logprob(place) - std::max<double>(place.chosen.logprob, other_split)));
        if (other_split > place.chosen.logprob - plausible_gap) break;
        rest.remove_prefix(place.chosen.token.size());
    }
    return gaps;
}

std::vector<double> gaps_of_choices(const Reading& reference, const Reading& honest, std::size_t count) {
    std::vector<double> gaps(std::min(count, honest.size()), largest_gap);
    for (std::size_t at = 0; at < gaps.size(); ++at) {
        const Candidate& choice = *std::ranges::max_element(honest[at].alternatives, {}, &Candidate::logprob);
        const auto found = std::ranges::find(reference[at].alternatives, choice.token, &Candidate::token);
        if (found != reference[at].alternatives.end())
            gaps[at] = std::min(largest_gap, top_logprob(reference[at]) - found->logprob);
    }
    return gaps;
}

Reading mean_reading(const std::vector<Reading>& readings) {
    Reading mean = readings[0];
    for (std::size_t at = 0; at < mean.size(); ++at) {
        const auto average = [&](Candidate& candidate) {
            double sum = 0;
            for (const Reading& each : readings) sum += logprob_at(each.at(at), candidate.token);
            candidate.logprob = sum / double(readings.size());
        };
        average(mean[at].chosen);
        std::ranges::for_each(mean[at].alternatives, average);
    }
    return mean;
}

int Distance::tokens() const {
    std::size_t count = 0;
    for (const std::vector<double>& reply : gaps) count += reply.size();
    return static_cast<int>(count);
}

int Distance::forks() const {
    std::ptrdiff_t count = 0;
    for (const std::vector<double>& reply : gaps)
        count += std::ranges::count_if(reply, [](double gap) { return gap > 0; });
    return static_cast<int>(count);
}

double Distance::mean() const {
    double sum = 0;
    for (const std::vector<double>& reply : gaps) sum += sum_of(reply);
    return sum / std::max(1, tokens());
}

double excess_z(const Distance& first, double factor, const Distance& second) {
    // The squares are not centred, as in a test by flipping signs. So a few large gaps alone prove nothing.
    const double ours = std::max(1, first.tokens()), theirs = std::max(1, second.tokens());
    double sum = 0, squares = 0;
    for (std::size_t prompt = 0; prompt < first.gaps.size(); ++prompt) {
        const double excess =
            sum_of(first.gaps[prompt]) / ours - factor * sum_of(second.gaps[prompt]) / theirs;
        sum += excess;
        squares += excess * excess;
    }
    return squares == 0 ? 0 : sum / std::sqrt(squares);
}

}  // namespace isoprobe
