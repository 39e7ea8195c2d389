#include "engine/probe/rescore.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/probe/consent.h"
#include "engine/probe/key_source.h"
#include "engine/probe/meter.h"
#include "engine/probe/slow_scorers.h"
#include "engine/scoring/scorer.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"

namespace isoprobe {
namespace {

using Scores = std::map<std::pair<int, ValueId>, std::optional<double>>;  // by case and text

bool scores_calls(const Run& run, const Outcome& outcome) {
    return &scored_text(run.texts[outcome.text], run.texts[outcome.tool_calls]) != &run.texts[outcome.text];
}

template <class Visit>
void for_each_reply(const Run& run, int eval, Visit visit) {
    const std::vector<Grid>& grids = run.grids[eval];
    for (int route = 0; route < std::ssize(grids); ++route) {
        for (int index = 0; index < grids[route].cases; ++index) {
            for (int rollout = 0; rollout < grids[route].rollouts; ++rollout) {
                const Outcome& outcome = grids[route].at(index, rollout);
                if (outcome.has_output())
                    visit(route, index, rollout,
                          std::pair(index, scores_calls(run, outcome) ? outcome.tool_calls : outcome.text));
            }
        }
    }
}

Scores score_outputs(const Run& run, ScoringJob& job) {
    Scores scores;
    for_each_reply(run, job.eval_index, [&](int, int, int, const auto& key) { scores[key]; });
    if (!is_deferred(job.eval.scorer)) {
        const ReplyScorer scorer(job.eval);
        for (auto& [key, score] : scores) score = scorer(run.texts[key.second], job.eval.cases[key.first]);
        return scores;
    }
    const AnswerExtractor extract(job.eval.extract);
    std::vector<std::optional<double>*> awaited;
    for (auto& [key, score] : scores) {
        if (const auto answer = extract(run.texts[key.second])) {
            job.submissions.push_back({key.first, run.texts[key.second], *answer, {}});
            awaited.push_back(&score);
        } else {
            score = 0;
        }
    }
    if (!awaited.empty()) job.eval.scorer.type == "judge" ? score_by_judge(job) : score_by_command(job);
    for (std::size_t i = 0; i < awaited.size(); ++i) {
        if (const auto score = job.submissions[i].score)
            *awaited[i] = job.eval.scorer.negated ? 1 - *score : *score;
    }
    return scores;
}

void adopt_eval(Eval& stored, const Eval& current, const std::string& path) {
    Eval adopted = current;
    std::map<std::string, const Case*> by_name;
    for (const Case& each : current.cases) by_name[each.name] = &each;
    for (Case& each : stored.cases) {
        const auto found = by_name.find(each.name);
        // An imported run has no rows, and its prompts were not ours to fill.
        if (found == by_name.end() || (!each.row.empty() && found->second->messages != each.messages)) {
            throw InputError({path},
                             "it does not ask the run's case " + in_quotes(each.name) + " as the run did",
                             "Run `isoprobe eval` for a changed prompt or dataset");
        }
        each.expected = found->second->expected;
    }
    // What was asked stays as it was.
    adopted.name = stored.name;
    adopted.dataset = stored.dataset;
    adopted.prompt = stored.prompt;
    adopted.sampling = stored.sampling;
    adopted.rollouts = stored.rollouts;
    adopted.cases = std::move(stored.cases);
    stored = std::move(adopted);
}

}  // namespace

void require_scorers_can_run(const Suite& suite, const ProbeOptions& options) {
    for (const Eval& eval : suite.evals) {
        for (const Route& judge : eval.scorer.judge) {
            require_consent({&judge}, options);
            require_key_variables(judge);
            require_price_under_cap(judge, options.caps);
        }
        if (eval.scorer.type == "command" && !options.allow_launch) {
            throw InputError("the eval " + in_quotes(eval.name) + " scores by running " +
                             in_quotes(join(eval.scorer.command, " "), 300) +
                             ". If you trust this suite, pass --allow-launch.");
        }
    }
}

Suite adopt_scoring(Suite stored, const Suite& current, const std::string& current_path) {
    for (Eval& eval : stored.evals) {
        const bool only_one = stored.evals.size() == 1 && current.evals.size() == 1;
        const auto found =
            only_one ? current.evals.begin() : std::ranges::find(current.evals, eval.name, &Eval::name);
        if (found == current.evals.end())
            throw InputError({current_path}, "it has no eval " + in_quotes(eval.name),
                             "Name the suite that the run came from");
        adopt_eval(eval, *found, current_path);
    }
    return stored;
}

void score_run(const Suite& suite, const ProbeOptions& options, bool only_deferred,
               const std::atomic<bool>& cancelled, const std::function<void(const Progress&)>& report) {
    const RunReader reader(options.run_path);
    const Run& run = reader.run();
    std::vector<std::pair<ScoringJob, Scores>> jobs;
    for (int index = 0; index < std::ssize(suite.evals); ++index) {
        const Eval& eval = suite.evals[index];
        if (eval.scorer.type == "recorded" || (only_deferred && !is_deferred(eval.scorer))) continue;
        const auto lacks_output = [](const Outcome& outcome) {
            return outcome.ok() && !outcome.has_output();
        };
        if (std::ranges::any_of(run.grids[index], [&](const Grid& grid) {
                return std::ranges::any_of(grid.cells, lacks_output);
            })) {
            throw InputError({run.path},
                             "it has scores without their replies, and scoring again would lose them",
                             "Change only the threshold or the gate");
        }
        auto& [job, scores] =
            jobs.emplace_back(ScoringJob{eval, index, options, cancelled, report, {}, {}, {}}, Scores());
        if (eval.is_scored()) scores = score_outputs(run, job);
    }
    if (cancelled) return;

    RunTables tables(options.run_path);
    tables.begin();
    tables.replace_suite(suite);
    for (BaselineFinding finding : run.baseline) {
        const Eval& was = run.suite->evals.at(finding.eval);
        const Eval& now = suite.evals[finding.eval];
        if (finding.verdict != "none" &&
            !(scores_alike(was, now) && was.level == now.level && was.cases == now.cases)) {
            finding = {finding.eval, finding.route, "inconclusive",
                       "against the baseline, as the run was scored again since; score both alike and use "
                       "`isoprobe compare`"};
        }
        tables.insert(finding);
    }
    for (const auto& scored : jobs) {
        const ScoringJob& job = scored.first;
        tables.clear_scores(job.eval_index);
        for (const Judgement& judgement : job.judgements) tables.insert(judgement);
        if (!job.fault.empty())
            tables.insert(Event{Event::Kind::ScoringFailed, std::nullopt, job.eval.name + ": " + job.fault});
        if (!job.eval.is_scored()) continue;
        for_each_reply(run, job.eval_index, [&](int route, int index, int rollout, const auto& key) {
            if (const auto score = scored.second.at(key))
                tables.set_score(job.eval_index, route, index, rollout, *score);
        });
    }
    tables.commit();
}

}  // namespace isoprobe
