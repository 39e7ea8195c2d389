#include "engine/analysis/gate/case_check_errors.h"

#include <algorithm>

#include "engine/analysis/gate/rate.h"
#include "engine/analysis/statistics/gate_errors.h"
#include "engine/base/random.h"

namespace isoprobe {
namespace {

constexpr int resampled_runs = 400;

/// Draws runs from a route's recorded rollouts, and makes the checks on them.
class CaseCheckResampler {
public:
    CaseCheckResampler(const Eval& eval, const Marks& marks) : eval_(eval), marks_(marks) {
        for (int index = 0; index < marks.cases(); ++index) {
            if (marks.of_case(index).find(mark::miss) != std::string_view::npos)
                missing_cases_.push_back(index);
        }
    }

    /// With the chance `stays_in_order`, a drawn rollout is followed by the one that followed it.
    double share_that_fails(double stays_in_order) const {
        Random random(1);
        int failed = 0;
        for (int run = 0; run < resampled_runs; ++run) {
            std::array<std::size_t, gate_rollouts> rollouts{};
            for (std::size_t at = 0; at < rollouts.size(); ++at) {
                const bool follows = at > 0 && random.uniform() < stays_in_order;
                rollouts[at] = (follows ? rollouts[at - 1] + 1 : random.next()) % marks_.rollouts;
            }
            failed += int{fails(rollouts)};
        }
        return double(failed) / resampled_runs;
    }

private:
    bool fails(const std::array<std::size_t, gate_rollouts>& rollouts) const {
        double all_passing = marks_.cases() - static_cast<double>(missing_cases_.size());
        for (const int index : missing_cases_) {
            const auto passes = static_cast<int>(std::ranges::count_if(
                rollouts, [&](std::size_t rollout) { return marks_.of_case(index)[rollout] != mark::miss; }));
            if (double(passes) / gate_rollouts < eval_.case_floor.value_or(0)) return true;
            all_passing += all_pass(passes, gate_rollouts, eval_.pass_hat_k);
        }
        return all_passing < eval_.pass_hat_gate.value_or(0) * marks_.cases() - 1e-9;
    }

    const Eval& eval_;
    const Marks& marks_;
    std::vector<int> missing_cases_;  // that did not always pass
};

}  // namespace

double false_alarm_of_case_checks(const Replies& replies) {
    constexpr double as_in_spells = 0.8;
    if (!replies.eval().case_floor && !replies.eval().pass_hat_gate) return 0;
    double sum = 0;
    for (int route = 0; route < std::ssize(replies.suite().routes); ++route) {
        const Marks marks = pass_marks(replies, route);
        const CaseCheckResampler resampler(replies.eval(), marks);
        sum += std::max(resampler.share_that_fails(0), resampler.share_that_fails(as_in_spells));
    }
    return sum;
}

}  // namespace isoprobe
