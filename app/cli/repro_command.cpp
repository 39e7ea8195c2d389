#include "app/cli/command_table.h"
#include "app/cli/output.h"
#include "app/cli/probing_flags.h"
#include "app/cli/progress_bar.h"
#include "engine/base/error.h"
#include "engine/probe/consent.h"
#include "engine/report/document/output_reports.h"
#include "engine/store/run_reader.h"

namespace isoprobe::cli {
namespace {

struct ReproFlags {
    std::string run_path;
    std::string format = "text";
    ReproChoice choice;
    bool send = false;
    ProbeOptions probing;
};

int repro_command(ReproFlags& flags) {
    const Analysis analysis = analyse(RunReader(flags.run_path).run(), Depth::Live);
    const Suite& suite = *analysis.suite;
    int code = ExitDone;
    for (CaseRepro& repro : find_requests(analysis, flags.choice)) {
        if (flags.send) {
            const Suite alone = suite_to_resend(suite, repro);
            settle_hosts(routes_in_use(alone, flags.probing), flags.probing);
            ProgressBar bar;
            resend(analysis, repro, flags.probing, stop_cleanly_on_signals(), [&](const Progress& progress) {
                if (!progress.started) bar.show(progress);
            });
        }
        print(flags.format == "json" ? repro_json(suite, repro) : repro_text(suite, repro));
        for (const RouteRepro& route : repro.routes) {
            if (route.resent && !route.resent->failure.empty()) code = ExitInconclusive;
        }
    }
    return code;
}

}  // namespace

void add_repro_command(CommandTable& table) {
    auto& flags = table.hold<ReproFlags>();
    const Command repro =
        table.add("repro", "Print one case's exact request as a curl command for each route",
                  [&flags] { return repro_command(flags); });
    repro.json(flags.format);
    repro.text("RUN", flags.run_path, "A .isoprobe file").required();
    repro.text("CASE", flags.choice.case_name, "Its id, or else its number from 1").required();
    repro.text("--eval", flags.choice.eval, "Only in this eval").takes("NAME");
    repro.list("--routes", flags.choice.routes, "Only for these routes").takes("A,B").commas();
    repro.flag("--send", flags.send, "Also send it, and tell which recorded variant came back");
    add_consent_flags(repro, flags.probing);
}

}  // namespace isoprobe::cli
