// A simulated service of 100 cases, with the noise that the stated error rates are held to.
#pragma once

#include <cmath>

#include "engine/base/files.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "tests/support/scripted_run.h"

namespace isoprobe::testing {

/// Each case's chance to pass.
using Chances = std::vector<double>;

/// ISOPROBE_TEST_SEEDS=N makes N times as many trials.
inline int trials_of(int usual) {
    return usual * static_cast<int>(parse_number(environment("ISOPROBE_TEST_SEEDS")).value_or(1));
}

/// The most failures that chance would give, but for one time in 200, where so many are expected.
inline double most_by_chance(double expected) {
    return expected + 2.6 * std::sqrt(expected) + 0.5;
}

/// 86 cases always pass, 12 are flaky, and 2 never pass.
inline Chances typical_cases(Random& random) {
    Chances chances(100, 1);
    for (int index = 86; index < 98; ++index) chances[index] = 0.1 + 0.9 * random.uniform();
    chances[98] = chances[99] = 0;
    return chances;
}

/// Sets so many of the cases that always pass to this chance.
inline Chances with_fallen(Chances chances, int count, double chance, Random& random) {
    while (count > 0) {
        double& each = chances[random.next() % 86];
        count -= int{each == 1};
        if (each == 1) each = chance;
    }
    return chances;
}

enum class Noise {
    Steady,
    Bursts,  ///< one rollout in ten loses 12% of its passes
    Spells   ///< the same, but a burst lasts five rollouts on average
};

/// Whether each rollout is in a burst.
inline std::vector<bool> draw_bursts(int rollouts, Noise noise, Random& random) {
    std::vector<bool> bursts(rollouts);
    for (int rollout = 0; rollout < rollouts && noise != Noise::Steady; ++rollout) {
        const bool is_fresh = noise == Noise::Bursts || rollout == 0;
        bursts[rollout] = random.uniform() < (is_fresh ? 0.1 : (bursts[rollout - 1] ? 0.8 : 1.0 / 45));
    }
    return bursts;
}

/// A run in which each route has bursts of its own. The first route has `first_route`, and the rest
/// `chances`.
inline Run draw_run(const Suite& suite, const Chances& first_route, const Chances& chances, Noise noise,
                    Random& random) {
    Run run = blank_run(suite);
    run.state = RunState::Finished;
    run.texts = {"", "right", "wrong"};
    for (std::vector<Grid>& grids : run.grids) {
        for (Grid& grid : grids) {
            const double* chance = (&grid == grids.data() ? first_route : chances).data();
            const std::vector<bool> bursts = draw_bursts(grid.rollouts, noise, random);
            Outcome* cell = grid.cells.data();
            for (int index = 0; index < grid.cases; ++index) {
                for (const bool in_burst : bursts) {
                    const bool passes = random.uniform() < chance[index] * (in_burst ? 0.88 : 1);
                    *cell++ = {
                        .attempts = 1, .status = Status::Ok, .text = passes ? 1 : 2, .score = double(passes)};
                }
            }
        }
    }
    return run;
}

}  // namespace isoprobe::testing
