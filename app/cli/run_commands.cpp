// The commands that probe a suite: eval and demo.
#include <algorithm>
#include <filesystem>
#include <iostream>

#include "app/cli/output.h"
#include "app/cli/probing_flags.h"
#include "app/cli/progress_bar.h"
#include "app/cli/resumed_flags.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/probe/consent.h"
#include "engine/probe/meter.h"
#include "engine/report/document/setup_reports.h"
#include "engine/store/resumed_run.h"
#include "engine/workflows/baseline.h"
#include "engine/workflows/gate_choice.h"
#include "engine/workflows/runner_checks.h"
#include "engine/workflows/signed_probe.h"

namespace isoprobe::cli {
namespace {

struct RunFlags {
    std::string resumed_path;
    std::optional<std::string> shard;
    bool dry_run = false, sequential = false;
    std::optional<double> pause;
    std::string format = "text";
    SuiteOverrides overrides;
    ProbeOptions probing;
};

template <class Test>
bool any_route(const Analysis& analysis, Test test) {
    return std::ranges::any_of(
        analysis.evals, [&](const EvalResult& result) { return std::ranges::any_of(result.routes, test); });
}

/// One of several shards has no verdict, so a scheduler is told only whether it did its share.
int eval_exit_code(const Analysis& analysis) {
    if (analysis.design.is_whole()) return exit_code(analysis.verdict());
    const bool done =
        analysis.state == RunState::Finished && !any_route(analysis, &RouteResult::lacks_too_many);
    if (done) std::cerr << "This shard is done. No gate was applied: `isoprobe merge` does that\n";
    return done ? ExitDone : ExitInconclusive;
}

Shard shard_named(const std::string& text) {
    if (const std::optional<Shard> shard = parse_shard(text)) return *shard;
    throw InputError("--shard cannot be " + in_quotes(text) + ". Write I/N, from 1/N to N/N, with N up to " +
                     std::to_string(most_shards) + ".");
}

/// Before the run is paid for.
void warn_of_unasked_fallbacks(const Suite& suite) {
    std::vector<int> fallbacks;
    for (int route = 0; route < std::ssize(suite.routes); ++route) {
        if (suite.routes[route].fallback) fallbacks.push_back(route);
    }
    for (const DeclaredCheck& check : declare_checks(suite, fallbacks).checks) {
        if (!suite.routes[check.route].fallback) continue;
        std::cerr << "warning: the suite gates the fallback " << printable(suite.routes[check.route].name)
                  << ", so this run cannot pass without --eval-fallbacks\n";
        return;
    }
}

Analysis probe_and_report(const RunFlags& flags, const Suite& suite) {
    ProbeOptions probing = flags.probing;
    probing.seed = flags.overrides.seed;
    probing.meta = kept_flags(flags.overrides);
    probing.meter = std::make_shared<Meter>(probing.caps);
    settle_hosts(routes_in_use(suite, probing), probing);
    if (probing.run_path.empty()) probing.run_path = new_run_path(probing.suite_folder.value_or(""), suite);
    if (ProgressBar bar; !probe_and_sign(suite, probing, stop_cleanly_on_signals(),
                                         std::bind_front(&ProgressBar::show, &bar))) {
        throw std::runtime_error("interrupted before any request was sent");
    }
    if (probing.meter->cost() > 0)
        std::cerr << "The routes with a price cost " << money(probing.meter->cost()) << '\n';
    std::cerr << "The run is in " << probing.run_path << '\n';
    Analysis analysis = print_report(probing.run_path, flags.format);
    if (!probing.suite_path.empty() &&
        (any_route(analysis, [](const RouteResult& route) { return route.missing() > 0; }) ||
         (analysis.design.is_sequential() && analysis.state != RunState::Finished)))
        std::cerr << "To ask again for what is missing: isoprobe eval " << probing.suite_path << " --resume "
                  << probing.run_path << '\n';
    return analysis;
}

int eval_command(RunFlags& flags) {
    ProbeOptions& probing = flags.probing;
    if (probing.suite_path.empty()) probing.suite_path = "isoprobe.yml";
    probing.suite_folder = std::filesystem::path(probing.suite_path).parent_path();
    if (flags.shard) probing.shard = shard_named(*flags.shard);
    if (flags.pause && !flags.sequential && !flags.resumed_path.empty())
        throw InputError("a resumed run keeps its pause. Leave out --pause.");
    if (flags.pause && !flags.sequential)
        throw InputError("--pause is for the sequential gate. Add --sequential.");
    if (flags.sequential) probing.sequential_pause = flags.pause.value_or(usual_pause_seconds);
    if (!flags.resumed_path.empty()) {
        probing.resume = true;
        probing.run_path = flags.resumed_path;
        recall_flags(probing.run_path, flags.overrides);
        if (!probing.shard) probing.shard = ResumedRun(probing.run_path).shard();
    }
    if (probing.shard && probing.shard->count > 1 && !probing.baseline_path.empty())
        throw InputError("a shard cannot be set against a baseline. Pass --baseline to `isoprobe merge`.");
    const Suite suite = load_suite(probing.suite_path, flags.overrides);
    if (!probing.include_fallbacks && !probing.resume) warn_of_unasked_fallbacks(suite);
    for (const Eval& eval : suite.evals) {
        if (!eval.baseline_file.empty() && eval.baseline.empty() && probing.baseline_path.empty() &&
            !flags.sequential && !probing.resume)
            std::cerr << "warning: there is no baseline file " << in_quotes(eval.baseline_file, 200)
                      << ", so this run cannot pass. It can be calibrated\n";
    }
    if (const std::string check = check_that_needs_fixed_run(suite); flags.sequential && !check.empty())
        std::cerr << "warning: the sequential gate cannot make the suite's " << check
                  << " check, so this run cannot pass\n";
    if (!flags.dry_run) return eval_exit_code(probe_and_report(flags, suite));
    probing.send_canaries = sends_canaries(suite);
    const Estimate planned = estimate(
        flags.sequential || probing.resume
            ? BaselineCheck(probing.baseline_path, flags.resumed_path, suite, probing.run_path).suite()
            : suite,
        probing);
    print(flags.format == "json" ? estimate_json(planned) : estimate_text(planned));
    return ExitDone;
}

int demo_command(RunFlags& flags) {
    flags.probing.include_fallbacks = true;
    const Analysis analysis = probe_and_report(flags, load_lab(flags.overrides));
    // The lab is meant to fail its gate. It has not done its job only if it could not run.
    const bool ran =
        analysis.state == RunState::Finished &&
        std::ranges::any_of(analysis.evals[0].routes, [](const RouteResult& route) { return route.ok > 0; });
    return ran ? ExitDone : ExitInconclusive;
}

void add_run_flags(const Command& command, RunFlags& flags) {
    command.json(flags.format);
    command.whole("--rollouts", flags.overrides.rollouts, 1, most_rollouts, "Passes over the cases");
    command.text("--out", flags.probing.run_path, "The run file to write (default: in .isoprobe/runs)")
        .takes("RUN");
}

}  // namespace

void add_run_commands(CommandTable& table) {
    auto& flags = table.hold<RunFlags>();
    const Command eval = table.add("eval", "Probe a suite's routes, store the run, report and gate",
                                   [&] { return eval_command(flags); });
    eval.text("SUITE", flags.probing.suite_path, "The suite file (default: isoprobe.yml)");
    eval.text("--dataset", flags.overrides.dataset,
              "Run only the eval with this dataset; a lone eval takes it instead of its own")
        .takes("FILE");
    eval.whole("--limit", flags.overrides.limit, 1, 1 << 30,
               "Take this many cases, chosen by their content and --seed");
    eval.seed("--seed", flags.overrides.seed, "Of --limit and the order of requests; it is not sent");
    eval.flag("--eval-fallbacks", flags.probing.include_fallbacks, "Probe and gate the fallback routes too");
    eval.text("--baseline", flags.probing.baseline_path,
              "Also fail on a regression from this run or baseline file")
        .takes("RUN|FILE");
    eval.text("--key", flags.probing.signing_key,
              "Sign the receipts with this Ed25519 key, not the user's own")
        .takes("KEY.pem");
    add_run_flags(eval, flags);
    eval.text("--resume", flags.resumed_path, "Go on with this run, sending only what is missing or failed")
        .takes("RUN")
        .excludes("--out");
    eval.text("--shard", flags.shard, "Send only this share of the requests, for `isoprobe merge` to join")
        .takes("I/N");
    eval.flag("--sequential", flags.sequential,
              "Stop as soon as a regression from the baseline is shown or ruled out");
    eval.number("--pause", flags.pause, 0, longest_pause_seconds,
                "How long --sequential waits for a burst to pass before it tries again (default: 60)")
        .takes("SECONDS");
    eval.flag("--dry-run", flags.dry_run, "Show the requests, tokens and cost, and send nothing");
    add_probing_flags(eval, flags.probing);
    add_gate_flags(eval, flags.overrides.pass_rate, flags.overrides.agreement, flags.overrides.threshold);
    add_format_flag(eval, flags.format);

    add_run_flags(table.add("demo", "Run the local lab: real servers of one small model that do not agree",
                            [&] { return demo_command(flags); }),
                  flags);
}

}  // namespace isoprobe::cli
