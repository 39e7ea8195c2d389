#include "engine/workflows/rescore.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "engine/analysis/analysis.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/probe/consent.h"
#include "engine/probe/key_source.h"
#include "engine/probe/meter.h"
#include "engine/providers/secret_names.h"
#include "engine/providers/thinking.h"
#include "engine/scoring/scorer.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"
#include "engine/workflows/slow_scorers.h"

namespace isoprobe {
namespace {

struct ReplyPlace {
    int route, case_index, rollout;
};

template <class Visit>
void for_each_reply(const Run& run, int eval, Visit visit) {
    const std::vector<Grid>& grids = run.grids[eval];
    for (int route = 0; route < std::ssize(grids); ++route) {
        for (int index = 0; index < grids[route].cases; ++index) {
            for (int rollout = 0; rollout < grids[route].rollouts; ++rollout) {
                const Outcome& outcome = grids[route].at(index, rollout);
                if (outcome.has_output()) visit(ReplyPlace{route, index, rollout}, outcome);
            }
        }
    }
}

enum class OldScores { Kept, Replaced };

/// The scores of one eval's replies. Each distinct output of a case is scored once.
class EvalScores {
public:
    EvalScores(const Run& run, ScoringJob job, OldScores old)
        : run_(run), job_(std::move(job)), extract_(job_.eval.extract) {
        if (!job_.eval.is_scored()) return;
        for_each_reply(run, job_.eval_index, [&](ReplyPlace place, const Outcome& outcome) {
            std::optional<double>& score = scores_[output_of(place, outcome)];
            if (old == OldScores::Kept && outcome.has_score()) score = outcome.score;
        });
        is_deferred(job_.eval.scorer) ? ask_scorer() : run_scorer();
    }

    const ScoringJob& job() const { return job_; }

    std::optional<double> of(ReplyPlace place, const Outcome& outcome) const {
        return job_.eval.is_scored() ? scores_.at(output_of(place, outcome)) : std::nullopt;
    }

    void write_judgements(RunTables& tables) const {
        for (const Judgement& judgement : job_.judgements) tables.insert(judgement);
        if (!job_.fault.empty())
            tables.insert(
                Event{Event::Kind::ScoringFailed, std::nullopt, job_.eval.name + ": " + job_.fault});
    }

private:
    struct Output {
        int case_index;
        ValueId text, tool_calls, finish_reason;

        auto operator<=>(const Output&) const = default;  // NOLINT(modernize-use-nullptr): a false find
    };

    static Output output_of(ReplyPlace place, const Outcome& outcome) {
        return {place.case_index, outcome.text, outcome.tool_calls, outcome.finish_reason};
    }

    std::string text_of(const Output& output) const {
        return scored_text(without_thinking(run_.texts[output.text]), run_.texts[output.tool_calls]);
    }

    void run_scorer() {
        const ReplyScorer scorer(job_.eval);
        for (auto& [output, score] : scores_)
            score =
                scorer(text_of(output), job_.eval.cases[output.case_index], run_.texts[output.finish_reason]);
    }

    void ask_scorer() {
        const Scorer& scorer = job_.eval.scorer;
        std::map<std::pair<int, std::string>, std::size_t> submitted;
        std::vector<std::pair<std::optional<double>*, std::size_t>> awaited;
        for (auto& [output, score] : scores_) {
            const std::string text = text_of(output);
            const std::optional<std::string> answer = extract_(text);
            if (!answer || fails_unseen(scorer, flaw_of(*answer, run_.texts[output.finish_reason]))) {
                score = 0;
                continue;
            }
            if (score) continue;
            const auto [entry, is_new] = submitted.try_emplace({output.case_index, text}, submitted.size());
            if (is_new) job_.submissions.push_back({output.case_index, text, *answer, {}});
            awaited.emplace_back(&score, entry->second);
        }
        if (!awaited.empty()) scorer.type == "judge" ? score_by_judge(job_) : score_by_command(job_);
        for (const auto& [score, index] : awaited) {
            const std::optional<double> given = job_.submissions[index].score;
            *score = scorer.negated && given ? 1 - *given : given;
        }
    }

