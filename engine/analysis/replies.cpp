#include "engine/analysis/replies.h"

#include <algorithm>
#include <unordered_map>

#include "engine/analysis/changes/run_pair.h"
#include "engine/analysis/episodes/episode_forms.h"
#include "engine/base/error.h"
#include "engine/providers/thinking.h"

namespace isoprobe {
namespace {

ReplyForms stored_rules(const Run& run, const Eval& eval) {
    try {
        return ReplyForms(eval);
    } catch (const std::invalid_argument& error) {
        throw InputError({run.path}, std::string("the run's extract rule is not valid: ") + error.what(),
                         "Copy the file again");
    }
}

std::uint64_t reply_key(const Outcome& outcome) {
    if (outcome.episode != 0) return outcome.episode;  // a reply has a text, so its key is larger
    return static_cast<std::uint64_t>(outcome.text) << 32U | static_cast<std::uint32_t>(outcome.tool_calls);
}

Replies::Form with_tool_calls(const std::string& text, const std::string& calls, bool is_answer = false) {
    if (calls.empty()) return {text, is_answer};
    return {text + (text.empty() ? "" : "\n") + "tool calls: " + calls, is_answer, text.size()};
}

/// Numbers the forms, working on each distinct reply once.
class FormTable {
public:
    FormTable(const Run& run, int eval, bool with_actions, std::vector<Replies::Form>& forms)
        : run_(run),
          eval_(eval),
          with_actions_(with_actions),
          rules_(stored_rules(run, run.suite->evals[eval])),
          forms_(forms) {}

    const ByLevel<int>& of(const Outcome& outcome) {
        const auto [entry, is_new] = by_reply_.try_emplace(reply_key(outcome));
        if (!is_new) return entry->second;
        ByLevel<Replies::Form> forms = run_.redacted
                                           ? kept_forms(outcome)
                                           : rules_(run_.texts[outcome.text], run_.texts[outcome.tool_calls]);
        if (outcome.episode != 0)
            forms[Level::Bytes] = {bytes_form_of_episode(run_, outcome, forms[Level::Bytes].text)};
        for (const Level level : exact_levels) entry->second[level] = number(std::move(forms[level]));
        entry->second[Level::Actions] =
            with_actions_ ? number({actions_form(run_, outcome)}) : Replies::missing;
        entry->second[Level::Meaning] = entry->second[run_.suite->evals[eval_].exact_level()];
        return entry->second;
    }

    auto take_numbers() { return std::move(by_reply_); }

private:
    ByLevel<Replies::Form> kept_forms(const Outcome& outcome) const {
        const auto kept = run_.redacted->find({eval_, outcome.text, outcome.tool_calls});
        if (kept == run_.redacted->end())
            throw InputError({run_.path}, "this redacted copy lacks what it should keep of a reply",
                             "Redact the run again");
        const Replies::Form bytes = with_tool_calls(run_.texts[outcome.text], run_.texts[outcome.tool_calls]);
        return {{bytes,
                 {kept->second.json},
                 kept->second.answer ? Replies::Form{*kept->second.answer, true} : bytes}};
    }

    int number(Replies::Form form) {
        // 0xff is in no UTF-8 text.
        const auto [entry, is_new] = by_form_.try_emplace(
            form.text + (form.is_answer ? "\xff+" : "\xff-") + std::to_string(form.calls_at + 1),
            static_cast<int>(forms_.size()));
        if (is_new) forms_.push_back(std::move(form));
        return entry->second;
    }

