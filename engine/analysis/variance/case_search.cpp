#include "engine/analysis/variance/case_search.h"

#include <algorithm>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

class ReplyMatcher {
public:
    ReplyMatcher(const Run& run, const ReplyQuery& query)
        : run_(run), query_(query), sought_(fold_case(query.text)), holds_(run.texts.size()) {}

    bool is_in(const Case& each) const {
        return holds(each.name) || std::ranges::any_of(each.messages, [&](const Message& message) {
                   return holds(message.content);
               });
    }

    bool fits(const Outcome& outcome, bool text_was_found) {
        return outcome.attempts > 0 && outcome.duration_us >= query_.slower_than_ms * std::int64_t{1000} &&
               has_attribute(outcome) &&
               (text_was_found || says_it(outcome) ||
                std::ranges::any_of(run_.turns_of(outcome),
                                    [this](const Turn& turn) { return says_it(turn.outcome); }));
    }

private:
    bool says_it(const Outcome& outcome) {
        return holds(outcome.text) || holds(outcome.tool_calls) || holds(outcome.error);
    }

    bool holds(const std::string& text) const {
        return sought_.empty() || fold_case(text).find(sought_) != std::string::npos;
    }

    bool holds(ValueId text) {
        std::optional<bool>& known = holds_[text];
        if (!known) known = holds(run_.texts[text]);
        return *known;
    }

    bool has_attribute(const Outcome& outcome) const {
        if (query_.attribute.empty()) return true;
        if (query_.attribute == finish_reason_attribute)
            return run_.texts[outcome.finish_reason] == query_.value;
        return std::ranges::any_of(std::array{outcome.served, outcome.attributes}, [&](ValueId id) {
            const auto found = run_.attributes[id].find(query_.attribute);
            return found != run_.attributes[id].end() && found->second == query_.value;
        });
    }

    const Run& run_;
    const ReplyQuery& query_;
    std::string sought_;
    std::vector<std::optional<bool>> holds_;  // by text
};

}  // namespace

std::vector<bool> search_cases(const Run& run, int eval, const ReplyQuery& query) {
    const std::vector<Case>& cases = run.suite->evals[eval].cases;
    ReplyMatcher matcher(run, query);
    std::vector<bool> found(cases.size());
    for (int index = 0; index < std::ssize(cases); ++index) {
        const bool in_prompt = matcher.is_in(cases[index]);
        // A case that was never sent can still be found by its prompt.
        found[index] = in_prompt && query.attribute.empty() && query.slower_than_ms == 0;
        for (int route = 0; route < std::ssize(run.grids[eval]); ++route) {
            const Grid& grid = run.grids[eval][route];
            if (query.route.value_or(route) != route) continue;
            for (int rollout = 0; rollout < grid.rollouts && !found[index]; ++rollout)
                found[index] = matcher.fits(grid.at(index, rollout), in_prompt);
        }
    }
    return found;
}

}  // namespace isoprobe
