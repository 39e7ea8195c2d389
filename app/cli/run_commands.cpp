// The commands that write a run file.
#include <algorithm>
#include <csignal>
#include <filesystem>
#include <iostream>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "app/cli/progress_bar.h"
#include "engine/base/text.h"
#include "engine/history/baseline.h"
#include "engine/probe/rescore.h"
#include "engine/scoring/scorer.h"
#include "engine/store/import.h"
#include "engine/store/run_reader.h"

namespace isoprobe::cli {
namespace {

std::atomic<bool> interrupted = false;

/// The first signal ends the run cleanly; a second has its usual effect.
void stop_cleanly_on_signals() {
    struct sigaction action {};
    action.sa_handler = [](int) { interrupted = true; };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
}

std::string folder_of(const std::string& path) {
    return std::filesystem::path(path).parent_path();
}

Analysis probe_and_report(const Options& options, const std::string& suite_path,
                          const std::optional<std::string>& folder) {
    const Suite suite = load_suite(suite_path, options.overrides);
    std::optional<RunReader> baseline;
    if (!options.baseline_path.empty())
        require_comparable(baseline.emplace(options.baseline_path).run(), suite);
    const ProbeOptions probing{
        options.run_path.empty() ? new_run_path(folder.value_or(""), suite) : options.run_path,
        options.eval_fallbacks, options.overrides.seed, folder, options.allow_launch};
    stop_cleanly_on_signals();
    if (ProgressBar bar; !probe(suite, probing, interrupted, std::bind_front(&ProgressBar::show, &bar))) {
        throw std::runtime_error("interrupted before any request was sent");
    }
    if (baseline) record_baseline(baseline->run(), probing.run_path);
    std::cerr << "The run is in " << probing.run_path << '\n';
    return print_report(probing.run_path, options.format);
}

std::pair<std::string, std::string> split_pair(const std::string& flag, const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos)
        throw InputError(flag + " " + in_quotes(text) + " has no \"=\". Write it as NAME=VALUE.");
    return {text.substr(0, equals), text.substr(equals + 1)};
}

void apply_scoring_flags(const Options& options, Eval& eval) {
    const ScoringFlags& flags = options.scoring;
    if (flags.scorer) {
        eval.scorer = {.any_expected = eval.scorer.any_expected};
        if (!set_scorer_type(eval.scorer, *flags.scorer))
            throw InputError("there is no scorer " + in_quotes(*flags.scorer) + ". " +
                             suggest(*flags.scorer, scorer_types()) + ".");
        if (is_deferred(eval.scorer) || eval.scorer.type == "json-schema")
            throw InputError(
                "this scorer needs options. Put it in a suite, and use `isoprobe score RUN SUITE`.");
    }
    eval.extract = flags.extract.value_or(eval.extract);
    eval.extract_expected = flags.extract_expected.value_or(eval.extract_expected);
    for (const std::string& rule : {eval.extract, eval.extract_expected}) {
        try {
            const AnswerExtractor checked(rule);
        } catch (const std::invalid_argument& error) {
            throw InputError("the rule " + in_quotes(rule) + " is not valid: " + error.what() +
                             ". Use a regular expression or a JSON Pointer.");
        }
    }
    if (flags.level) eval.level = level_named(*flags.level).value();
    eval.threshold = options.overrides.threshold.value_or(eval.threshold);
    if (options.overrides.pass_rate) eval.pass_rates = {{"default", *options.overrides.pass_rate}};
}

/// The flags must suit the expected values that the run holds.
void require_scorable(const Eval& eval, const std::string& run_path) {
    const Location file{run_path};
    if (!eval.is_scored() && !eval.pass_rates.empty())
        throw InputError(file, "the eval " + in_quotes(eval.name) + " has no scorer to gate",
                         "Name a suite that has one");
    if (!eval.is_scored() || eval.scorer.type == "recorded" || !needs_expected(eval.scorer)) return;
    const ReplyScorer scorer(eval);
    for (const Case& each : eval.cases) {
        try {
            if (!each.expected) throw std::invalid_argument("it has no expected value");
            scorer.check_expected(*each.expected);
        } catch (const std::invalid_argument& error) {
            throw InputError(file, "the scorer cannot use case " + in_quotes(each.name) + ": " + error.what(),
                             "Name a suite that says what to expect");
        }
    }
}

}  // namespace

int eval_command(const Options& options) {
    const std::string suite_path = options.suite_path.empty() ? "isoprobe.yml" : options.suite_path;
    return exit_code(probe_and_report(options, suite_path, folder_of(suite_path)).verdict());
}

int demo_command(const Options& options) {
    Options lab = options;
    lab.eval_fallbacks = true;
    const Analysis analysis = probe_and_report(lab, lab_suite_path(), std::nullopt);
    // The lab is meant to fail its gate. It has not done its job only if it could not run.
    const bool ran =
        analysis.state == RunState::Finished &&
        std::ranges::any_of(analysis.evals[0].routes, [](const RouteResult& route) { return route.ok > 0; });
    return ran ? ExitDone : ExitInconclusive;
}

int import_command(const Options& options) {
    ImportOptions importing{.paths = options.paths, .function = options.function};
    for (const std::string& text : options.map) {
        const auto [field, column] = split_pair("--map", text);
        if (std::ranges::count(import_fields(), field) == 0)
            throw InputError("--map has no field " + in_quotes(field) + ". " +
                             suggest(field, import_fields()) + ".");
        importing.columns[field] = column;
    }
    for (const std::string& text : options.where) importing.filters.push_back(split_pair("--where", text));
    apply_scoring_flags(options, importing.eval);
    import_run(importing, options.run_path);
    return exit_code(print_report(options.run_path, options.format).verdict());
}

int score_command(const Options& options) {
    Suite suite = *RunReader(options.run_path).run().suite;
    const ProbeOptions scoring{.run_path = options.run_path,
                               .suite_folder = folder_of(options.suite_path),
                               .allow_launch = options.allow_launch};
    if (!options.suite_path.empty())
        suite = adopt_scoring(suite, load_suite(options.suite_path), options.suite_path);
    for (Eval& eval : suite.evals) {
        apply_scoring_flags(options, eval);
        require_scorable(eval, options.run_path);
        // A run file may come from anyone, so only a suite that the user names can run a command or spend a
        // key.
        if (is_deferred(eval.scorer) && options.suite_path.empty()) {
            throw InputError({options.run_path}, "it is scored by a " + eval.scorer.type,
                             "Name the suite to run that again, or pass another --scorer");
        }
    }
    require_scorers_can_run(suite, scoring);
    stop_cleanly_on_signals();
    {
        ProgressBar bar;
        score_run(suite, scoring, false, interrupted, std::bind_front(&ProgressBar::show, &bar));
    }
    if (interrupted) throw std::runtime_error("interrupted");
    return exit_code(print_report(options.run_path, options.format).verdict());
}

}  // namespace isoprobe::cli
