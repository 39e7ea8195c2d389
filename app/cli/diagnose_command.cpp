#include "app/cli/command_table.h"

namespace isoprobe::cli {

void add_diagnose_commands(CommandTable& /*table*/) {}

}  // namespace isoprobe::cli
