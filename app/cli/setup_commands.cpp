// The commands that come before a first run: init and doctor.
#include <filesystem>
#include <iostream>

#include "app/cli/output.h"
#include "app/cli/probing_flags.h"
#include "app/cli/progress_bar.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/probe/consent.h"
#include "engine/report/document/setup_reports.h"
#include "engine/suite/starter.h"
#include "engine/suite/suite_file.h"

namespace isoprobe::cli {
namespace {

struct SetupFlags {
    std::string suite_path;
    std::string format = "text";
    StarterChoice choice;
    ProbeOptions probing;
};

int init_command(const SetupFlags& flags) {
    const std::string path = flags.suite_path.empty() ? "isoprobe.yml" : flags.suite_path;
    const std::vector<std::string> needs = write_starter(path, flags.choice);
    print("Wrote " + path + ", and questions.csv beside it.\n" + join(needs, "\n") + "\n");
    return ExitDone;
}

int doctor_command(SetupFlags& flags) {
    if (flags.suite_path.empty() && std::filesystem::exists("isoprobe.yml"))
        flags.suite_path = "isoprobe.yml";
    const Suite suite = flags.suite_path.empty() ? Suite() : load_suite(flags.suite_path);
    ProbeOptions& probing = flags.probing;
    probing.suite_folder = std::filesystem::path(flags.suite_path).parent_path();
    probing.include_fallbacks = true;
    settle_hosts(routes_in_use(suite, probing), probing);

    const bool as_text = flags.format == "text";
    const std::vector<MachineFact> facts = check_machine();
    if (as_text)
        print(machine_text(facts) +
              (suite.routes.empty()
                   ? "\nThere is no suite here, so no route was checked. `isoprobe init` writes one.\n"
                   : "\n"));
    const std::atomic<bool>& interrupted = stop_cleanly_on_signals();
    std::vector<RouteCheck> checks;
    bool all_answered = true;
    for (const Route& route : suite.routes) {
        if (ProgressBar bar; !interrupted)
            checks.push_back(
                check_route(suite, route, probing, interrupted, std::bind_front(&ProgressBar::show, &bar)));
        if (interrupted) throw std::runtime_error("interrupted");
        if (as_text) print(route_check_text(checks.back()));
        all_answered = all_answered && checks.back().reply;
    }
    if (!as_text) print(checkup_json(facts, checks));
    return all_answered ? ExitDone : ExitFailed;
}

}  // namespace

void add_setup_commands(CommandTable& table) {
    auto& flags = table.hold<SetupFlags>();
    const Command init = table.add("init", "Write a small suite for a provider or an engine",
                                   [&] { return init_command(flags); });
    init.text("API,--api", flags.choice.api, "One of: " + join(starter_names()) + " (default: local)")
        .takes("NAME");
    init.text("--model", flags.choice.model, "The model, deployment or GGUF file").takes("NAME");
    init.text("--url", flags.choice.url, "Where it is served, if not at the usual address").takes("URL");
    init.text("--project", flags.choice.project, "The Google Cloud project, for Vertex").takes("ID");
    init.list("--regions", flags.choice.regions, "A route for each").takes("A,B").commas();
    init.text("--out", flags.suite_path, "The suite to write (default: isoprobe.yml)").takes("SUITE");

    const Command doctor = table.add("doctor", "Say what works on this machine, and try each route once",
                                     [&] { return doctor_command(flags); });
    doctor.text("SUITE", flags.suite_path, "The suite file (default: isoprobe.yml, if there is one)");
    add_consent_flags(doctor, flags.probing);
    doctor.json(flags.format);
}

}  // namespace isoprobe::cli
