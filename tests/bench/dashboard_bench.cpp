// Opens a large run in the real window, walks its pages and resumes it, while a timer notes every stall.
// The peer is SQLite stepping through the same rows.
#include <fmt/format.h>

#include <QApplication>
#include <QElapsedTimer>
#include <QLineEdit>
#include <QListWidget>
#include <QTimer>

#include "engine/base/files.h"
#include "engine/base/random.h"
#include "engine/base/temporary_folder.h"
#include "engine/store/run_tables.h"
#include "engine/suite/suite_file.h"
#include "engine/workflows/evaluate.h"
#include "tests/support/raw_server.h"
#include "widgets/main_window.h"
#include "widgets/models/theme.h"
#include "widgets/review/review_page.h"

using namespace isoprobe;

namespace {

constexpr int routes = 4;

/// A real run that stopped at once, filled with made-up replies but for a part of its last rollout.
void write_run(const Suite& suite, const std::string& path) {
    probe(suite, {.run_path = path, .caps = {.requests = 1}}, std::atomic<bool>(false),
          [](const Progress&) {});
    RunTables tables(path);
    tables.begin();
    Random random(1);
    const int cases = static_cast<int>(suite.evals[0].cases.size());
    for (int row = 0; row < routes * (cases * suite.evals[0].rollouts - std::min(cases, 5000)); ++row) {
        const int index = row / routes % cases;
        const bool flips = index % 8 == 0 && random.uniform() < 0.3;
        const Reply reply{.text = fmt::format("{} {}", flips ? "other" : "case", index),
                          .finish_reason = "stop",
                          .id = fmt::format("chatcmpl-{:x}", random.next()),
                          .served = {{"model", "m"}}};
        tables.insert(Observation{.route = row % routes,
                                  .case_index = index,
                                  .rollout = row / routes / cases,
                                  .attempt = 2,
                                  .started_us = row + 1,
                                  .reply = reply,
                                  .score = flips ? 0 : 1});
    }
    tables.commit();
    tables.fold_log();
}

/// Prints how long the step and its jobs took, and the longest time in which no event was handled.
double measure(const std::string& name, const std::function<void()>& step,
               const std::function<bool()>& is_done = Jobs::all_idle) {
    QElapsedTimer whole, gap;
    qint64 longest = 0;
    QEventLoop loop;
    QTimer beat;
    int calm = 0;
    QObject::connect(&beat, &QTimer::timeout, [&] {
        longest = std::max(longest, gap.restart());
        calm = is_done() ? calm + 1 : 0;
        if (calm == 3) loop.quit();  // by now it is painted
    });
    whole.start();
    gap.start();
    step();
    beat.start(2);
    loop.exec();
    const double seconds = static_cast<double>(whole.elapsed()) / 1000;
    fmt::print("{:<22} {:8.2f} {:18}\n", name, seconds, longest);
    return seconds;
}

}  // namespace

/// The arguments are the cases and the rollouts, on four routes.
int main(int argc, char** argv) {
    const TemporaryFolder folder;
    for (const char* variable : {"XDG_CONFIG_HOME", "XDG_DATA_HOME"})
        qputenv(variable, folder.file("home").c_str());
    if (environment("DISPLAY").empty()) qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("QT_LOGGING_RULES", "default.warning=false");
    const QApplication application(argc, argv);
    theme::apply();
    const testing::RawServer server([](const testing::ReceivedRequest& request) {
        return testing::http_reply(
            {200,
             {},
             R"({"model":"m","choices":[{"finish_reason":"stop","message":{"content":")" + request.prompt() +
                 "\"}}]}"});
    });
    std::string rows = "text\n";
    for (int index = 0; index < (argc > 2 ? std::stoi(argv[1]) : 5000); ++index)
        rows += fmt::format("case {}\n", index);
    write_file(folder.file("cases.csv"), rows);
    const std::string suite = folder.file("isoprobe.yml");
    const std::string run = folder.file("run.isoprobe");
    write_file(suite,
               fmt::format("function: bench\nprompt: '{{{{text}}}}'\nroutes: [{}, {}, {}, {}]\n"
                           "evals: [{{dataset: cases.csv, expected: text, rollouts: {}, pass_rate: 0.9}}]\n",
                           server.route("a"), server.route("b"), server.route("c"), server.route("d"),
                           argc > 2 ? argv[2] : "50"));
    write_run(load_suite(suite), run);

    MainWindow window;
    window.resize(1500, 900);
    window.show();
    Session& session = window.session();
    QObject::connect(&session, &Session::failed,
                     [](const QString& message) { qFatal("%s", qPrintable(message)); });
    fmt::print("{:<22} {:>8} {:>18}\n", "step", "seconds", "longest stall, ms");
    QApplication::processEvents();
    const auto open = [&] { window.open({to_qt(run)}); };
    const auto is_shown = [&] { return !session.busy(); };
    measure("open, unfinished", open, is_shown);
    measure("resume, live", [&] { session.resume(suite); });
    const double opening = measure("open", open, is_shown);
    measure("select a route", [&] { window.workspace().selection().select_route(1); });
    measure("search", [&] {
        for (QLineEdit* field : window.findChildren<QLineEdit*>()) {
            if (field->accessibleName() == "Search") field->setText("other");
        }
    });
    Workspace& workspace = window.workspace();
    const QListWidget* slides = qobject_cast<QListWidget*>(workspace.review_page().first_focus());
    measure(
        "review", [&] { workspace.turn_to(Workspace::IncidentReview); }, [&] { return slides->count() > 0; });
    measure("its receipts", [] {});
    for (const Workspace::TopPage& page : std::span(Workspace::pages()).subspan(2))
        measure(page.title.toStdString() + " page", [&] { workspace.turn_to(page.views[0].first); });

    QElapsedTimer scan;
    scan.start();
    std::int64_t observations = 0;
    const sqlite::Database database(run);
    for (auto all = database.prepare("SELECT * FROM observations LEFT JOIN scores ON observation = id");
         all.next();)
        ++observations;
    fmt::print("{} observations open in {:.1f} times SQLite's scan\n", observations,
               1000 * opening / static_cast<double>(scan.elapsed()));
    return 0;
}
