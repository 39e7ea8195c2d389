#include "engine/workflows/redaction.h"

#include <algorithm>

#include "engine/base/digest.h"
#include "engine/scoring/eval_baseline.h"
#include "engine/store/placeholder.h"
#include "engine/workflows/redacted_suite.h"

namespace isoprobe {
namespace {

void replace_by_placeholder(std::string& text) {
    // Unsalted, a short text could be guessed from its hash.
    static const std::string salt = random_hex(16);
    if (!text.empty()) text = placeholder_for(to_hex(Digest().add(salt).add(text).finish()));
}

/// A provider's message may quote the request. Its status says most of what a reader needs.
void hide_message(std::string& message) {
    const std::string status = message.starts_with("HTTP ") ? message.substr(0, 8) + " " : "";
    replace_by_placeholder(message);
    message.insert(0, status);
}

/// A baseline knows its cases by hashes of their texts, and must still know them once those are replaced.
std::string with_hidden_cases(EvalBaseline baseline, const std::vector<Case>& shown, const Eval& hidden,
                              const std::string& scoring) {
    std::map<std::string, std::string> renamed{{"", ""}};
    for (std::size_t index = 0; index < shown.size(); ++index) {
        const BaselineCase was = identify(shown[index]), now = identify(hidden.cases[index]);
        renamed.insert(
            {{was.row, now.row}, {was.prompt, now.prompt}, {shown[index].name, hidden.cases[index].name}});
    }
    for (BaselineCase& each : baseline.cases) {
        for (std::string* key : {&each.name, &each.row, &each.prompt})
            *key = renamed.contains(*key) ? renamed[*key] : *key;
    }
    baseline.facts.clear();  // hidden settings would all seem to have changed
    if (baseline.scoring == scoring) baseline.scoring = scoring_digest(hidden);
    return encode_baseline(std::move(baseline));
}

Suite suite_without_prompts(Suite suite) {
    const Suite kept = redacted_suite(suite);
    suite.description.clear();
    for (std::size_t index = 0; index < suite.routes.size(); ++index) {
        suite.routes[index].sampling = kept.routes[index].sampling;
        suite.routes[index].body = kept.routes[index].body;
    }
    for (std::size_t index = 0; index < suite.evals.size(); ++index) {
        Eval& eval = suite.evals[index];
        const std::string scoring = scoring_digest(eval);
        eval.sampling = kept.evals[index].sampling;
        eval.scorer = kept.evals[index].scorer;
        eval.app = kept.evals[index].app;
        for (Message& message : eval.prompt) replace_by_placeholder(message.content);
        const std::vector<Case> shown = eval.baseline.empty() ? std::vector<Case>() : eval.cases;
        for (Case& each : eval.cases) {
            if (!is_plain_id(each.name)) replace_by_placeholder(each.name);
            for (Message& message : each.messages) {
                message = {message.role, message.content};
                replace_by_placeholder(message.content);
            }
            if (each.expected) replace_by_placeholder(*each.expected);
            replace_by_placeholder(each.row);
        }
        if (!eval.baseline.empty())
            eval.baseline =
                with_hidden_cases(decode_baseline(eval.baseline, eval.baseline_file), shown, eval, scoring);
    }
    return suite;
}

template <class Visit>
void for_each_outcome(Run& run, Visit visit) {
    for (std::size_t eval = 0; eval < run.grids.size(); ++eval) {
        for (Grid& grid : run.grids[eval]) std::ranges::for_each(grid.cells, visit);
        for (Trials& trials : run.trials[eval]) {
            for (auto& [arm, rounds] : trials) {
                for (auto& [round, trial] : rounds) visit(trial.outcome);
            }
        }
    }
}

/// Points `id` at a changed copy of its value, since a reply or a backend may share the original.
template <class Value, class Hide>
void redirect(ValueId& id, std::vector<Value>& values, std::map<ValueId, ValueId>& copies, Hide hide) {
    if (id == 0) return;
    const auto [copy, is_new] = copies.try_emplace(id, static_cast<ValueId>(values.size()));
    if (is_new) hide(values.emplace_back(Value(values[id])));
    id = copy->second;
}

}  // namespace

Run without_prompts(Run run) {
    run.suite = std::make_shared<const Suite>(suite_without_prompts(*run.suite));
    run.shows_requests = false;
    if (run.audit) run.audit = std::make_shared<const Audit>(redacted_audit(*run.audit));
    std::map<ValueId, ValueId> errors, columns;
    for_each_outcome(run, [&](Outcome& outcome) {
        redirect(outcome.error, run.texts, errors, hide_message);
        redirect(outcome.attributes, run.attributes, columns, [](Attributes& row) {
            for (auto& [column, value] : row) replace_by_placeholder(value);
        });
    });
    for (RouteStatus& route_status : run.route_statuses) hide_message(route_status.stopped);
    std::ranges::for_each(run.scoring_faults, hide_message);
    for (BaselineFinding& finding : run.baseline) finding.reason = "against its baseline: " + finding.verdict;
    return run;
}

void hide_replies(Analysis& analysis) {
    drop_reply_texts(analysis, replace_by_placeholder);
}

void hide_prompts(std::vector<Change>& changes) {
    for (Change& change : changes) {
        if (change.kind == "prompt") change.description = "prompt: another text";
    }
}

}  // namespace isoprobe
