#pragma once

#include <optional>
#include <vector>

namespace isoprobe {

/// Notices that residuals, which are 0 on average while nothing changes, have moved. It is a CUSUM over steps
/// of several sizes: small ones find a large shift soon, and large ones a small shift at all.
class ShiftTest {
public:
    /// A shift of up to `allowance` is no change. With `both_ways`, a fall counts too.
    ShiftTest(int smallest_step, double allowance, bool both_ways);

    /// If this residual completes the evidence, the place at which the shift began.
    std::optional<std::size_t> take(double residual, std::size_t place);

private:
    struct Spread {
        double steps = 0, reply_squares = 0, step_squares = 0;
        void add(const Spread& more);
    };
    struct Cusum {
        int step = 0;
        double sign = 1;
        double sum = 0, squares = 0;  // of the step under way
        Spread known, doubtful;       // before the score left 0, and since
        double score = 0;
    };

    bool end_step(Cusum& cusum) const;
    std::size_t start_of(const Cusum& cusum) const;

    double allowance_;
    std::vector<Cusum> cusums_;
    std::vector<std::pair<double, std::size_t>> residuals_;  // each with its place
};

}  // namespace isoprobe