    const Run& run_;
    int eval_;
    bool with_actions_;
    ReplyForms rules_;
    std::vector<Replies::Form>& forms_;
    std::unordered_map<std::uint64_t, ByLevel<int>> by_reply_;
    std::unordered_map<std::string, int> by_form_;
};

bool may_have_actions(const Run& run, int eval) {
    const auto has_tool_calls = [](const Grid& grid) {
        return std::ranges::any_of(grid.cells, [](const Outcome& each) { return each.tool_calls != 0; });
    };
    return run.suite->evals[eval].app || run.suite->evals[eval].level == Level::Actions ||
           std::ranges::any_of(run.grids[eval], has_tool_calls);
}

void number_trials(const Trials& trials, FormTable& table) {
    for (const auto& [arm, rounds] : trials) {
        for (const auto& [round, trial] : rounds) {
            if (trial.outcome.has_output()) table.of(trial.outcome);
        }
    }
}

}  // namespace

ByLevel<Replies::Form> ReplyForms::operator()(const std::string& output,
                                              const std::string& tool_calls) const {
    const std::string text = without_thinking(output);  // older runs store it in their outputs
    const std::string parsed_calls = tool_calls.empty() ? "" : canonical_tool_calls(tool_calls);
    const std::optional<std::string> answer = extract_(has_rule_ ? scored_text(text, tool_calls) : text);
    const Replies::Form bytes = with_tool_calls(text, tool_calls);
    return {{bytes,
             with_tool_calls(canonical_json(text).value_or(text), parsed_calls),
             answer ? with_tool_calls(*answer, has_rule_ ? "" : parsed_calls, true) : bytes,
             {actions_form(actions_in(tool_calls))}}};
}

Replies::Replies(const Run& run, int eval)
    : run_(run), eval_(eval), comparer_(run.suite->evals[eval], run.meanings) {
    has_actions_ = may_have_actions(run, eval);
    FormTable table(run, eval, has_actions_, forms_);
    const ByLevel<int> absent{{missing, missing, missing, missing}};
    for (const Grid& grid : run.grids[eval]) {
        ByLevel<std::vector<int>>& cells = cells_.emplace_back();
        for (const Outcome& outcome : grid.cells) {
            const ByLevel<int>& numbers = outcome.has_output() ? table.of(outcome) : absent;
            for (const Level level : exact_levels) cells[level].push_back(numbers[level]);
            if (has_actions_) cells[Level::Actions].push_back(numbers[Level::Actions]);
        }
    }
    for (const Trials& trials : run.trials[eval]) number_trials(trials, table);
    by_reply_ = table.take_numbers();
    match_baseline();
    if (!this->eval().groups_replies()) return;
    for (ByLevel<std::vector<int>>& cells : cells_) cells[Level::Meaning] = cells[this->eval().exact_level()];
    for (int index = 0; index < cases(); ++index) run.redacted ? take_kept_groups(index) : group_case(index);
}

void Replies::match_baseline() {
    if (eval().baseline.empty()) return;
    baseline_ = decode_baseline(eval().baseline, run_.path);
    baseline_compares_alike_ = baseline_->comparison == comparison_digest(eval());
    const auto by_hashes = [](const BaselineCase& each) {
        return Case{each.name,
                    each.prompt.empty() ? std::vector<Message>() : std::vector<Message>{{"", each.prompt}},
                    {},
                    each.row};
    };
    Eval before, after;
    for (const BaselineCase& each : baseline_->cases) before.cases.push_back(by_hashes(each));
    for (const Case& each : eval().cases)
        after.cases.emplace_back(by_hashes(identify(each))).name = each.name;
    baseline_cases_.resize(cases());
    for (const Match match : match_cases(before, after))
        baseline_cases_[match.after] = &baseline_->cases[match.before];
}

void Replies::group_case(int case_index) {
    const BaselineCase* earlier = baseline_compares_alike_ ? baseline_case(case_index) : nullptr;
    // The baseline's usual reply leads, so that it stays the usual one for as long as replies agree with it.
    if (earlier != nullptr && !earlier->usual.empty()) forms_.push_back({earlier->usual});
    std::map<const std::string*, int> numbers;
    std::vector<const std::string*> texts;
    for (int route = 0; route < std::ssize(cells_); ++route) {
        for (const int form : forms(route, case_index)) {
            if (form != missing) numbers[texts.emplace_back(&form_text(form))] = form;
        }
    }
    texts = in_leading_order(std::move(texts), eval().level == Level::Meaning);
    if (earlier != nullptr && !earlier->usual.empty())
        numbers[*texts.insert(texts.begin(), &forms_.back().text)] = static_cast<int>(forms_.size()) - 1;
    const std::vector<int> leaders = comparer_.group(aspect::reply, texts);
    std::map<int, int> groups{{missing, missing}};
    for (std::size_t index = 0; index < texts.size(); ++index)
        groups[numbers[texts[index]]] = leaders[index] < 0 ? missing : numbers[texts[leaders[index]]];
    for (ByLevel<std::vector<int>>& cells : cells_) {
        for (int& form :
             std::span(cells[Level::Meaning]).subspan(std::size_t(case_index) * rollouts(), rollouts()))
            form = groups[form];
    }
}

void Replies::take_kept_groups(int case_index) {
    std::map<int, int> leaders{{missing, missing}};
    for (int route = 0; route < std::ssize(cells_); ++route) {
        const auto kept = run_.kept_agreement.find({eval_, route});
        for (int rollout = 0;
             rollout < rollouts() && kept != run_.kept_agreement.end() && !kept->second.groups.empty();
             ++rollout) {
            const std::size_t cell = run_.grids[eval_][route].index(case_index, rollout);
            int& form = cells_[route][Level::Meaning][cell];
            if (form != missing) form = leaders.try_emplace(kept->second.groups[cell], form).first->second;
        }
    }
}

int Replies::form_of(const Outcome& outcome, Level level) const {
    for (std::size_t route = 0; level == Level::Meaning && route < cells_.size(); ++route) {
        // A group is of one case, so the reply is known by its place.
        const std::vector<Outcome>& grid = run_.grids[eval_][route].cells;
        if (!std::less()(&outcome, grid.data()) && std::less()(&outcome, grid.data() + grid.size()))
            return cells_[route][level][&outcome - grid.data()];
    }
    return outcome.has_output() ? by_reply_.at(reply_key(outcome))[level] : missing;
}

Variant Replies::variant_of(const Outcome& outcome, Level level) const {
    const int form = form_of(outcome, level);
    return {form_text(form == missing ? form_of(outcome, eval().exact_level()) : form),
            form_text(form_of(outcome, Level::Bytes)), run_.logprobs[outcome.logprobs]};
}

Variant Replies::variant_on(int route, int case_index, int form) const {
    const std::span<const int> numbers = forms(route, case_index);
    return variant_of(outcomes(route, case_index)[std::ranges::find(numbers, form) - numbers.begin()],
                      eval().compared_level());
}

std::span<const Outcome> Replies::outcomes(int route, int case_index) const {
    return run_.grids[eval_][route].of_case(case_index);
}

std::span<const int> Replies::forms(int route, int case_index, Level level) const {
    const Grid& grid = run_.grids[eval_][route];
    return std::span(cells_[route][level]).subspan(grid.index(case_index, 0), grid.rollouts);
}

std::vector<const std::string*> in_leading_order(std::vector<const std::string*> texts, bool by_meaning) {
    if (texts.empty()) return texts;
    std::map<const std::string*, int> counts;
    for (const std::string* text : texts) ++counts[text];
    const auto middle = texts.begin() + std::ssize(texts) * (by_meaning ? 3 : 2) / 4;
    std::ranges::nth_element(texts, middle, {}, [](const std::string* text) { return text->size(); });
    const auto ordinary = std::ssize(**middle);
    texts.clear();
    for (const auto& [text, count] : counts) texts.push_back(text);
    std::ranges::sort(texts, {}, [&](const std::string* text) {
        return std::tuple(by_meaning ? 0 : -counts[text], std::abs(std::ssize(*text) - ordinary),
                          std::string_view(*text));
    });
    return texts;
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
