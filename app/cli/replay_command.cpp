#include "app/cli/output.h"
#include "app/cli/probing_flags.h"
#include "app/cli/progress_bar.h"
#include "engine/report/document/replay_report.h"

namespace isoprobe::cli {
namespace {

struct ReplayFlags {
    std::string run_path;
    std::string format = "text";
    ReplayOptions options;
};

RunReplay replay_with_progress(const ReplayFlags& flags) {
    ProgressBar bar;
    return replay_run(flags.run_path, flags.options, stop_cleanly_on_signals(),
                      std::bind_front(&ProgressBar::show, &bar));
}

}  // namespace

void add_replay_command(CommandTable& table) {
    auto& flags = table.hold<ReplayFlags>();
    const Command command =
        table.add("replay", "Recompute a local route's replies bit for bit, on this CPU", [&flags] {
            const RunReplay replay = replay_with_progress(flags);
            print(flags.format == "json" ? replay_json(replay) : replay_text(replay));
            return exit_code(replay.verdict());
        });
    command.text("RUN", flags.run_path, "A .isoprobe file").required();
    command.list("--routes", flags.options.routes, "Only these routes").takes("A,B").commas();
    command.text("--model", flags.options.model, "Where the weights are on this machine").takes("ID|DIR");
    command.json(flags.format);
}

}  // namespace isoprobe::cli
