#include "engine/analysis/audit/audit_verdict.h"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// Rounding the weights to 8 bits gives five times the honest distance.
constexpr double largest_unseen_ratio = 8;
/// Beyond this, a sample is too far from the reference to stand for honest noise.
constexpr double largest_honest_distance = 0.01;

double normal_tail(double z) {
    return std::erfc(z / std::numbers::sqrt2) / 2;
}

/// Noise that is k times as large makes k times as many forks, each k times as wide.
double detectable_distance(const Distance& honest, int tokens, double false_alarm) {
    const double noise = honest.mean(), gap = noise * honest.tokens() / honest.forks();
    const double allowed_variance = honest_allowance * honest_allowance * 2 * noise * gap / honest.tokens();
    double ratio = honest_allowance;
    const auto is_found = [&] {
        const double error =
            std::sqrt(2 * ratio * noise * gap * std::sqrt(ratio) / tokens + allowed_variance);
        return normal_tail((ratio - honest_allowance) * noise / error - 0.84) <= false_alarm;
    };
    while (ratio < 1e4 && !is_found()) ratio *= 1.02;
    return ratio * noise;
}

/// Noise is spread over many replies. A few that lie far off are something else, and would hide a fault.
bool rests_on_few_replies(const Distance& honest) {
    std::vector<double> sums(std::max<std::size_t>(3, honest.gaps.size()));
    std::ranges::transform(honest.gaps, sums.begin(), [](const std::vector<double>& gaps) {
        return std::reduce(gaps.begin(), gaps.end());
    });
    std::ranges::sort(sums, std::greater{});
    return sums[0] + sums[1] + sums[2] > 0.7 * honest.mean() * honest.tokens();
}

double chance_at(const TokenLogprobs& place, double temperature) {
    double others = 0;
    for (const Candidate& each : place.alternatives) {
        if (each.token != place.chosen.token)
            others += std::exp(std::min(50.0, (each.logprob - place.chosen.logprob) / temperature));
    }
    return 1 / (1 + others);
}

double likeliest_temperature(const std::vector<RepeatedReading>& replies) {
    std::pair best(-HUGE_VAL, 0.0);
    for (int step = 1; step <= 40; ++step) {
        double likelihood = 0;
        for (const RepeatedReading& each : replies) {
            for (const TokenLogprobs& place : std::span(each.reading).first(each.counted))
                likelihood += std::log(1e-4 + chance_at(place, step / 20.0));
        }
        best = std::max(best, {likelihood, step / 20.0});
    }
    return best.second;
}

}  // namespace

std::string name_of(AuditVerdict verdict) {
    return std::array{audit_verdict::matches, audit_verdict::unknown, audit_verdict::differs}.at(
        static_cast<std::size_t>(verdict));
}

Verdict verdict_of(const Audit& audit) {
    if (std::ranges::any_of(audit.routes, &RouteAudit::differs)) return Verdict::Fail;
    const auto matches = [](const RouteAudit& route) { return route.verdict == audit_verdict::matches; };
    return !audit.routes.empty() && std::ranges::all_of(audit.routes, matches) ? Verdict::Pass
                                                                               : Verdict::Inconclusive;
}

JudgedDistance judge_distance(const Distance& route, const Distance& honest, double false_alarm) {
    if (route.tokens() == 0) return {.doubt = "has no reply that could be read"};
    if (honest.forks() < fewest_honest_forks)
        return {.doubt = fmt::format("cannot be judged, since honest noise showed in only {} of {}",
                                     counted(honest.forks(), "fork"), counted(honest.tokens(), "token"))};
    JudgedDistance judged{.p = normal_tail(excess_z(route, honest_allowance, honest)),
                          .detectable = detectable_distance(honest, route.tokens(), false_alarm)};
    if (judged.p <= false_alarm) {
        judged.verdict = AuditVerdict::Differs;
    } else if (honest.mean() > largest_honest_distance) {
        judged.doubt = "cannot be cleared, since the honest sample is itself far from the reference";
    } else if (rests_on_few_replies(honest)) {
        judged.doubt = "cannot be cleared, since three replies make up most of the honest distance";
    } else if (route.mean() > honest_allowance * honest.mean()) {
        judged.doubt = "lies further off than honest noise, but not beyond chance. Audit more tokens";
    } else if (judged.detectable > largest_unseen_ratio * honest.mean()) {
        judged.doubt = "shows no difference, but has too few tokens to show a small one";
    } else {
        judged.verdict = AuditVerdict::Matches;
    }
    return judged;
}

bool fits_rival(const Distance& to_reference, const Distance& to_rival, const Distance& honest) {
    return 2 * to_rival.tokens() > to_reference.tokens() &&
           to_rival.mean() <= honest_allowance * honest.mean() && excess_z(to_reference, 1, to_rival) > 2;
}

bool is_nearer_to_rival(const Distance& to_reference, const Distance& to_rival) {
    return 2 * to_rival.tokens() > to_reference.tokens() && excess_z(to_reference, 1.1, to_rival) > 2;
}

std::optional<double> sampling_temperature(const std::vector<RepeatedReading>& replies) {
    const double temperature = likeliest_temperature(replies);
    double forks = 0, repeated = 0, expected = 0, variance = 0;
    for (const RepeatedReading& each : replies) {
        std::string_view second = each.second_reply;
        for (const TokenLogprobs& place : std::span(each.reading).first(second.empty() ? 0 : each.counted)) {
            const bool is_repeated = second.starts_with(place.chosen.token);
            if (std::ranges::max(place.alternatives, {}, &Candidate::logprob).logprob >
                place.chosen.logprob) {
                const double chance = chance_at(place, temperature);
                ++forks;
                repeated += double(is_repeated);
                expected += chance;
                variance += chance * (1 - chance);
            }
            if (!is_repeated) break;
            second.remove_prefix(place.chosen.token.size());
        }
    }
    const bool fits =
        forks >= 12 && repeated < forks / 2 && std::abs(repeated - expected) <= 1 + 2.5 * std::sqrt(variance);
    return fits ? std::optional(temperature) : std::nullopt;
}

}  // namespace isoprobe
