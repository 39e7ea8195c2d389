#include "app/cli/commands.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <iostream>

#include "app/cli/progress_bar.h"
#include "engine/base/error.h"
#include "engine/probe/probe.h"
#include "engine/report/json_report.h"
#include "engine/report/text_report.h"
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

Analysis print_report(const std::string& run_path, bool json) {
    Analysis analysis = analyse(RunReader(run_path).run());
    if (!(std::cout << (json ? json_report(analysis) : text_report(analysis)) << std::flush) &&
        errno != EPIPE) {
        throw std::runtime_error("the report cannot be written to stdout; the run is in " + run_path);
    }
    return analysis;
}

Analysis probe_and_report(const Options& options, const std::string& runs_beside) {
    const Suite suite = load_suite(options.suite_path, options.overrides);
    const ProbeOptions probing{options.run_path.empty() ? new_run_path(runs_beside, suite) : options.run_path,
                               options.eval_fallbacks};
    stop_cleanly_on_signals();
    {
        ProgressBar bar;
        if (!probe(suite, probing, interrupted, std::bind_front(&ProgressBar::show, &bar)))
            throw std::runtime_error("interrupted before any request was sent");
    }
    Analysis analysis = print_report(probing.run_path, options.json);
    std::cerr << "The run is in " << probing.run_path << '\n';
    return analysis;
}

int exit_code(const Analysis& analysis) {
    if (analysis.verdict() == Verdict::Fail) return ExitFailed;
    return analysis.verdict() == Verdict::Inconclusive ? ExitInconclusive : ExitDone;
}

}  // namespace

int eval_command(const Options& options) {
    return exit_code(probe_and_report(options, std::filesystem::path(options.suite_path).parent_path()));
}

int report_command(const Options& options) {
    return exit_code(print_report(options.run_path, options.json));
}

int demo_command(const Options& options) {
    Options lab = options;
    lab.suite_path = lab_suite_path();
    lab.eval_fallbacks = true;
    const Analysis analysis = probe_and_report(lab, "");
    // The lab is meant to fail its gate. It has not done its job only if it could not run.
    const bool ran =
        analysis.state == RunState::Finished &&
        std::ranges::any_of(analysis.evals[0].routes, [](const RouteResult& route) { return route.ok > 0; });
    return ran ? ExitDone : ExitInconclusive;
}

}  // namespace isoprobe::cli
