// The commands that read run files.
#include <algorithm>
#include <filesystem>
#include <iostream>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/probe/probe.h"
#include "engine/report/calibration_report.h"
#include "engine/report/comparison_report.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"
#include "engine/suite/setting.h"

namespace isoprobe::cli {

int report_command(const Options& options) {
    return exit_code(print_report(options.run_path, options.format).verdict());
}

int calibrate_command(const Options& options) {
    const Analysis analysis =
        print_report(options.run_path, options.format == "json" ? "json" : "calibration");
    if (std::ranges::none_of(analysis.suite->evals, &Eval::is_scored)) {
        throw InputError({options.run_path},
                         "no eval has right answers, so there is no pass rate to calibrate",
                         "Add `expected: COLUMN`, and use `isoprobe score RUN SUITE`");
    }
    std::vector<BudgetEdit> budgets;
    for (const EvalResult& result : analysis.evals) {
        if (result.calibration.gate) budgets.push_back(recommended_budget(*analysis.suite, result));
    }
    if (budgets.empty()) return ExitInconclusive;
    if (options.suite_path.empty()) return ExitDone;
    write_budgets(options.suite_path, *analysis.suite, budgets);
    std::cerr << "The budget is now in " << options.suite_path << '\n';
    return ExitDone;
}

int compare_command(const Options& options) {
    const Comparison comparison =
        compare(RunReader(options.baseline_path).run(), RunReader(options.run_path).run());
    if (std::ranges::none_of(comparison.evals, [](const EvalComparison& eval) {
            return eval.shared_cases > 0 && !eval.routes.empty();
        })) {
        throw InputError({options.run_path}, "it shares no eval, case or route with " + options.baseline_path,
                         "Compare two runs of one suite");
    }
    print(options.format == "json" ? comparison_json(comparison) : comparison_text(comparison));
    return exit_code(comparison.verdict());
}

int history_command(const Options& options) {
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
    const History history = read_history(places, function);
    for (const std::string& error : history.unreadable)
        std::cerr << "warning: " << printable(error, 600) << '\n';
    if (history.entries.empty()) {
        throw InputError({paths[0]},
                         "there is no run" + (function.empty() ? "" : " of " + in_quotes(function)) + " here",
                         "Name a suite, a folder of runs, or run files");
    }
    print(options.format == "json" ? history_json(history) : history_text(history));
    return ExitDone;
}

}  // namespace isoprobe::cli
