#include <QApplication>
#include <QScreen>

#include "app/command_line.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"
#include "widgets/export.h"
#include "widgets/main_window.h"
#include "widgets/pages/overview_page.h"
#include "widgets/theme.h"

namespace isoprobe::desktop {
namespace {

struct Options {
    std::string path;
    std::string export_path;
    std::string eval;
    std::vector<int> size{1500, 900};
    bool demo = false;
};

int find_eval(const Analysis& analysis, const std::string& name) {
    std::vector<std::string> names;
    for (const EvalResult& result : analysis.evals) {
        names.push_back(analysis.suite->evals[result.eval].name);
        if (name.empty() ? result.gate.verdict == analysis.verdict() : names.back() == name)
            return result.eval;
    }
    throw InputError({analysis.path}, "it has no eval " + in_quotes(name), suggest(name, names));
}

int export_run(const Options& options) {
    require_readable(options.path);
    if (!is_meant_as_run_file(options.path)) {
        throw InputError({options.path}, "--export needs a run file",
                         "Make one with `isoprobe eval SUITE --out RUN`");
    }
    const auto analysis = std::make_shared<const Analysis>(analyse(RunReader(options.path).run()));
    OverviewPage page;
    page.resize(options.size[0], options.size[1]);
    page.show_analysis(analysis, Session::Phase::Done);
    page.select_eval(find_eval(*analysis, options.eval));
    export_png(page, to_qt(options.export_path));
    return ExitDone;
}

int show_window(const Options& options) {
    MainWindow window;
    window.resize(QSize(options.size[0], options.size[1]).boundedTo(window.screen()->availableSize()));
    window.show();
    if (options.demo) window.run_lab();
    if (!options.path.empty()) window.session().open(to_qt(options.path));
    return QApplication::exec();
}

int run(int argc, char** argv) {
    CLI::App app("The isoprobe dashboard.", "isoprobe-gui");
    Options options;
    CLI::Option* path = app.add_option("FILE", options.path, "A suite or a run to open");
    app.add_flag("--demo", options.demo, "Run the local lab")->excludes(path);
    CLI::Option* exporting = app.add_option("--export", options.export_path,
                                            "Write the run's dashboard as a PNG; needs no display")
                                 ->needs(path);
    app.add_option("--eval", options.eval, "The eval to export (default: the first with the worst verdict)")
        ->needs(exporting);
    app.add_option("--size", options.size, "Of the window or the export, such as 1500x900")
        ->delimiter('x')
        ->expected(2)
        ->allow_extra_args(false)
        ->check(CLI::Range(400, 8000))
        ->type_name("WxH");

    return run_program(app, argc, argv, [&] {
        if (*exporting) {
            qputenv("QT_QPA_PLATFORM", "offscreen");
            // Else Qt warns where there is no login session, though it stores nothing there.
            qputenv("QT_LOGGING_RULES", "default.warning=false");
        } else if ((environment("DISPLAY") + environment("WAYLAND_DISPLAY") + environment("QT_QPA_PLATFORM"))
                       .empty()) {
            throw InputError(
                "there is no display. Use `isoprobe-gui RUN --export FILE.png`, or `isoprobe report RUN`.");
        }
        int only_name = 1;
        const QApplication application(only_name, argv);
        theme::apply();
        return *exporting ? export_run(options) : show_window(options);
    });
}

}  // namespace
}  // namespace isoprobe::desktop

int main(int argc, char** argv) {
    return isoprobe::desktop::run(argc, argv);
}
