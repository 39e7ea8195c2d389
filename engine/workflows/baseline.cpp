#include "engine/workflows/baseline.h"

#include <algorithm>
#include <filesystem>

#include "engine/analysis/changes/comparison_sentences.h"
#include "engine/analysis/changes/run_pair.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/scoring/eval_baseline.h"
#include "engine/store/resumed_run.h"
#include "engine/store/run_tables.h"
#include "engine/store/soundness.h"
#include "engine/workflows/judge_meanings.h"

namespace isoprobe {

namespace {

std::filesystem::path folder_of(const std::string& run_path) {
    return std::filesystem::absolute(run_path).parent_path();
}

std::optional<NamedBaseline> baseline_declared_by(const std::string& run_path) {
    const sqlite::Database database = open_run_file(run_path);
    try {
        return read_declaration(database, decode_suite(read_meta(database, "suite"))).baseline;
    } catch (const std::exception& error) {
        refuse_damaged_run(run_path, error.what());
    }
}

/// Empty if it is not a run.
std::string id_of_run(const std::string& path) try {
    return read_meta(open_run_file(path), "run_id");
} catch (const InputError&) {
    return "";
}

void require_comparable(const Run& baseline, const Suite& suite) {
    require_representative(baseline, "it cannot be a baseline");
    require_whole(baseline);
    const Run planned = blank_run(suite);
    const std::vector<Match> evals = match_evals(*baseline.suite, suite);
    for (int index = 0; index < std::ssize(suite.evals); ++index) {
        const auto match = std::ranges::find(evals, index, &Match::after);
        if (match != evals.end()) {
            const RunPair pair(baseline, planned, *match);
            if (pair.new_eval.is_scored() && !pair.old_eval.is_scored()) {
                throw InputError({baseline.path},
                                 "it has no scores for the eval " + in_quotes(pair.new_eval.name),
                                 "Score it with `isoprobe score RUN SUITE`");
            }
            if (!pair.cases.empty() && !pair.routes.empty()) continue;
        }
        throw InputError({baseline.path},
                         "it shares no case or no route with the eval " + in_quotes(suite.evals[index].name),
                         "Take a run of this suite as the baseline, or pick an eval with --dataset");
    }
}

/// Neither a gate nor a change on another route can move this one's replies.
std::vector<Change> changes_that_reach(const std::string& route, const EvalComparison& eval) {
    std::vector<Change> changes = eval.changes;
    std::erase_if(changes,
                  [&](const Change& change) { return change.kind == "gate" || !change.reaches(route); });
    return changes;
}

/// What a reader should know even where no route regressed.
std::string note_on(const EvalComparison& eval, const std::string& baseline_path) {
    std::string note = "The baseline of " + eval.name + " is " + baseline_path + ", on " +
                       counted(eval.shared_cases, "case") + ".";
    if (const std::string coverage = coverage_sentence(eval); !coverage.empty()) note += " " + coverage;
    if (std::ranges::any_of(eval.routes, &RouteComparison::single_rollout))
        note += " Only first rollouts could be compared, which a burst can mislead.";
    for (const RouteComparison& route : eval.routes) {
        if (std::ranges::any_of(route.moved, &MovedCase::broke))
            note += " On " + route.name + ": " + printable(moved_case_lines(route)[0], 600);
    }
    return note;
}

}  // namespace

BaselineCheck::BaselineCheck(const std::string& path, const std::string& continued, const Suite& suite,
                             std::string run_path)
    : suite_(suite), run_path_(std::move(run_path)) {
    if (!continued.empty()) named_ = baseline_declared_by(continued);
    if (continued == run_path_ && !continued.empty()) keep_stored_baselines();
    if (!path.empty() && !is_meant_as_run_file(path)) {
        if (!continued.empty() && continued == run_path_)
            throw InputError({run_path_}, "a run keeps the baseline that it began with",
                             "Resume it without --baseline");
        named_.reset();
        take_file(path);
    } else if (!path.empty()) {
        const std::string declared_id = named_ && continued == run_path_ ? named_->run_id : "";
        open(path, suite);
        if (!declared_id.empty() && declared_id != earlier_->id)
            throw InputError({run_path_}, "it was begun with another baseline",
                             "Resume it without --baseline, or begin a new run");
        if (earlier_->id == id_of_run(run_path_))
            throw InputError({path}, "a run cannot be its own baseline", "Name an earlier run");
    } else if (named_ && !named_->path.empty()) {
        const std::string declared = folder_of(continued) / named_->path;
        if (id_of_run(declared) == named_->run_id) open(std::filesystem::proximate(declared), suite);
    }
}

/// One that --baseline named is in no suite, and one in the suite may have been written anew since.
void BaselineCheck::keep_stored_baselines() {
    const Suite stored = ResumedRun(run_path_).suite();
    for (Eval& eval : suite_.evals) {
        const auto was = std::ranges::find(stored.evals, eval.name, &Eval::name);
        if (was == stored.evals.end() || was->baseline.empty()) continue;
        eval.baseline = was->baseline;
        eval.baseline_file = was->baseline_file;
    }
}

void BaselineCheck::take_file(const std::string& path) {
    const EvalBaseline baseline = decode_baseline(read_text_file(path), path);
    for (Eval& eval : suite_.evals) {
        if (suite_.evals.size() > 1 && eval.name != baseline.eval)
            throw InputError({path},
                             "it is the baseline of " + in_quotes(baseline.eval) +
                                 ", and the run also has the eval " + in_quotes(eval.name),
                             "Pick an eval with --dataset, or give each eval its `baseline` in the suite");
        eval.baseline = encode_baseline(baseline);
        eval.baseline_file = path;
    }
}

void BaselineCheck::open(const std::string& path, const Suite& suite) {
    Run& baseline = earlier_.emplace(RunReader(path).take());
    require_comparable(baseline, suite);
    Run planned = blank_run(suite);
    judge_for_comparison(baseline, planned, std::atomic(false), [](const Progress&) {});
    suite_ = *held_to(baseline, std::move(planned)).suite;
    named_ = {std::filesystem::proximate(path, folder_of(run_path_)), baseline.id};
    const std::vector<Route>& earlier = baseline.suite->routes;
    for (int route = 0; route < std::ssize(suite.routes); ++route) {
        const auto found = std::ranges::find(earlier, suite.routes[route].name, &Route::name);
        if (suite.routes[route].fallback && found != earlier.end() &&
            !baseline.route_statuses[found - earlier.begin()].skipped)
            named_->fallbacks.push_back(route);
    }
}

void BaselineCheck::record() const {
    if (!earlier_) return;
    const Run& baseline = *earlier_;
    const Run run = RunReader(run_path_).take();
    const Comparison comparison = compare(baseline, run);
    RunTables tables(run_path_);
    tables.begin();
    for (const EvalComparison& eval : comparison.evals) {
        for (const RouteComparison& route : eval.routes) {
            std::string reason = "against the baseline: " + comparison_sentence(route);
            if (route.verdict() == Verdict::Fail)
                reason += ". " + changes_sentence(changes_that_reach(route.name, eval));
            tables.insert(BaselineFinding{eval.eval, route.route, name_of(route.verdict()), reason});
        }
        for (int route = 0; route < std::ssize(run.route_statuses); ++route) {
            if (std::ranges::count(eval.new_routes, run.suite->routes[route].name) > 0)
                tables.insert(BaselineFinding{eval.eval, route, name_of(Verdict::Inconclusive),
                                              "against the baseline, which lacks this route"});
        }
        tables.insert(BaselineFinding{eval.eval, 0, name_of(Verdict::None), note_on(eval, baseline.path)});
    }
    tables.commit();
}

}  // namespace isoprobe
