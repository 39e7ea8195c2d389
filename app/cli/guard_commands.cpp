// The commands that sign, check and act on receipts.
#include <iostream>

#include "app/cli/output.h"
#include "app/cli/probing_flags.h"
#include "app/cli/progress_bar.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/guard/suite_guard.h"
#include "engine/probe/consent.h"
#include "engine/receipts/receipt_sources.h"
#include "engine/receipts/run_evidence.h"
#include "engine/receipts/sign_run.h"
#include "engine/report/document/changes_report.h"
#include "engine/report/document/receipt_reports.h"
#include "engine/suite/suite_file.h"
#include "engine/watch/light_watch.h"
#include "engine/watch/watch.h"

namespace isoprobe::cli {
namespace {

struct GuardFlags {
    std::string suite_path = "isoprobe.yml";
    std::string format = "text";
    std::string path, out, key;
    Names paths, trust, routes;
    bool sign = false, dry_run = false;
    bool integrity_only = false;
    std::optional<double> at;
    std::optional<std::string> reason, every;
    std::optional<int> keep, port;
    WatchOptions watching;
};

int receipts_command(const GuardFlags& flags) {
    if (flags.sign && RunEvidence(flags.path).envelopes().empty())
        sign_run(flags.path, {.signed_later = true}, find_signing_key(flags.key));
    const Names files = export_receipts(flags.path, flags.out);
    print(flags.format == "json" ? files_json(files) : join(files, "\n") + "\n");
    return ExitDone;
}

int verify_command(const GuardFlags& flags) {
    const Verification found =
        verify(flags.paths.empty() ? Names{"."} : flags.paths, find_trust(flags.trust));
    print(flags.format == "json" ? verification_json(found) : verification_text(found));
    return (flags.integrity_only ? found.intact() : found.trusted()) ? ExitDone : ExitFailed;
}

int guard_command(const GuardFlags& flags) {
    SuiteGuard guard(flags.suite_path, find_trust(flags.trust, flags.key));
    const double now = flags.at.value_or(now_epoch());
    if (flags.reason && !guard.accept(*flags.reason, find_signing_key(flags.key), now, flags.routes))
        std::cerr << "warning: nothing was accepted, since no divergence is what halts these routes\n";
    const GuardAnswer answer = guard.ask(flags.at.value_or(now_epoch()), flags.routes);
    print(flags.format == "json" ? guard_json(answer) : guard_text(answer));
    return answer.proceeds() ? ExitDone : ExitFailed;
}

double interval_seconds(const std::string& text) {
    const std::size_t unit = text.empty() ? std::string::npos : std::string_view("smhd").find(text.back());
    const bool has_unit = unit != std::string::npos;
    const double seconds = parse_number(text.substr(0, text.size() - int{has_unit})).value_or(0) *
                           (has_unit ? std::array{1, 60, 3600, 86400}.at(unit) : 1);
    if (seconds < 0.1 || seconds > 366 * 86400)
        throw InputError("--every cannot be " + in_quotes(text) +
                         ". Use a duration such as 90s, 30m, 1h or 1d.");
    return seconds;
}

std::string round_line(const GuardAnswer& answer) {
    std::string line =
        format_time(now_microseconds(), "%FT%TZ ") + name_of(answer.verdict) + " " + answer.directive;
    for (const Drift& drift : answer.test ? answer.test->record.drift : std::vector<Drift>())
        line += " Drift: " + drift_sentence(drift) + ".";
    if (const std::string budget = budget_sentence(answer); !budget.empty()) line += " " + budget;
    return printable(line, line.size()) + "\n";
}

std::string light_round_lines(const LightRound& round) {
    const std::string now = format_time(now_microseconds(), "%FT%TZ ");
    if (round.alarms.empty())
        return now + (round.faults.empty() ? "No new change" : "Not every route replied") + " in " +
               counted(round.requests, "light request") + ".\n";
    std::string lines;
    for (const DatedChange& change : round.alarms)
        lines += now + "ALARM " + dated_change_sentence(change) + " " + change.evidence + "\n";
    return lines;
}

WatchOptions watch_options(const GuardFlags& flags) {
    WatchOptions options = flags.watching;
    options.probing.suite_path = flags.suite_path;
    options.probing.signing_key = flags.key;
    options.trust_files = flags.trust;
    options.routes = flags.routes;
    options.keep = flags.keep.value_or(options.keep);
    options.port = flags.port.value_or(options.port);
    if (flags.every) options.every_seconds = interval_seconds(*flags.every);
    if (options.webhook.empty()) options.webhook = environment("ISOPROBE_WEBHOOK");
    options.probing.include_fallbacks = true;
    return options;
}

int exit_code_of(const LightRound& round) {
    if (!round.alarms.empty()) return ExitFailed;
    return round.faults.empty() ? ExitDone : ExitInconclusive;
}

int watch_command(const GuardFlags& flags) {
    WatchOptions options = watch_options(flags);
    const Suite suite = load_suite(flags.suite_path);
    if (flags.dry_run && !options.light)
        throw InputError("--dry-run is for --light. For a full test, use `isoprobe eval --dry-run`.");
    if (flags.dry_run) {
        print(paragraph(light_watch_cost(options), 0));
        return ExitDone;
    }
    if (options.light) std::cerr << paragraph(light_watch_cost(options), 0);
    settle_hosts(routes_in_use(suite, options.probing), options.probing);
    std::optional<ProgressBar> bar;
    if (options.once) bar.emplace();
    const auto show_progress = [&](const Progress& progress) {
        if (bar) bar->show(progress);
    };
    const auto log = [&](const std::string& line) {
        if (options.once) bar.reset();
        std::cerr << printable(line, 1000) + "\n";
    };
    const auto show_round = [&](const GuardAnswer& answer) {
        const auto render = options.once ? guard_text : round_line;
        print(flags.format == "json" ? guard_json(answer) : render(answer));
    };
    LightRound light;
    const auto show_light_round = [&](const LightRound& round) {
        light = round;
        for (const Names& lines : {round.faults, round.doubts}) {
            for (const std::string& line : lines) log("warning: " + line);
        }
        print(flags.format == "json"
                  ? changes_over_time_json({.changes = round.alarms, .notes = round.faults})
                  : light_round_lines(round));
    };
    const GuardAnswer last =
        watch(options, stop_cleanly_on_signals(), {show_progress, log, show_round, show_light_round});
    if (!options.once) return ExitDone;
    if (options.light) return exit_code_of(light);
    return last.proceeds() ? exit_code(verdict_of(last.budget)) : ExitFailed;
}

void add_trust_flag(const Command& command, GuardFlags& flags) {
    command.list("--trust", flags.trust, "Trust this key, and only those so named; may be repeated")
        .takes("KEY.pem");
}

void add_key_flag(const Command& command, GuardFlags& flags) {
    command.text("--key", flags.key, "Sign with this Ed25519 key, not your own").takes("KEY.pem");
}

void add_question_flags(const Command& command, GuardFlags& flags) {
    command.text("SUITE", flags.suite_path, "The suite (default: isoprobe.yml)");
    command.list("--routes", flags.routes, "Judge only these routes; one is a pin").takes("A,B").commas();
    add_trust_flag(command, flags);
    add_key_flag(command, flags);
}

void add_watch_flags(const Command& command, GuardFlags& flags) {
    WatchOptions& options = flags.watching;
    add_question_flags(command, flags);
    command.flag("--once", options.once, "Test once, and exit by the guard and the budget; for cron");
    command.flag("--light", options.light,
                 "Send only a few one-token requests a round, and test in full on an alarm");
    command.flag("--dry-run", flags.dry_run,
                 "With --light: show what a year of rounds costs, and send nothing");
    command.text("--every", flags.every, "From one round's start to the next (default: 1h, or max_age / 3)")
        .takes("DURATION")
        .excludes("--once");
    command.text("--host", options.host, "Serve /guard and /metrics here (default: 127.0.0.1)")
        .excludes("--once");
    command.whole("--port", flags.port, 0, 65535, "Their port (default: 9477; 0 takes a free one)")
        .excludes("--once");
    command.text("--webhook", options.webhook, "POST here when a verdict changes (or set ISOPROBE_WEBHOOK)")
        .takes("URL");
    command.whole("--keep", flags.keep, 1, 1'000'000, "Keep this many rounds' run files (default: 168)");
    add_probing_flags(command, options.probing);
}

}  // namespace

void add_guard_commands(CommandTable& table) {
    auto& flags = table.hold<GuardFlags>();
    const auto add = [&flags, &table](const char* name, const char* help, int (*action)(const GuardFlags&)) {
        const Command added = table.add(name, help, std::bind_front(action, std::cref(flags)));
        added.json(flags.format);
        return added;
    };
    const Command guard = add("guard", "Tell whether a caller may rely on determinism now", guard_command);
    add_question_flags(guard, flags);
    guard.number("--at", flags.at, 0, 1e11, "Judge as at this Unix time").takes("EPOCH");
    guard
        .text("--accept-divergence", flags.reason,
              "Sign for the divergence, until it changes or the test goes stale")
        .takes("REASON");

    add_watch_flags(add("watch", "Test periodically, and serve the guard's verdict", watch_command), flags);

    const Command receipts =
        add("receipts", "Write out the signed receipts of a run or a ledger", receipts_command);
    receipts.text("RUN", flags.path, "A .isoprobe file, or a suite for its whole ledger").required();
    receipts.text("--out", flags.out, "The folder to write to").takes("DIR").required();
    receipts.flag("--sign", flags.sign, "First sign a run that has no receipts, such as an import");
    add_key_flag(receipts, flags);

    const Command verifying =
        add("verify", "Check receipts, their signer, their chain, and a run against them", verify_command);
    verifying.list("PATH", flags.paths,
                   "A run, a receipt, a folder of them, or a suite for its ledger (default: here)");
    add_trust_flag(verifying, flags);
    verifying.flag("--integrity-only", flags.integrity_only, "Pass intact receipts whoever signed them")
        .excludes("--trust");
}

}  // namespace isoprobe::cli
