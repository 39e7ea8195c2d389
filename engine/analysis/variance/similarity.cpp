#include "engine/analysis/variance/similarity.h"

#include <algorithm>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// The test's cost grows with the square of this, and its power has long stopped growing.
constexpr std::size_t most_rollouts_compared = 200;
constexpr std::size_t fewest_group_rollouts = 30;

/// The rollouts in which the route gave any reply, thinned evenly if there are very many.
std::vector<int> usable_rollouts(const Replies& replies, int route) {
    std::vector<int> answered;
    for (int rollout = 0; rollout < replies.rollouts(); ++rollout) {
        int index = 0;
        while (index < replies.cases() && replies.forms(route, index)[rollout] == Replies::missing) ++index;
        if (index < replies.cases()) answered.push_back(rollout);
    }
    std::vector<int> kept(std::min(answered.size(), most_rollouts_compared));
    for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = answered[i * answered.size() / kept.size()];
    return kept;
}

/// Routes with their rollouts, spread evenly over both.
std::vector<std::pair<int, int>> draw_rollouts(const Replies& replies, const std::vector<int>& routes,
                                               std::size_t wanted) {
    std::vector<std::pair<int, int>> drawn;
    for (std::size_t place = 0; place < routes.size(); ++place) {
        const std::size_t share = (place + 1) * wanted / routes.size() - place * wanted / routes.size();
        const std::vector<int> usable =
            share == 0 ? std::vector<int>() : usable_rollouts(replies, routes[place]);
        for (std::size_t taken = 0; taken < std::min(share, usable.size()); ++taken)
            drawn.emplace_back(routes[place], usable[drawn.size() % usable.size()]);
    }
    return drawn;
}

/// One case's similarities. A pair with a missing reply takes the case's mean, so it favours neither side.
void fill_case_matrix(const std::vector<int>& forms, const std::vector<Tally>& variants,
                      const SimilarityOf& similarity, SimilarityMatrix& matrix) {
    const int count = static_cast<int>(variants.size());
    SimilarityMatrix alike(count, 1);  // between variants; the last row stands for a missing reply
    double sum = 0;
    double pairs = 0;
    for (int i = 0; i < count; ++i) {
        for (int j = 0; j <= i; ++j) {
            alike.at(i, j) = alike.at(j, i) = similarity(variants[i].form, variants[j].form);
            const double weight =
                variants[i].count * (i == j ? (variants[i].count - 1) / 2.0 : variants[j].count);
            sum += weight * alike.at(i, j);
            pairs += weight;
        }
    }
    for (int i = 0; i <= count; ++i) alike.at(i, count) = alike.at(count, i) = sum / pairs;
    std::vector<int> rows(forms.size());
    std::ranges::transform(forms, rows.begin(), [&](int form) {
        return form == Replies::missing
                   ? count
                   : static_cast<int>(std::ranges::lower_bound(variants, form, {}, &Tally::form) -
                                      variants.begin());
    });
    for (int i = 0; i < matrix.size; ++i) {
        for (int j = 0; j < matrix.size; ++j) matrix.at(i, j) = i == j ? 0 : alike.at(rows[i], rows[j]);
    }
}

}  // namespace

const std::vector<std::uint64_t>& Similarity::word_pairs(int form) {
    const auto [entry, is_new] = word_pairs_.try_emplace(form);
    std::vector<std::uint64_t>& pairs = entry->second;
    if (!is_new) return pairs;
    constexpr std::uint32_t edge = 0;  // marks the start and the end
    std::uint64_t previous = edge;
    for (std::string_view rest = trim(replies_.form_text(form)); !rest.empty();) {
        const std::string_view word = rest.substr(0, rest.find_first_of(white_space));
        const std::uint32_t number =
            words_.try_emplace(word, static_cast<std::uint32_t>(words_.size() + 1)).first->second;
        pairs.push_back(previous << 32U | number);
        previous = number;
        rest = trim(rest.substr(word.size()));
    }
    pairs.push_back(previous << 32U | edge);
    std::ranges::sort(pairs);
    pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
    return pairs;
}

double Similarity::operator()(int first, int second) {
    if (first == second) return 1;
    if (replies_.eval().groups_replies()) return 0;
    if (!replies_.eval().extract.empty() && (replies_.is_answer(first) || replies_.is_answer(second)))
        return 0;
    const std::vector<std::uint64_t>& a = word_pairs(first);
    const std::vector<std::uint64_t>& b = word_pairs(second);
    std::size_t shared = 0;
    for (std::size_t i = 0, j = 0; i < a.size() && j < b.size();) {
        const std::uint64_t left = a[i];
        const std::uint64_t right = b[j];
        shared += left == right ? 1 : 0;
        i += left <= right ? 1 : 0;
        j += right <= left ? 1 : 0;
    }
    return static_cast<double>(shared) / static_cast<double>(a.size() + b.size() - shared);
}

std::optional<RolloutSimilarity> compare_rollouts(const Replies& replies, int route,
                                                  const std::vector<int>& others,
                                                  const SimilarityOf& similarity) {
    const std::vector<int> first_rollouts = usable_rollouts(replies, route);
    const std::size_t wanted =
        others.size() == 1 ? most_rollouts_compared : std::max(fewest_group_rollouts, first_rollouts.size());
    const std::vector<std::pair<int, int>> second_rollouts = draw_rollouts(replies, others, wanted);
    if (std::min(first_rollouts.size(), second_rollouts.size()) < fewest_rollouts_to_permute)
        return std::nullopt;
    SimilarityMatrix one_case(static_cast<int>(first_rollouts.size()),
                              static_cast<int>(second_rollouts.size()));
    RolloutSimilarity compared{one_case, std::vector<double>(replies.cases())};
    std::vector<int> forms;
    for (int index = 0; index < replies.cases(); ++index) {
        forms.clear();
        for (const int rollout : first_rollouts) forms.push_back(replies.forms(route, index)[rollout]);
        for (const auto& [other, rollout] : second_rollouts)
            forms.push_back(replies.forms(other, index)[rollout]);
        const std::vector<Tally> variants = tally(forms);
        if (variants.size() < 2) continue;  // it would add the same to every shuffle
        fill_case_matrix(forms, variants, similarity, one_case);
        compared.separation_by_case[index] = separation(one_case);
        std::ranges::transform(compared.total.values, one_case.values, compared.total.values.begin(),
                               std::plus());
    }
    return compared;
}

}  // namespace isoprobe
