#include "engine/analysis/variance/disagreement.h"

#include <algorithm>
#include <numeric>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr std::size_t long_reply_bytes = 120;
constexpr int most_survival_points = 60;

/// The chances that two replies differ: of two routes, and of one. Each route weighs the same.
std::optional<std::pair<double, double>> case_disagreement(const CaseResult& result) {
    std::vector<double> totals(result.routes.size());
    for (const Variant& variant : result.variants)
        std::ranges::transform(totals, variant.counts, totals.begin(), std::plus{});
    const auto routes = static_cast<double>(std::ranges::count_if(totals, [](double n) { return n > 1; }));
    if (routes < 2) return std::nullopt;
    double same_across = 0;
    double same_within = 0;
    for (const Variant& variant : result.variants) {
        double shares = 0;
        for (std::size_t column = 0; column < totals.size(); ++column) {
            if (totals[column] < 2) continue;
            const double share = variant.counts[column] / totals[column];
            same_across += 2 * share * shares;
            same_within += share * (variant.counts[column] - 1) / (totals[column] - 1);
            shares += share;
        }
    }
    return std::pair(1 - same_across / (routes * (routes - 1)), 1 - same_within / routes);
}

/// By the number of characters that they share, the pairs of replies that then part.
struct Divergences {
    std::map<int, double> at;
    double pairs = 0;

    void add(const Divergences& other, double weight) {
        for (const auto& [position, count] : other.at) at[position] += count * weight;
        pairs += other.pairs * weight;
    }
};

/// In sorted order, what two texts share is the least that any neighbours between them share.
Divergences count_divergences(const Replies& replies, std::span<const int> forms) {
    std::vector<Tally> variants = tally(forms);
    std::ranges::sort(variants, {},
                      [&](const Tally& each) { return std::string_view(replies.form_text(each.form)); });
    Divergences divergences;
    std::vector<std::pair<int, double>> earlier;  // shared characters, rising, and how many replies share so
    double total = 0;
    for (std::size_t index = 0; index < variants.size(); ++index) {
        total += variants[index].count;
        if (index == 0) continue;
        const std::string_view text = replies.form_text(variants[index].form);
        const auto bytes =
            std::ranges::mismatch(text, replies.form_text(variants[index - 1].form)).in1 - text.begin();
        std::pair<int, double> added(character_count(text.substr(0, character_start(text, bytes))),
                                     variants[index - 1].count);
        for (; !earlier.empty() && earlier.back().first >= added.first; earlier.pop_back())
            added.second += earlier.back().second;
        earlier.push_back(added);
        for (const auto& [shared, count] : earlier) divergences.at[shared] += count * variants[index].count;
    }
    divergences.pairs = total * (total - 1) / 2;
    return divergences;
}

Survival curve_of(const Divergences& divergences, int length) {
    Survival curve;
    const int step = length / most_survival_points + 1;
    double diverged = 0;
    auto next = divergences.at.begin();
    for (int position = 0; position < length + step; position += step) {
        for (; next != divergences.at.end() && next->first < position; ++next) {
            diverged += next->second;
            if (!curve.median && 2 * diverged >= divergences.pairs - 1e-9) curve.median = next->first + 1;
        }
        curve.points.push_back({position, std::clamp(1 - diverged / divergences.pairs, 0.0, 1.0)});
    }
    return curve;
}

}  // namespace

std::optional<Disagreement> divide_disagreement(const EvalResult& result) {
    Disagreement mean;
    int cases = 0;
    for (const CaseResult& each : result.cases) {
        const auto found = case_disagreement(each);
        if (!found) continue;
        ++cases;
        mean.across += found->first;
        mean.within += found->second;
    }
    if (cases == 0) return std::nullopt;
    const auto share = [&](double sum) { return sum < 1e-9 ? 0 : std::min(1.0, sum / cases); };
    mean = {share(mean.across), share(mean.within), share(mean.across - mean.within)};
    if (mean.across > 0) mean.between_share = mean.between / mean.across;
    return mean;
}

std::vector<Survival> measure_survival(const Replies& replies, const EvalResult& result) {
    // A case that differs only in short replies, such as labels, has no "where".
    const auto has_long_variants = [](const CaseResult& each) {
        return each.variants.size() > 1 && each.variants[0].text.size() >= long_reply_bytes;
    };
    if (std::ranges::none_of(result.cases, has_long_variants)) return {};

    std::vector<Divergences> curves(result.routes.size() + 1);  // each case weighs the same
    int length = 0;
    for (int index = 0; index < replies.cases(); ++index) {
        std::vector<int> pooled;
        Divergences across;
        for (std::size_t column = 0; column < result.routes.size(); ++column) {
            const auto forms = replies.forms(result.routes[column].route, index, Level::Bytes);
            const Divergences within = count_divergences(replies, forms);
            if (within.pairs > 0) curves[column].add(within, 1 / within.pairs);
            across.add(within, -1);
            pooled.insert(pooled.end(), forms.begin(), forms.end());
        }
        across.add(count_divergences(replies, pooled), 1);
        if (across.pairs > 0) curves.back().add(across, 1 / across.pairs);
        if (!across.at.empty()) length = std::max(length, across.at.rbegin()->first + 1);
    }
    std::vector<Survival> found;
    for (std::size_t column = 0; column < curves.size(); ++column) {
        if (curves[column].pairs == 0) continue;
        found.push_back(curve_of(curves[column], length));
        if (column < result.routes.size()) found.back().route = result.routes[column].route;
    }
    return found;
}

}  // namespace isoprobe
