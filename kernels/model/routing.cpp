#include "kernels/model/routing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/model/sampling.h"

namespace isoprobe::kernels {

Routing route_rows(std::span<const float> logits, const Experts& experts) {
    if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); }))
        throw LogitNotFinite();
    std::vector<std::vector<RoutedRow>> by_expert(experts.count);
    std::vector<int> order(experts.count);
    for (int row = 0; !logits.empty(); ++row, logits = logits.subspan(experts.count)) {
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(
            order, [&](int a, int b) { return logits[a] != logits[b] ? logits[a] > logits[b] : a < b; });
        const auto odds_of = [&](int expert) { return exponential(logits[expert] - logits[order[0]]); };
        const std::span<const int> chosen = std::span(order).first(experts.per_token);
        float total = 0;
        for (const int expert : experts.renormalises ? chosen : std::span<const int>(order))
            total += odds_of(expert);
        const int lowest = *std::ranges::min_element(chosen);
        for (const int expert : chosen)
            by_expert[expert].push_back({row, odds_of(expert) / total, expert == lowest});
    }
    Routing routing;
    for (const std::vector<RoutedRow>& rows : by_expert) {
        routing.rows.insert(routing.rows.end(), rows.begin(), rows.end());
        routing.counts.push_back(static_cast<int>(rows.size()));
    }
    return routing;
}

}  // namespace isoprobe::kernels
