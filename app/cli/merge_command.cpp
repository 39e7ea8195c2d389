#include <iostream>

#include "app/cli/output.h"
#include "engine/store/run_tables.h"
#include "engine/workflows/signed_merge.h"

namespace isoprobe::cli {
namespace {

struct MergeFlags {
    std::vector<std::string> paths;
    std::string run_path, baseline_path;
    std::string format = "text";
    MergeSigning signing;
};

int merge_command(const MergeFlags& flags) {
    require_unused(flags.run_path);
    merge_and_sign(plan_merge(flags.paths), flags.run_path, flags.baseline_path, flags.signing);
    std::cerr << "The run is in " << flags.run_path << '\n';
    return exit_code(print_report(flags.run_path, flags.format).verdict());
}

}  // namespace

void add_merge_command(CommandTable& table) {
    auto& flags = table.hold<MergeFlags>();
    const Command command = table.add("merge", "Join a run's shards, or a calibration's sessions, and gate",
                                      [&flags] { return merge_command(flags); });
    command.list("RUN", flags.paths, "Every shard, or every session, in any order").required();
    command.text("--out", flags.run_path, "The run file to write").takes("RUN").required();
    command
        .text("--baseline", flags.baseline_path, "Also fail on a regression from this run or baseline file")
        .takes("RUN|FILE");
    command
        .text("--suite", flags.signing.suite_path,
              "The shards' suite, whose guard is told (default: isoprobe.yml, if it is theirs)")
        .takes("SUITE");
    command.list("--trust", flags.signing.trust_files, "Take only parts signed by this key; may be repeated")
        .takes("KEY.pem");
    command.text("--key", flags.signing.signing_key, "Sign with this Ed25519 key, not your own")
        .takes("KEY.pem");
    command.json(flags.format);
    add_format_flag(command, flags.format);
}

}  // namespace isoprobe::cli