    const Run& run_;
    ScoringJob job_;
    AnswerExtractor extract_;
    std::map<Output, std::optional<double>> scores_;
};

void require_replies(const Run& run, int eval) {
    const auto lacks_output = [](const Outcome& outcome) { return outcome.ok() && !outcome.has_output(); };
    if (std::ranges::any_of(run.grids[eval], [&](const Grid& grid) {
            return std::ranges::any_of(grid.cells, lacks_output);
        })) {
        throw InputError({run.path}, "it has scores without their replies, and scoring again would lose them",
                         "Change only the threshold or the gate");
    }
}

/// Scores may have been paid for. As with replies, 2% may go missing, or one odd output would block the rest.
void require_no_loss(const Run& run, const EvalScores& scores) {
    const ScoringJob& job = scores.job();
    std::int64_t had = 0, lost = 0;
    for_each_reply(run, job.eval_index, [&](ReplyPlace place, const Outcome& outcome) {
        had += int{outcome.has_score()};
        lost += int{outcome.has_score() && !scores.of(place, outcome)};
    });
    if (!is_over_missing_limit(lost, had)) return;
    if (!job.eval.is_scored())
        throw InputError({run.path}, "the eval " + in_quotes(job.eval.name) + " would lose its scores",
                         "Name a suite that has a scorer for it");
    throw std::runtime_error(fmt::format(
        "{} of {} replies got no new score, so the run keeps its old scores and gates. In {}, {}.", lost, had,
        printable(job.eval.name), job.fault.empty() ? "the scorer gave up" : job.fault));
}

bool asks_scorer_alike(const Eval& was, const Eval& now) {
    return as_stored(was.scorer) == as_stored(now.scorer) && was.extract == now.extract &&
           was.cases == now.cases;
}

void keep_baseline_findings(const Run& run, const Suite& suite, RunTables& tables) {
    for (BaselineFinding finding : run.baseline) {
        const Eval& was = run.suite->evals.at(finding.eval);
        const Eval& now = suite.evals[finding.eval];
        if (finding.verdict != name_of(Verdict::None) &&
            !(scores_alike(was, now) && comparison_digest(was) == comparison_digest(now) &&
              was.cases == now.cases)) {
            finding = {finding.eval, finding.route, name_of(Verdict::Inconclusive),
                       "against the baseline, as the run was scored again since; score both alike and use "
                       "`isoprobe compare`"};
        }
        tables.insert(finding);
    }
}

void adopt_eval(Eval& stored, const Eval& current, const std::string& path) {
    Eval adopted = current;
    std::map<std::string, const Case*> by_name;
    for (const Case& each : current.cases) by_name[each.name] = &each;
    for (Case& each : stored.cases) {
        const auto found = by_name.find(each.name);
        // An imported run has no rows, and its prompts were not ours to fill.
        const bool is_sent_whole = stored.app && found != by_name.end() && found->second->row == each.row;
        if (found == by_name.end() ||
            (!each.row.empty() && !is_sent_whole && found->second->messages != each.messages)) {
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
    adopted.app = stored.app;
    adopted.sampling = stored.sampling;
    adopted.rollouts = stored.rollouts;
    adopted.limit_seed = stored.limit_seed;
    // A check that the run declared is never dropped, and a run that it was held to stays its baseline.
    if (current.baseline_file.empty() || (stored.baseline_file.empty() && !stored.baseline.empty())) {
        adopted.baseline = stored.baseline;
        adopted.baseline_file = stored.baseline_file;
    }
    adopted.cases_left_out =
        static_cast<int>(std::max<std::ptrdiff_t>(0, std::ssize(current.cases) - std::ssize(stored.cases)));
    adopted.cases = std::move(stored.cases);
    stored = std::move(adopted);
}

}  // namespace

void require_scorers_can_run(const Suite& suite, const ProbeOptions& options) {
    for (const Route* judge : judges_of(suite)) {
        require_consent({judge}, options);
        require_key_variables(*judge);
        require_price_under_cap(*judge, options.caps);
    }
    for (const Eval& eval : suite.evals) {
        if (!eval.meaning.command.empty() && !options.allow_launch) {
            throw InputError("the eval " + in_quotes(eval.name) + " compares replies by running " +
                             in_quotes(join(command_without_keys(eval.meaning.command), " "), 300) +
                             ". If you trust this suite, pass --allow-launch.");
        }
        if (eval.scorer.type == "command" && !options.allow_launch) {
            throw InputError("the eval " + in_quotes(eval.name) + " scores by running " +
                             in_quotes(join(command_without_keys(eval.scorer.command), " "), 300) +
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
    stored.evals_left_out.clear();
    for (const Eval& eval : current.evals) {
        if (current.evals.size() > 1 && std::ranges::count(stored.evals, eval.name, &Eval::name) == 0)
            stored.evals_left_out.push_back(eval.name);
    }
    for (const DeclaredCheck& check : declare_checks(current).checks) {
        const Route& route = current.routes[check.route];
        const bool is_imported = stored.routes[0].api.empty();  // then its routes are the log's own
        if (!is_imported && !route.fallback &&
            std::ranges::count(stored.routes, route.name, &Route::name) == 0)
            throw InputError({current_path},
                             "it gates the route " + in_quotes(route.name) + ", which the run did not ask",
                             "Run `isoprobe eval` for a new route");
    }
    stored.determinism.required = stored.determinism.required || current.determinism.required;
    return stored;
}

void score_new_replies(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                       const ProgressReport& report) {
    const Run run = RunReader(options.run_path).take();
    std::list<EvalScores> evals;
    for (int index = 0; index < std::ssize(suite.evals); ++index) {
        // A resumed run may hold scores that an earlier release gave by other rules.
        if (is_deferred(suite.evals[index].scorer) || options.resume)
            evals.emplace_back(run, ScoringJob{suite.evals[index], index, options, cancelled, report},
                               OldScores::Kept);
    }
    if (cancelled) return;
    RunTables tables(options.run_path);
    tables.begin();
    for (const EvalScores& scores : evals) {
        const int eval = scores.job().eval_index;
        scores.write_judgements(tables);
        for_each_reply(run, eval, [&](ReplyPlace place, const Outcome& outcome) {
            if (const auto score = scores.of(place, outcome); score && *score != outcome.score)
                tables.set_score(eval, place.route, place.case_index, place.rollout, *score);
        });
    }
    tables.commit();
}

void score_again(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                 const ProgressReport& report) {
    const Run run = RunReader(options.run_path).take();
    if (run.design.is_sequential() || run.design.is_sampled)
        require_representative(run, "it cannot be scored again");
    std::list<EvalScores> evals;
    for (int index = 0; index < std::ssize(suite.evals); ++index) {
        if (suite.evals[index].scorer.type == "recorded") continue;
        require_replies(run, index);
        evals.emplace_back(run, ScoringJob{suite.evals[index], index, options, cancelled, report},
                           OldScores::Replaced);
        if (cancelled) return;
        require_no_loss(run, evals.back());
    }
    RunTables tables(options.run_path);
    tables.begin();
    tables.insert(declare_checks(suite, run.skipped_routes(), run.declared.baseline));
    tables.replace_suite(suite);
    keep_baseline_findings(run, suite, tables);
    for (const EvalScores& scores : evals) {
        const int eval = scores.job().eval_index;
        const bool old_scores_fit = asks_scorer_alike(run.suite->evals[eval], suite.evals[eval]);
        tables.clear_scores(eval);
        scores.write_judgements(tables);
        for_each_reply(run, eval, [&](ReplyPlace place, const Outcome& outcome) {
            const double score = scores.of(place, outcome).value_or(old_scores_fit ? outcome.score : -1);
            if (score >= 0) tables.set_score(eval, place.route, place.case_index, place.rollout, score);
        });
    }
    tables.commit();
}

}  // namespace isoprobe
