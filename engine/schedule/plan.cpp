#include "engine/schedule/plan.h"

#include "engine/base/random.h"

namespace isoprobe {

Plan::Plan(const Suite& suite, std::uint64_t seed) : suite_(suite), seed_(seed) {
    for (const Eval& eval : suite.evals) size_ += std::ssize(eval.cases) * eval.rollouts;
}

std::optional<Job> Plan::next() {
    if (left_in_rollout_.empty()) {
        for (int eval = 0; eval < std::ssize(suite_.evals); ++eval) {
            if (next_rollout_ >= suite_.evals[eval].rollouts) continue;
            for (int index = 0; index < std::ssize(suite_.evals[eval].cases); ++index)
                left_in_rollout_.push_back({eval, index, next_rollout_});
        }
        if (left_in_rollout_.empty()) return std::nullopt;
        Random(Random(seed_).next() + next_rollout_++).shuffle(left_in_rollout_);
    }
    const Job job = left_in_rollout_.back();
    left_in_rollout_.pop_back();
    return job;
}

}  // namespace isoprobe
