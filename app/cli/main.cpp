#include "app/cli/command_table.h"

int main(int argc, char** argv) {
    using namespace isoprobe::cli;
    CommandTable table;
    add_setup_commands(table);
    add_run_commands(table);
    add_merge_command(table);
    add_redact_command(table);
    add_report_commands(table);
    add_diagnose_command(table);
    add_guard_commands(table);
    add_repro_command(table);
    add_scoring_commands(table);
    add_audit_command(table);
    add_replay_command(table);
    return table.run(argc, argv);
}
