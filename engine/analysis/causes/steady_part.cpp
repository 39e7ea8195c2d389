#include "engine/analysis/causes/steady_part.h"

#include <algorithm>
#include <cmath>

namespace isoprobe {

std::pair<int, double> leading_form(const Shares& shares, int route, int case_index) {
    const Replies& replies = shares.replies();
    std::vector<int> forms;
    for (int rollout = 0; rollout < replies.rollouts(); ++rollout) {
        const std::size_t cell = std::size_t(case_index) * replies.rollouts() + rollout;
        const int form = replies.forms(route, case_index)[rollout];
        if (form != Replies::missing && (!shares.is_unusual(route, cell) || shares.left(route)[cell] >= 0.5))
            forms.push_back(form);
    }
    if (std::ssize(forms) < std::min(replies.rollouts(), std::clamp(replies.rollouts() / 3, 2, 4)))
        return {Replies::missing, 0};
    const Tally leader = std::ranges::max(tally(forms), {}, &Tally::count);
    return {leader.form, double(leader.count) / double(forms.size())};
}

int steady_form(const Shares& shares, int route, int case_index) {
    const auto [form, share] = leading_form(shares, route, case_index);
    return share >= 0.7 ? form : Replies::missing;
}

SteadyPart::SteadyPart(const Shares& shares, int route, const std::function<bool(int, int)>& counts)
    : replies(shares.even_claim(0)) {
    const int rollouts = shares.replies().rollouts();
    for (int index = 0; index < shares.replies().cases(); ++index) {
        const auto [form, share] = leading_form(shares, route, index);
        if (form == Replies::missing) continue;
        flaky_cases += int{share < 0.7 && share >= 0.4 && counts(index, Replies::missing)};
        if (share < 0.7 || !counts(index, form)) continue;
        bool has_untaken = false;
        for (int rollout = 0; rollout < rollouts; ++rollout) {
            const std::size_t cell = std::size_t(index) * rollouts + rollout;
            if (shares.replies().forms(route, index)[rollout] != form || shares.left(route)[cell] == 0)
                continue;
            replies[cell] = 1;
            has_untaken = true;
        }
        if (has_untaken) cases.push_back(index);
        firm_cases += int{has_untaken && share >= 0.89};
    }
}

double excess_over(const Shares& shares, int route, double noise, double replies) {
    const auto [rate, own_replies] = shares.rate_left(route);
    if (own_replies == 0 || replies == 0 || rate <= noise) return 0;
    const double both = (rate * own_replies + noise * replies) / (own_replies + replies);
    const bool is_clear = rate - noise > 3.3 * std::sqrt(both * (1 - both) * (1 / own_replies + 1 / replies));
    return is_clear ? share_beyond_noise(rate, noise) : 0;
}

}  // namespace isoprobe
