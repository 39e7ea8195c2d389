#include "engine/analysis/gate/slices.h"

#include <algorithm>

#include "engine/analysis/gate/baseline_check.h"
#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr std::size_t longest_label = 60;
constexpr std::size_t answers_named = 3;

std::string label_of(const UsualReplies& usual, int index) {
    const Eval& eval = usual.replies().eval();
    if (eval.is_scored()) return std::string(trim(eval.cases[index].expected.value_or("")));
    if (const std::optional<std::string> earlier = usual.usual_in_baseline(aspect::reply, index))
        return *earlier;
    const Poll::Value commonest = usual.poll(aspect::reply, index).commonest();
    return commonest == nullptr ? "" : *commonest;
}

/// By case. Empty unless the eval is a classifier.
std::vector<std::string> labels_of(const UsualReplies& usual) {
    std::vector<std::string> labels;
    for (int index = 0; index < usual.replies().cases(); ++index) {
        labels.push_back(label_of(usual, index));
        if (labels.back().size() > longest_label) return {};
    }
    const std::set distinct(labels.begin(), labels.end());
    const bool is_one_unknown = distinct.size() == 1 && distinct.contains("");
    return is_one_unknown || 10 * distinct.size() > 9 * labels.size() ? std::vector<std::string>() : labels;
}

std::vector<std::string> group_values(const Eval& eval) {
    std::vector<std::string> values;
    for (std::size_t index = 0; index < eval.cases.size() && !eval.group.empty(); ++index) {
        const Json row = try_parse_json(eval.cases[index].row).value_or(Json());
        values.emplace_back(member(row, eval.group).is_null() ? "" : trim(as_text(row[eval.group])));
    }
    return values;
}

std::vector<Slice> slices_of(const UsualReplies& usual, int route, const Marks& marks,
                             const std::vector<std::string>& names) {
    const Replies& replies = usual.replies();
    std::map<std::string, std::vector<int>> cases;
    for (int index = 0; index < std::ssize(names); ++index) cases[names[index]].push_back(index);
    std::vector<Slice> slices;
    for (const auto& [name, members] : cases) {
        std::string now, before;
        std::map<std::string, int> missed;
        for (const int index : members) {
            now += marks.of_case(index);
            before += baseline_marks(usual, replies.eval().is_scored() ? aspect::pass : aspect::reply, route,
                                     index);
            const std::span<const int> answers = replies.eval().is_scored()
                                                     ? replies.forms(route, index, Level::Answer)
                                                     : replies.forms(route, index);
            for (int rollout = 0; rollout < marks.rollouts; ++rollout) {
                if (marks.of_case(index)[rollout] == mark::miss && answers[rollout] != Replies::missing)
                    ++missed[start_of(replies.form_text(answers[rollout]), 200)];
            }
        }
        const MarkCount count(now), old_count(before);
        Slice& slice = slices.emplace_back(Slice{name,
                                                 static_cast<int>(members.size()),
                                                 count.known,
                                                 count.hits,
                                                 old_count.rate_if_known(),
                                                 {missed.begin(), missed.end()}});
        std::ranges::stable_sort(slice.became, std::greater{}, &std::pair<std::string, int>::second);
        slice.became.resize(std::min(slice.became.size(), answers_named));
    }
    std::ranges::stable_sort(slices, std::greater{}, [](const Slice& slice) {
        const double lost = slice.baseline ? *slice.baseline * slice.replies - slice.hits : 0;
        return std::pair(std::max(lost, 0.0), slice.replies - slice.hits);
    });
    return slices;
}

}  // namespace

void slice_results(const UsualReplies& usual, const std::vector<Marks>& agreement, EvalResult& result) {
    const Replies& replies = usual.replies();
    const std::vector<std::string> labels = labels_of(usual), groups = group_values(replies.eval());
    if (labels.empty() && groups.empty()) return;
    for (RouteResult& route : result.routes) {
        const Marks marks =
            replies.eval().is_scored() ? pass_marks(replies, route.route) : agreement[route.route];
        route.labels = slices_of(usual, route.route, marks, labels);
        route.groups = slices_of(usual, route.route, marks, groups);
    }
}

}  // namespace isoprobe
