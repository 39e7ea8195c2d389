#include <filesystem>
#include <iostream>

#include "app/cli/output.h"
#include "app/cli/probing_flags.h"
#include "app/cli/progress_bar.h"
#include "engine/base/json.h"
#include "engine/probe/consent.h"
#include "engine/report/document/audit_report.h"
#include "engine/store/run_paths.h"
#include "engine/store/run_reader.h"
#include "engine/suite/suite_file.h"
#include "engine/workflows/audit.h"
#include "engine/workflows/audit_suite.h"
#include "engine/workflows/evaluate.h"
#include "engine/workflows/signed_probe.h"

namespace isoprobe::cli {
namespace {

struct AuditFlags {
    std::string suite_path = "isoprobe.yml";
    std::string run_path;
    std::string format = "text";
    std::optional<int> tokens;
    AuditOptions options;
    ProbeOptions probing;
};

Audit audit_stored_run(const Suite& suite, const AuditFlags& flags, const ProgressReport& report) {
    return audit_run(suite, RunReader(flags.run_path).take(), flags.options, flags.probing,
                     stop_cleanly_on_signals(), report);
}

/// The audit is stored before the run is signed, so that every receipt holds its verdict.
Audit ask_and_audit(const Suite& suite, AuditFlags& flags, const ProgressReport& shown) {
    ProbeOptions& probing = flags.probing;
    const Suite asked = audit_suite(suite, flags.options.reference, flags.options.tokens, probing.seed);
    require_auditable(suite, asked, flags.options);
    if (probing.run_path.empty())
        probing.run_path = new_diagnosis_path(probing.suite_folder.value_or(""), asked);
    require_unused(probing.run_path);
    flags.run_path = probing.run_path;
    Audit audit;
    const auto send = [&](const ProbeOptions& options, const ProgressReport& report) {
        if (!probe(asked, options, stop_cleanly_on_signals(), report)) return false;
        mark_as_audit(flags.run_path);
        audit = audit_stored_run(suite, flags, report);
        store_audit(flags.run_path, audit);
        return true;
    };
    if (!send_and_sign(asked, probing, shown, send))
        throw std::runtime_error("interrupted before any request was sent");
    return audit;
}

Audit audit_with_progress(AuditFlags& flags) {
    const Suite suite = load_suite(flags.suite_path);
    flags.options.tokens = flags.tokens.value_or(flags.options.tokens);
    flags.probing.suite_folder = std::filesystem::path(flags.suite_path).parent_path();
    flags.probing.include_fallbacks = true;
    settle_hosts(routes_in_use(suite, flags.probing), flags.probing);
    ProgressBar bar;
    const ProgressReport shown = std::bind_front(&ProgressBar::show, &bar);
    if (flags.run_path.empty()) return ask_and_audit(suite, flags, shown);
    return audit_and_sign(flags.run_path, flags.probing.signing_key,
                          [&] { return audit_stored_run(suite, flags, shown); });
}

}  // namespace

void add_audit_command(CommandTable& table) {
    auto& flags = table.hold<AuditFlags>();
    const Command command =
        table.add("audit", "Check that routes serve the model of a trusted reference", [&flags] {
            const Audit audit = audit_with_progress(flags);
            std::cerr << "The run is in " << flags.run_path << '\n';
            const OrderedJson json{{"schema", 1}, {"run", flags.run_path}, {"audit", audit_json(audit)}};
            print(flags.format == "json" ? dump(json) + "\n" : audit_text(audit));
            return exit_code(verdict_of(audit));
        });
    command.text("SUITE", flags.suite_path, "The suite file (default: isoprobe.yml)");
    command
        .text("--reference", flags.options.reference,
              "The route that is trusted: a local one, vLLM or SGLang")
        .takes("ROUTE")
        .required();
    command
        .text("--honest", flags.options.honest,
              "A route that shows honest noise (default: the reference's standard kernels)")
        .takes("ROUTE");
    command.list("--rival", flags.options.rivals, "Another model that a route might be serving")
        .takes("ID|DIR|ROUTE");
    command.text("--from", flags.run_path, "Read the replies of this run, and ask the routes nothing")
        .takes("RUN");
    command
        .text("--out", flags.probing.run_path, "The run file to write (default: in .isoprobe/runs/diagnoses)")
        .takes("RUN")
        .excludes("--from");
    command.whole("--tokens", flags.tokens, 100, 27'000,
                  "About so many tokens are read of each route (default: 3000)");
    command.seed("--seed", flags.probing.seed, "Of the questions that are asked");
    command.json(flags.format);
    add_probing_flags(command, flags.probing);
}

}  // namespace isoprobe::cli
