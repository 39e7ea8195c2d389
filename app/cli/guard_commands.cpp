#include "app/cli/command_table.h"

namespace isoprobe::cli {

void add_guard_commands(CommandTable& /*table*/) {}

}  // namespace isoprobe::cli
