#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Whether each reply of a route passed, or agreed, in the characters of `mark`, laid out as its grid.
struct Marks {
    int rollouts = 0;
    std::string cells;

    int cases() const { return static_cast<int>(cells.size()) / rollouts; }
    std::string_view of_case(int index) const {
        return std::string_view(cells).substr(std::size_t(index) * rollouts, rollouts);
    }
};

struct MarkCount {
    explicit MarkCount(std::string_view marks);
    double rate() const { return double(hits) / known; }
    Metric rate_if_known() const { return known == 0 ? Metric() : rate(); }

    int hits = 0;
    int known = 0;
};

std::string pass_marks(const Replies& replies, int route, int case_index);
Marks pass_marks(const Replies& replies, int route);
/// With `expects_every_case`, a case with no reply counts against a rollout's being whole.
Rate measure_rate(const Marks& marks, bool expects_every_case);
/// The chance that k of a case's replies, drawn without replacement, all pass.
double all_pass(int passes, int replies, int k);
/// Of the mean agreement with usual replies that were chosen from these same replies. Where one won by luck,
/// all of its case's marks move together, so the rollouts' rates do not show this.
double variance_of_luck(const Marks& marks);

/// Fills in `pass_rate` and `pass_hat`, for an eval with right answers.
void measure_pass_rate(const Replies& replies, RouteResult& result);

}  // namespace isoprobe
