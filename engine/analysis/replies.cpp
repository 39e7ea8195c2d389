#include "engine/analysis/replies.h"

#include <algorithm>
#include <unordered_map>

#include "engine/base/error.h"
#include "engine/scoring/answer.h"

namespace isoprobe {
namespace {

AnswerExtractor stored_extractor(const Run& run, const Eval& eval) {
    try {
        return AnswerExtractor(eval.extract);
    } catch (const std::invalid_argument& error) {
        throw InputError({run.path}, std::string("the run's extract rule is not valid: ") + error.what(),
                         "Copy the file again");
    }
}

std::uint64_t reply_key(const Outcome& outcome) {
    return static_cast<std::uint64_t>(outcome.text) << 32U | static_cast<std::uint32_t>(outcome.tool_calls);
}

/// Numbers the forms, working on each distinct reply once.
class FormTable {
public:
    FormTable(const Run& run, const Eval& eval, std::vector<Replies::Form>& forms)
        : run_(run), has_rule_(!eval.extract.empty()), extract_(stored_extractor(run, eval)), forms_(forms) {}

    const ByLevel<int>& of(const Outcome& outcome) {
        const auto [entry, is_new] = by_reply_.try_emplace(reply_key(outcome));
        if (is_new) entry->second = classify(run_.texts[outcome.text], run_.texts[outcome.tool_calls]);
        return entry->second;
    }

    auto take_numbers() { return std::move(by_reply_); }

private:
    ByLevel<int> classify(const std::string& text, const std::string& calls) {
        const std::string parsed_calls = calls.empty() ? "" : canonical_tool_calls(calls);
        const std::optional<std::string> answer = extract_(has_rule_ ? scored_text(text, calls) : text);
        ByLevel<int> numbers;
        numbers[Level::Bytes] = number(text, calls, false);
        numbers[Level::ParsedJson] = number(canonical_json(text).value_or(text), parsed_calls, false);
        numbers[Level::Answer] =
            answer ? number(*answer, has_rule_ ? "" : parsed_calls, true) : numbers[Level::Bytes];
        return numbers;
    }

    int number(const std::string& text, const std::string& calls, bool is_answer) {
        // 0xff is in no UTF-8 text, so no reply can imitate another's tool calls.
        const auto [entry, is_new] = by_form_.try_emplace(text + '\xff' + calls + (is_answer ? "a" : "r"),
                                                          static_cast<int>(forms_.size()));
        if (is_new) forms_.push_back({with_tool_calls(text, calls), is_answer});
        return entry->second;
    }

    static std::string with_tool_calls(const std::string& text, const std::string& calls) {
        return calls.empty() ? text : text + (text.empty() ? "" : "\n") + "tool calls: " + calls;
    }

    const Run& run_;
    bool has_rule_;
    AnswerExtractor extract_;
    std::vector<Replies::Form>& forms_;
    std::unordered_map<std::uint64_t, ByLevel<int>> by_reply_;
    std::unordered_map<std::string, int> by_form_;
};

}  // namespace

Replies::Replies(const Run& run, int eval) : run_(run), eval_(eval) {
    FormTable table(run, this->eval(), forms_);
    const ByLevel<int> absent{{missing, missing, missing}};
    for (const Grid& grid : run.grids[eval]) {
        ByLevel<std::vector<int>>& cells = cells_.emplace_back();
        for (const Outcome& outcome : grid.cells) {
            const ByLevel<int>& numbers = outcome.has_output() ? table.of(outcome) : absent;
            for (const Level level : all_levels) cells[level].push_back(numbers[level]);
        }
    }
    for (const Trials& trials : run.trials[eval]) {
        for (const auto& [arm, rounds] : trials) {
            for (const auto& [round, trial] : rounds) {
                if (trial.outcome.has_output()) table.of(trial.outcome);
            }
        }
    }
    by_reply_ = table.take_numbers();
}

int Replies::form_of(const Outcome& outcome, Level level) const {
    return outcome.has_output() ? by_reply_.at(reply_key(outcome))[level] : missing;
}

Variant Replies::variant_of(const Outcome& outcome, Level level) const {
    return {form_text(form_of(outcome, level)), form_text(form_of(outcome, Level::Bytes)),
            run_.logprobs[outcome.logprobs]};
}

Variant Replies::variant_on(int route, int case_index, int form) const {
    const std::span<const int> numbers = forms(route, case_index);
    return variant_of(outcomes(route, case_index)[std::ranges::find(numbers, form) - numbers.begin()],
                      eval().level);
}

std::span<const Outcome> Replies::outcomes(int route, int case_index) const {
    const Grid& grid = run_.grids[eval_][route];
    return std::span(grid.cells).subspan(grid.index(case_index, 0), grid.rollouts);
}

std::span<const int> Replies::forms(int route, int case_index, Level level) const {
    const Grid& grid = run_.grids[eval_][route];
    return std::span(cells_[route][level]).subspan(grid.index(case_index, 0), grid.rollouts);
}

std::vector<Tally> tally(std::span<const int> forms) {
    std::vector<int> sorted(forms.begin(), forms.end());
    std::ranges::sort(sorted);
    std::vector<Tally> tallies;
    for (const int form : sorted) {
        if (form == Replies::missing) continue;
        if (tallies.empty() || tallies.back().form != form) tallies.push_back({form, 0});
        ++tallies.back().count;
    }
    return tallies;
}

}  // namespace isoprobe
