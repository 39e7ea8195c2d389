// Divides the replies that do not agree among the causes. Each cause takes from what the earlier ones left,
// so the parts sum to the whole.
#pragma once

#include "engine/analysis/variance/usual_replies.h"

namespace isoprobe {

/// The share of an unusual reply that a cause accounts for, laid out as a route's grid.
using Claim = std::vector<double>;

/// The share of the unusual replies at `rate` that would not be there at the rate `noise`.
inline double share_beyond_noise(double rate, double noise) {
    return rate <= noise ? 0 : (rate - noise) / (rate * (1 - noise));
}

class Shares {
public:
    Shares(const UsualReplies& usual, const EvalResult& result);

    const UsualReplies& usual() const { return usual_; }
    const Replies& replies() const { return usual_.replies(); }
    const EvalResult& result() const { return result_; }

    std::size_t cell_of(int route, const Outcome* outcome) const;
    int case_of(std::size_t cell) const { return static_cast<int>(cell / replies().rollouts()); }
    bool is_known(int route, std::size_t cell) const { return routes_[route].marks[cell] != mark::unknown; }
    bool is_unusual(int route, std::size_t cell) const { return routes_[route].marks[cell] == mark::miss; }
    /// How much of each reply no cause has taken. One that agrees has nothing to take.
    const std::vector<double>& left(int route) const { return routes_[route].left; }
    double left_on(int route) const;
    /// Of the replies that no cause has taken, the share that is unusual, and their number.
    std::pair<double, double> rate_left(int route) const;
    /// The same share of every reply.
    Claim even_claim(double share) const {
        return Claim(std::size_t(replies().cases()) * replies().rollouts(), share);
    }

    /// Gives its number. It joins one of the same kind and routes, or replaces that if it is shown.
    int add(Cause cause);
    void take(int cause, int route, const Claim& claim);
    /// Where no reply is the clear winner, the untouched replies of a case disagree too. This gives them to
    /// the cause that touched the others. `touched` is the replies of `route` that it changed.
    void take_displaced(int cause, int route, const Claim& touched);

    std::vector<Cause>& causes() { return causes_; }
    const std::vector<Cause>& causes() const { return causes_; }
    /// The number of the route's first cause among these kinds.
    std::optional<int> cause_on(int route, std::initializer_list<CauseKind> kinds) const;

    /// The share of the route's replies to the case that were unusual in the baseline.
    Metric unusual_in_baseline(int route, int case_index) const;
    /// Sets each route's `attribution`, and gives the causes with their shares.
    std::vector<Cause> conclude(std::vector<RouteResult>& routes);

private:
    struct RouteShares {
        std::string_view marks;
        std::vector<double> left;
        int known = 0;
        std::map<int, std::vector<double>> taken;  // by cause, then case
    };
    std::map<int, double> old_parts(int route, Attribution& attribution) const;
    Attribution attribute(int route);

    const UsualReplies& usual_;
    const EvalResult& result_;
    std::vector<RouteShares> routes_;
    std::vector<Cause> causes_;
};

}  // namespace isoprobe
