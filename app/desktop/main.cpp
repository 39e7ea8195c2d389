#include <QApplication>
#include <QIcon>
#include <QScreen>

#include "app/command_line.h"
#include "engine/base/files.h"
#include "engine/workflows/redacted_copy.h"
#include "widgets/headless_export.h"
#include "widgets/main_window.h"
#include "widgets/models/theme.h"
#include "widgets/state/memory.h"

namespace isoprobe::desktop {
namespace {

struct Options {
    ExportRequest request;
    std::vector<int> size{1500, 900};
    std::string theme;
    bool demo = false;
    bool sample = false;
    bool has_size = false;
};

int show_window(const Options& options) {
    QApplication::setDesktopFileName("isoprobe");
    QApplication::setWindowIcon(
        QIcon(to_qt(beside_program("../share/icons/hicolor/scalable/apps/isoprobe.svg"))));
    const ExportRequest& asked = options.request;
    MainWindow window;
    if (options.has_size || !recall("layout/window").isValid())
        window.resize(asked.size.boundedTo(window.screen()->availableSize()));
    window.show();
    window.session().set_texts(asked.redact ? Texts::Hidden : Texts::Shown);
    if (options.demo) window.findChild<QAction*>("Run the local lab")->trigger();
    if (options.sample) window.session().open_sample();
    if (asked.baseline) {
        window.session().open(to_qt(asked.run), to_qt(*asked.baseline));
    } else if (!asked.run.empty()) {
        window.open({to_qt(asked.run)});
    }
    return QApplication::exec();
}

int export_run(const ExportRequest& request) {
    if (!request.path.ends_with(".isoprobe")) {
        export_without_display(request);
        return ExitDone;
    }
    if (!request.redact)
        throw InputError({request.path}, "a run file is exported only as a redacted copy", "Add --redact");
    std::cerr << write_redacted_copy(request.run, request.path) << '\n';
    return ExitDone;
}

theme::Mode theme_of(const Options& options) {
    if (!options.theme.empty()) return options.theme == "dark" ? theme::Mode::Dark : theme::Mode::Light;
    return options.request.path.empty() ? static_cast<theme::Mode>(recall("theme").toInt())
                                        : theme::Mode::Light;
}

int run(int argc, char** argv) {
    CLI::App app("The isoprobe dashboard.", "isoprobe-gui");
    Options options;
    ExportRequest& request = options.request;
    CLI::Option* path = app.add_option("FILE", request.run, "A suite or a run to open, or a log to import");
    CLI::Option* demo = app.add_flag("--demo", options.demo, "Run the local lab")->excludes(path);
    app.add_flag("--sample", options.sample, "Open the recorded sample incident")
        ->excludes(path)
        ->excludes(demo);
    app.add_option("--baseline", request.baseline,
                   "The good run to compare it with (default for a review: the last that did not fail)")
        ->needs(path)
        ->type_name("RUN");
    CLI::Option* exporting =
        app.add_option("--export", request.path,
                       "With no display, write the review (.pdf, .html), a page or a chart (.png, .svg), a "
                       "table (.csv), or a redacted run (.isoprobe)")
            ->needs(path)
            ->type_name("FILE");
    app.add_option("--diagnosis", request.diagnosis,
                   "For the review (default: the one that followed the run)")
        ->needs(exporting)
        ->type_name("RUN");
    app.add_option("--eval", request.eval, "The eval to export (default: the first with the worst verdict)")
        ->needs(exporting);
    CLI::Option* page =
        app.add_option("--page", request.page, "The page to export (default: overview)")
            ->needs(exporting)
            ->check(CLI::IsMember({"overview", "calibrate", "history", "regions", "receipts"}));
    app.add_option("--panel", request.panel, "The chart or table to export, such as pass-rate-by-region")
        ->needs(exporting)
        ->excludes(page)
        ->type_name("NAME");
    app.add_flag("--force", request.force, "Let the export replace a file that isoprobe did not write")
        ->needs(exporting);
    app.add_flag("--redact", request.redact, "Leave out prompts and replies");
    app.add_option("--theme", options.theme, "For this launch, or this page's image")
        ->check(CLI::IsMember({"light", "dark"}));
    CLI::Option* size =
        app.add_option("--size", options.size, "Of the window or the export, such as 1500x900")
            ->delimiter('x')
            ->expected(2)
            ->allow_extra_args(false)
            ->check(CLI::Range(400, 8000))
            ->type_name("WxH");

    return run_program(app, argc, argv, [&] {
        request.size = {options.size[0], options.size[1]};
        options.has_size = size->count() > 0;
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
        theme::apply(theme_of(options));
        return *exporting ? export_run(request) : show_window(options);
    });
}

}  // namespace
}  // namespace isoprobe::desktop

int main(int argc, char** argv) {
    return isoprobe::desktop::run(argc, argv);
}
