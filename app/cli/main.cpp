#include "app/cli/commands.h"
#include "app/command_line.h"
#include "engine/base/text.h"

namespace isoprobe::cli {
namespace {

/// Declares the commands; each `add_` method gives one its flags.
class CommandLine {
public:
    CommandLine()
        : app_("Measures how much an LLM's replies vary between repeats and routes, and why.", "isoprobe") {
        app_.footer(
            "Exit codes: 0 done or passed, 1 gate failed or regression, 2 bad usage or input, 3 "
            "inconclusive.");
        app_.require_subcommand(0, 1);
        add_eval(command("eval", "Probe a suite's routes, store the run, report and gate", eval_command));
        add_report(command("report", "Analyse a stored run", report_command));
        add_calibrate(
            command("calibrate", "Recommend a budget, and say what it would catch", calibrate_command));
        add_compare(command("compare", "Tell whether a change is beyond the noise, and what changed with it",
                            compare_command));
        add_history(
            command("history", "List a function's runs, and mark the first that breached", history_command));
        add_import(command("import", "Analyse replies that were recorded elsewhere", import_command));
        add_score(command("score", "Score a stored run again, with no request to its routes", score_command));
        add_probing(command("demo",
                            "Run the local lab: five real servers of one small model that do not agree",
                            demo_command));
    }

    int run(int argc, char** argv) {
        return run_program(app_, argc, argv, [&]() -> int {
            if (action_ != nullptr) return action_(options_);
            std::cerr << app_.help();
            return ExitBadInput;
        });
    }

private:
    using Action = int (*)(const Options&);

    CLI::App& command(const char* name, const char* help, Action action) {
        CLI::App* added = app_.add_subcommand(name, help)->callback([this, action] { action_ = action; });
        added->add_flag_callback(
            "--json", [this] { options_.format = "json"; }, "Print JSON, an object a line");
        return *added;
    }

    void add_run(CLI::App& app) { app.add_option("RUN", options_.run_path, "A .isoprobe file")->required(); }

    void add_format(CLI::App& app) {
        app.add_option("--format,--report", options_.format,
                       "How to print it; variance gives the recommended gate")
            ->check(CLI::IsMember({"text", "json", "csv", "markdown", "junit", "variance"}))
            ->excludes("--json");
    }

    // Read from the text: CLI11 lets "nan" through, and its long double can land one ULP off at a tie.
    static void add_share(CLI::App& app, const char* flag, std::optional<double>& target, const char* help) {
        const auto read = [&target, flag](const std::string& text) {
            target = parse_number(text);
            if (!target || *target < 0 || *target > 1)
                throw CLI::ValidationError(flag, text + " is not a number from 0 to 1");
        };
        app.add_option_function<std::string>(flag, read, help)->type_name("0..1");
    }

    void add_gate(CLI::App& app) {
        add_share(app, "--pass-rate", options_.overrides.pass_rate, "The gate for every route");
        add_share(app, "--threshold", options_.overrides.threshold, "The score at which a reply passes");
        add_format(app);
    }

    void add_scoring(CLI::App& app) {
        app.add_option("--scorer", options_.scoring.scorer, "Such as equals, icontains or number")
            ->type_name("TYPE");
        app.add_option("--extract", options_.scoring.extract,
                       "A regular expression or JSON Pointer that finds the answer")
            ->type_name("RULE");
        app.add_option("--level", options_.scoring.level, "What \"the same\" means")
            ->check(CLI::IsMember({"bytes", "json", "answer"}));
        add_gate(app);
    }

    void add_probing(CLI::App& app) {
        app.add_option("--rollouts", options_.overrides.rollouts, "Passes over the cases")
            ->check(CLI::Range(1, most_rollouts));
        app.add_option("--out", options_.run_path, "The run file to write (default: in .isoprobe/runs)")
            ->type_name("RUN");
    }

    void add_launch(CLI::App& app) {
        app.add_flag("--allow-launch", options_.allow_launch, "Let the suite run its scorer's command");
    }

    void add_eval(CLI::App& app) {
        app.add_option("SUITE", options_.suite_path, "The suite file (default: isoprobe.yml)");
        app.add_option("--dataset", options_.overrides.dataset,
                       "Run only the eval with this dataset; a lone eval takes it instead of its own")
            ->type_name("FILE");
        app.add_option("--limit", options_.overrides.limit, "Take this many cases, drawn by --seed")
            ->check(CLI::Range(1, 1 << 30));
        app.add_option("--seed", options_.overrides.seed,
                       "Of --limit and the order of requests; it is not sent")
            ->capture_default_str();
        app.add_flag("--eval-fallbacks", options_.eval_fallbacks, "Probe and gate the fallback routes too");
        app.add_option("--baseline", options_.baseline_path, "Also fail on a regression from this run")
            ->type_name("RUN");
        add_probing(app);
        add_launch(app);
        add_gate(app);
    }

    void add_report(CLI::App& app) {
        add_run(app);
        add_format(app);
    }

    void add_calibrate(CLI::App& app) {
        add_run(app);
        app.add_option("--write", options_.suite_path, "Put the budget in this suite, keeping its comments")
            ->type_name("SUITE");
    }

    void add_compare(CLI::App& app) {
        app.add_option("OLD", options_.baseline_path, "The earlier run")->required();
        app.add_option("NEW", options_.run_path, "The later run")->required();
    }

    void add_history(CLI::App& app) {
        app.add_option("PATH", options_.paths, "A suite, folders of runs, or run files (default: here)");
        app.add_option("--function", options_.function, "Only this function's runs")->type_name("NAME");
    }

    void add_import(CLI::App& app) {
        app.add_option("FILE", options_.paths,
                       "CSV, JSON or JSON Lines, also compressed, or promptfoo's results")
            ->required();
        app.add_option("--out", options_.run_path, "The run file to write")->type_name("RUN")->required();
        app.add_option("--map", options_.map,
                       "Columns for case, rollout, route, output, expected, score, model, time and more")
            ->type_name("FIELD=COLUMN,...")
            ->delimiter(',')
            ->allow_extra_args(false);
        app.add_option("--where", options_.where, "Keep only such records; may be repeated")
            ->type_name("COLUMN=VALUE")
            ->allow_extra_args(false);
        app.add_option("--function", options_.function,
                       "The name to file it under (default: the first file's)")
            ->type_name("NAME");
        app.add_option("--extract-expected", options_.scoring.extract_expected,
                       "As --extract, for the expected value")
            ->type_name("RULE");
        add_scoring(app);
    }

    void add_score(CLI::App& app) {
        add_run(app);
        app.add_option("SUITE", options_.suite_path,
                       "Take the scorers, expected values and gates from this suite");
        add_launch(app);
        add_scoring(app);
    }

    CLI::App app_;
    Options options_;
    Action action_ = nullptr;
};

}  // namespace
}  // namespace isoprobe::cli

int main(int argc, char** argv) {
    return isoprobe::cli::CommandLine().run(argc, argv);
}
