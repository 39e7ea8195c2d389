#include <iostream>

#include "app/cli/command_table.h"
#include "engine/base/error.h"
#include "engine/workflows/redacted_copy.h"

namespace isoprobe::cli {

void add_redact_command(CommandTable& table) {
    struct Paths {
        std::string run, copy;
    };
    auto& paths = table.hold<Paths>();
    const Command command = table.add("redact", "Copy a run without its prompts and replies", [&paths] {
        const std::string caveat = write_redacted_copy(paths.run, paths.copy);
        std::cerr << "The copy is in " << paths.copy << ". " << caveat << '\n';
        return ExitDone;
    });
    command.text("RUN", paths.run, "A .isoprobe file").required();
    command.text("--out", paths.copy, "The copy to write").takes("RUN").required();
}

}  // namespace isoprobe::cli
