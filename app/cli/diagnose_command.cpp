#include <algorithm>
#include <filesystem>
#include <iostream>

#include "app/cli/output.h"
#include "app/cli/probing_flags.h"
#include "app/cli/progress_bar.h"
#include "engine/analysis/changes/comparison.h"
#include "engine/base/error.h"
#include "engine/probe/consent.h"
#include "engine/report/document/diagnosis_plan_report.h"
#include "engine/store/run_paths.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"
#include "engine/suite/suite_file.h"
#include "engine/workflows/diagnose.h"
#include "engine/workflows/evaluate.h"
#include "engine/workflows/runner_checks.h"

namespace isoprobe::cli {
namespace {

struct DiagnoseFlags {
    std::string suite_path;
    std::string earlier_path;
    std::string baseline_path;
    std::string format = "text";
    bool lab = false;
    bool dry_run = false;
    SuiteOverrides overrides;
    DiagnosisOptions options;
    ProbeOptions probing;
};

DiagnosisPlan plan_from_flags(const DiagnoseFlags& flags, const std::string& suite_path) {
    // A run file may come from anyone, so it never says where requests and keys go.
    if (is_meant_as_run_file(suite_path))
        throw InputError({suite_path}, "this is a run, not a suite",
                         "Name the suite, and pass the run with --from");
    Suite suite = flags.lab ? load_lab(flags.overrides) : load_suite(suite_path, flags.overrides);
    if (flags.earlier_path.empty() && !flags.baseline_path.empty())
        throw InputError("--baseline needs --from, the run to compare with it.");
    if (flags.earlier_path.empty()) return plan_diagnosis(std::move(suite), flags.options);
    Run earlier = RunReader(flags.earlier_path).take();
    if (!flags.baseline_path.empty())
        earlier = held_to(RunReader(flags.baseline_path).run(), std::move(earlier));
    return plan_diagnosis(std::move(suite), flags.options, &earlier);
}

int diagnose_command(DiagnoseFlags& flags) {
    const std::string suite_path =
        flags.lab ? lab_suite_path() : (flags.suite_path.empty() ? "isoprobe.yml" : flags.suite_path);
    const DiagnosisPlan plan = plan_from_flags(flags, suite_path);
    if (flags.dry_run) {
        print(flags.format == "json" ? plan_json(plan) : describe_plan(plan));
        return ExitDone;
    }
    ProbeOptions& probing = flags.probing;
    if (!flags.lab) {
        probing.suite_path = suite_path;
        probing.suite_folder = std::filesystem::path(suite_path).parent_path();
    }
    if (probing.run_path.empty())
        probing.run_path = new_diagnosis_path(probing.suite_folder.value_or(""), plan.suite);
    require_unused(probing.run_path);
    probing.include_fallbacks = true;
    settle_hosts(routes_in_use(plan.suite, probing), probing);
    std::cerr << describe_plan(plan);
    if (probing.caps.requests && *probing.caps.requests < plan.design.budget)
        std::cerr
            << "warning: --max-requests is below that. An experiment that it cuts short shows nothing.\n";
    if (ProgressBar bar; !diagnose_and_sign(plan, probing, stop_cleanly_on_signals(),
                                            std::bind_front(&ProgressBar::show, &bar)))
        throw std::runtime_error("interrupted before any request was sent");
    std::cerr << "The diagnosis is in " << probing.run_path << '\n';

    const Analysis analysis = print_report(probing.run_path, flags.format);
    const bool every_route_answered = std::ranges::all_of(analysis.evals, [](const EvalResult& eval) {
        return std::ranges::all_of(eval.routes, [](const RouteResult& route) {
            return route.stopped.empty() && route.ok + route.cached > 0;
        });
    });
    return analysis.state == RunState::Finished && every_route_answered ? ExitDone : ExitInconclusive;
}

}  // namespace

void add_diagnose_command(CommandTable& table) {
    auto& flags = table.hold<DiagnoseFlags>();
    const Command command =
        table.add("diagnose", "Name the causes of a divergence, by controlled experiments",
                  [&] { return diagnose_command(flags); });
    DiagnosisOptions& options = flags.options;
    command.text("SUITE", flags.suite_path, "The suite file (default: isoprobe.yml)");
    command.flag("--lab", flags.lab, "Diagnose the local lab of `isoprobe demo`").excludes("SUITE");
    command.text("--from", flags.earlier_path, "Take the routes and cases that were in trouble in this run")
        .takes("RUN");
    command.text("--baseline", flags.baseline_path, "With --from, take the cases that moved since this run")
        .takes("RUN");
    command
        .text("--out", flags.probing.run_path, "The run file to write (default: in .isoprobe/runs/diagnoses)")
        .takes("RUN");
    command.text("--dataset", flags.overrides.dataset, "Diagnose only the eval with this dataset")
        .takes("FILE");
    command
        .list("--routes", options.routes,
              "Only these routes (default: those in trouble in --from, or else all)")
        .takes("A,B")
        .commas();
    command.whole("--cases", options.cases, 1, 1000,
                  "Most cases in the pilot run (default: 30, or 12 with --from)");
    command.whole("--rounds", options.rounds, fewest_rounds, 2000,
                  "Rounds of each experiment (default: 100, or 12 on a local route)");
    command.whole("--filler", options.background, 0, most_background,
                  "Requests in flight as load; 0 leaves load untested (default: the route's concurrency less "
                  "one, from 3 to 15)");
    command.seed("--seed", options.seed, "Of the cases drawn and the order of requests");
    command.flag("--dry-run", flags.dry_run, "State the budget, and send nothing");
    command.json(flags.format);
    add_format_flag(command, flags.format);
    add_probing_flags(command, flags.probing);
}

}  // namespace isoprobe::cli
