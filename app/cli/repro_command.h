#pragma once

#include "app/cli/command_table.h"

namespace isoprobe::cli {

void add_repro_command(CommandTable& table);

}  // namespace isoprobe::cli
