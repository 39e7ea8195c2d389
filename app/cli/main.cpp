#include "app/cli/commands.h"
#include "app/command_line.h"
#include "engine/base/text.h"

namespace isoprobe::cli {
namespace {

// CLI::Range would let "nan" through.
const CLI::Validator is_share(
    [](const std::string& text) {
        const auto share = parse_number(text);
        return share && *share >= 0 && *share <= 1 ? "" : text + " is not a number from 0 to 1";
    },
    "0..1");

void add_run_options(CLI::App& command, Options& options) {
    command.add_option("--rollouts", options.overrides.rollouts, "Passes over the cases")
        ->check(CLI::Range(1, most_rollouts));
    command.add_option("--out", options.run_path, "The run file to write (default: in .isoprobe/runs)")
        ->type_name("RUN");
}

CLI::App* add_eval(CLI::App& app, Options& options) {
    CLI::App* command = app.add_subcommand("eval", "Probe a suite's routes, store the run, report and gate");
    command->add_option("SUITE", options.suite_path, "The suite file")->capture_default_str();
    command
        ->add_option("--dataset", options.overrides.dataset,
                     "Run only the eval with this dataset; a lone eval takes it instead of its own")
        ->type_name("FILE");
    // Read from the text: CLI11 goes through long double, and can land one ULP off at a tie.
    const auto add_share = [&](const char* flag, std::optional<double>& target, const char* help) {
        command
            ->add_option_function<std::string>(
                flag, [&target](const std::string& text) { target = parse_number(text); }, help)
            ->check(is_share)
            ->type_name("SHARE");
    };
    add_share("--pass-rate", options.overrides.pass_rate, "The gate for every route");
    add_share("--threshold", options.overrides.threshold, "The score at which a reply passes");
    command->add_flag("--eval-fallbacks", options.eval_fallbacks, "Probe and gate the fallback routes too");
    add_run_options(*command, options);
    return command;
}

CLI::App* add_report(CLI::App& app, Options& options) {
    CLI::App* command = app.add_subcommand("report", "Analyse a stored run");
    command->add_option("RUN", options.run_path, "A .isoprobe file")->required();
    command
        ->add_option_function<std::string>(
            "--format", [&](const std::string& format) { options.json = format == "json"; },
            "How to print it")
        ->check(CLI::IsMember({"text", "json"}));
    return command;
}

int run(int argc, char** argv) {
    CLI::App app("Measures how much an LLM's replies vary between repeats and routes, and why.", "isoprobe");
    app.footer("Exit codes: 0 done or passed, 1 gate failed, 2 bad usage or input, 3 inconclusive.");
    app.require_subcommand(0, 1);
    Options options;
    CLI::App* eval = add_eval(app, options);
    CLI::App* report = add_report(app, options);
    CLI::App* demo = app.add_subcommand(
        "demo", "Run the local lab: five real servers of one small model that do not agree");
    add_run_options(*demo, options);
    for (CLI::App* command : {eval, report, demo})
        command->add_flag("--json", options.json, "Print one JSON object for each eval");

    return run_program(app, argc, argv, [&]() -> int {
        if (*eval) return eval_command(options);
        if (*report) return report_command(options);
        if (*demo) return demo_command(options);
        std::cerr << app.help();
        return ExitBadInput;
    });
}

}  // namespace
}  // namespace isoprobe::cli

int main(int argc, char** argv) {
    return isoprobe::cli::run(argc, argv);
}
