// The commands that read run files.
#include <algorithm>
#include <filesystem>
#include <iostream>

#include "app/cli/command_table.h"
#include "app/cli/output.h"
#include "app/cli/progress_bar.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/report/document/calibration_report.h"
#include "engine/report/document/changes_report.h"
#include "engine/report/document/comparison_report.h"
#include "engine/report/document/history_report.h"
#include "engine/report/document/output_reports.h"
#include "engine/report/formats/json_report.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"
#include "engine/suite/setting.h"
#include "engine/workflows/calibrate.h"
#include "engine/workflows/evaluate.h"
#include "engine/workflows/judge_meanings.h"

namespace isoprobe::cli {
namespace {

struct ReportFlags {
    std::string suite_path, run_path, baseline_path, function;
    std::string format = "text";
    std::vector<std::string> paths;
    std::optional<std::string> find;
};

void warn_of(const std::vector<std::string>& unreadable) {
    for (const std::string& error : unreadable) std::cerr << "warning: " << printable(error, 600) << '\n';
}

int find_command(const ReportFlags& options, const std::string& text) {
    if (options.format != "text" && options.format != "json")
        throw InputError("--find prints text or JSON. Leave out --format.");
    const Search search = find_output(options.run_path, text);
    warn_of(search.unreadable);
    print(options.format == "json" ? search_json(search) : search_text(search));
    return ExitDone;
}

int report_command(const ReportFlags& options) {
    if (options.find) return find_command(options, *options.find);
    return exit_code(print_report(options.run_path, options.format).verdict());
}

int calibrate_command(const ReportFlags& options) {
    const Run run = [&] {
        ProgressBar bar;
        const ProgressReport report = std::bind_front(&ProgressBar::show, &bar);
        Run read = read_calibration(options.paths, std::atomic(false), report);
        if (options.suite_path.empty()) return read;
        return compared_as_in(options.suite_path, std::move(read), std::atomic(false), report);
    }();
    const Analysis analysis = analyse(run);
    const std::optional<GateChoice> choice = weigh_gates(run, analysis);
    print(options.format == "json" ? calibration_json(analysis, choice)
                                   : calibration_report(analysis, choice));
    std::vector<BudgetEdit> budgets;
    for (const EvalResult& result : analysis.evals) {
        if (result.calibration.has_budget) budgets.push_back(recommended_budget(*analysis.suite, result));
    }
    if (budgets.empty()) return ExitInconclusive;
    if (options.suite_path.empty()) return ExitDone;
    for (const std::string& change : write_contract(options.suite_path, run, budgets))
        std::cerr << change << '\n';
    if (analysis.verdict() == Verdict::Fail)
        std::cerr
            << "warning: this run failed its gate. If that was a regression, the new budget accepts it\n";
    std::cerr << "The budget is now in " << options.suite_path << '\n';
    return ExitDone;
}

int compare_command(const ReportFlags& options) {
    Run before = RunReader(options.baseline_path, RedactedCopy::Accepted).take(),
        after = RunReader(options.run_path, RedactedCopy::Accepted).take();
    if (ProgressBar bar; !before.redacted && !after.redacted)
        judge_for_comparison(before, after, std::atomic(false), std::bind_front(&ProgressBar::show, &bar));
    const Comparison comparison = compare(before, after);
    if (std::ranges::none_of(comparison.evals, [](const EvalComparison& eval) {
            return eval.shared_cases > 0 && !eval.routes.empty();
        })) {
        throw InputError({options.run_path}, "it shares no eval, case or route with " + options.baseline_path,
                         "Compare two runs of one suite");
    }
    print(options.format == "json" ? comparison_json(comparison) : comparison_text(comparison));
    return exit_code(comparison.verdict());
}

/// Throws InputError if there is none.
History read_named_runs(const ReportFlags& options, bool with_entries) {
    std::vector<std::string> paths = options.paths;
    if (paths.empty()) paths = {std::filesystem::exists("isoprobe.yml") ? "isoprobe.yml" : "."};
    std::string function = options.function;
    std::vector<std::string> places;
    for (const std::string& path : paths) {
        const bool is_suite = !std::filesystem::is_directory(path) && !is_meant_as_run_file(path);
        if (is_suite && function.empty())
            function = Setting::parse(read_text_file(path), path).require("function", "NAME").text();
        if (!is_suite) places.push_back(path);
        const std::string runs =
            runs_folder(is_suite ? std::filesystem::path(path).parent_path().string() : path);
        if (std::filesystem::is_directory(runs)) places.push_back(runs);
    }
    History history = with_entries ? read_history(places, function) : read_changes(places, function);
    warn_of(history.unreadable);
    if (!with_entries && history.over_time.routes.empty() && !history.over_time.notes.empty())
        throw InputError("no reply could be read. " + history.over_time.notes[0]);
    if (with_entries ? history.entries.empty() : history.over_time.routes.empty()) {
        throw InputError({paths[0]},
                         "there is no run" + (function.empty() ? "" : " of " + in_quotes(function)) + " here",
                         "Name a suite, a folder of runs, or run files");
    }
    return history;
}

int history_command(const ReportFlags& options) {
    const History history = read_named_runs(options, true);
    print(options.format == "json" ? history_json(history) : history_text(history));
    return ExitDone;
}

int changes_command(const ReportFlags& options) {
    const ChangesOverTime found = read_named_runs(options, false).over_time;
    print(options.format == "json" ? changes_over_time_json(found) : changes_over_time_text(found));
    return ExitDone;
}

}  // namespace

void add_report_commands(CommandTable& table) {
    auto& flags = table.hold<ReportFlags>();
    const auto add = [&](const char* name, const char* help, int (*action)(const ReportFlags&)) {
        const Command command = table.add(name, help, [&flags, action] { return action(flags); });
        command.json(flags.format);
        return command;
    };
    const Command report = add("report", "Analyse a stored run", report_command);
    report.text("RUN", flags.run_path, "A .isoprobe file").required();
    add_format_flag(report, flags.format);
    report.text("--find", flags.find, "Tell which routes gave this output; RUN may be a folder of runs")
        .takes("TEXT");

    const Command calibrate =
        add("calibrate", "Recommend a budget, and say what it would catch", calibrate_command);
    calibrate.list("RUN", flags.paths, "A .isoprobe file, or several of one suite from different times")
        .required();
    calibrate
        .text("--write", flags.suite_path,
              "Put the budget in this suite, keeping its comments, and write its baseline file")
        .takes("SUITE");

    const Command comparing = add(
        "compare", "Tell whether a change is beyond the noise, and what changed with it", compare_command);
    comparing.text("OLD", flags.baseline_path, "The earlier run").required();
    comparing.text("NEW", flags.run_path, "The later run").required();

    for (const Command& command :
         {add("history", "List a function's runs, and mark the first that breached", history_command),
          add("changes", "Find when each route's behaviour changed, in a log or in many runs",
              changes_command)}) {
        command.list("PATH", flags.paths, "A suite, folders of runs, or run files (default: here)");
        command.text("--function", flags.function, "Only this function's runs").takes("NAME");
    }
}

}  // namespace isoprobe::cli
