#include "widgets/pages/runner_page.h"

#include <fmt/format.h>

#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QPushButton>

#include "engine/base/text.h"
#include "engine/report/document/replay_report.h"
#include "engine/workflows/runner_checks.h"
#include "widgets/parts/panel.h"

namespace isoprobe {
namespace {

std::vector<Note> self_test_notes(const std::vector<SelfCheck>& checks) {
    std::vector<Note> notes;
    // What failed or was skipped goes first.
    for (const auto& [result, lead, colour] : {std::tuple{"fail", "Failed: ", tone::bad},
                                               {"skipped", "Skipped: ", tone::doubt},
                                               {"pass", "Passed: ", tone::good}}) {
        for (const SelfCheck& check : checks) {
            if (check.result == result)
                notes.push_back({lead, check.name + " (" + check.detail + ").", colour});
        }
    }
    return notes;
}

std::vector<Note> cost_notes(const DeterminismCost& cost) {
    if (cost.speeds.empty())
        return {{"", "Nothing was timed: the standard kernels' library is not installed."}};
    std::vector<Note> notes{
        {"", fmt::format("On {}, against {}, as medians of three:", cost.device, cost.peer)}};
    for (const WorkloadSpeed& speed : cost.speeds) {
        notes.push_back({fmt::format("{:.2f}× the speed ", speed.ratio),
                         fmt::format("for {}: {:.0f} tokens/s invariant, {:.0f} standard.", speed.workload,
                                     speed.invariant, speed.standard)});
    }
    return notes;
}

std::vector<Note> replay_notes(const RunReplay& replay) {
    std::vector<Note> notes{{replay_sentence(replay), "", tone::of_verdict(replay.verdict())}};
    for (const RouteReplay& route : replay.routes) {
        notes.push_back({route.name + ": ", replay_counts(route) + ".", tone::ink, true});
        for (const std::string& detail : replay_details(route)) notes.push_back({"", detail});
    }
    return notes;
}

QComboBox* picker(const QString& name, const QStringList& choices, const std::string& current) {
    QComboBox* box = choice_box(name, choices);
    if (!choices.contains(to_qt(current))) box->addItem(to_qt(printable(current)));
    box->setCurrentText(to_qt(printable(current)));
    return box;
}

}  // namespace

RunnerPage::RunnerPage(Session& session)
    : session_(session),
      pickers_(new QWidget),
      grid_(new QGridLayout(pickers_)),
      measured_device_(picker("Device to measure", {"auto", "cpu", "cuda"}, "auto")) {
    grid_->setAlignment(Qt::AlignTop);
    routes_panel_ = new Panel("Local routes", scrolling(pickers_));
    routes_panel_->set_caption("Open a suite or a run to see its local routes.");

    Panel* self_test =
        job_panel("Self-test", "Checks this machine's kernels on seeded weights, with no download.",
                  "Self-test", [this](PlainDocument*) -> Job {
                      return [this] { return self_test_notes(run_self_test(cancelled_)); };
                  });
    Panel* cost =
        job_panel("Cost of determinism",
                  "Times the invariant kernels against the standard ones. It takes a minute or more.",
                  "Measure", [this](PlainDocument*) -> Job {
                      return [this, device = measured_device_->currentText().toStdString()] {
                          return cost_notes(measure_determinism_cost(device, cancelled_));
                      };
                  });
    cost->add_control(measured_device_);
    Panel* replay = job_panel("Replay", "Recomputes this run's local replies on the CPU, bit for bit.",
                              "Replay", [this](PlainDocument* view) -> Job {
                                  replay_view_ = view;
                                  replayed_path_ = session_.analysis()->path;
                                  return [this, view, path = replayed_path_] {
                                      const auto report = [view](const Progress& progress) {
                                          QMetaObject::invokeMethod(
                                              view,
                                              [view, line = progress.describe()] {
                                                  view->show_notes({{"", line}});
                                              },
                                              Qt::QueuedConnection);
                                      };
                                      std::vector<Note> notes =
                                          replay_notes(replay_run(path, {}, cancelled_, report));
                                      notes.push_back({"", path, tone::ink, true});
                                      return notes;
                                  };
                              });
    page_layout(this)->addWidget(
        split("runner", Qt::Horizontal,
              {{split("runner-left", Qt::Vertical, {{routes_panel_, 50}, {cost, 50}}), 50},
               {split("runner-right", Qt::Vertical, {{replay, 50}, {self_test, 50}}), 50}}));
}

QWidget* RunnerPage::first_focus() {
    return buttons_.front();
}

Panel* RunnerPage::job_panel(const QString& title, const QString& caption, const QString& action,
                             std::function<Job(PlainDocument*)> prepare) {
    auto* view = new PlainDocument;
    auto* panel = new Panel(title, view);
    panel->set_caption(caption);
    panel->add_control(buttons_.emplace_back(
        button(action, [this, view, prepare = std::move(prepare)] { start(view, prepare(view)); })));
    return panel;
}

void RunnerPage::start(PlainDocument* view, Job job) {
    view->show_notes({{"", "Working…"}});
    jobs_.add([this, view, job = std::move(job)] {
        std::vector<Note> notes;
        try {
            notes = job();
        } catch (const std::exception& error) {
            notes = {{"It could not be done: ", error.what(), tone::bad}};
        }
        return [this, view, notes] {
            view->show_notes(notes);
            refresh();
        };
    });
    refresh();
}

void RunnerPage::refresh() {
    const std::shared_ptr<const Analysis>& analysis = session_.analysis();
    // A run and a timing would each disturb the other.
    for (QPushButton* each : buttons_) each->setEnabled(jobs_.idle() && !session_.busy());
    if (session_.phase() != Session::Phase::Done || session_.texts() == Texts::Hidden)
        buttons_.back()->setEnabled(false);
    if (!analysis) return;
    if (replay_view_ != nullptr && jobs_.idle() &&
        (analysis->path != replayed_path_ || session_.texts() == Texts::Hidden))
        replay_view_->show_notes({});
    list_routes(*analysis->suite);
    const bool can_run = !session_.suite_path().empty();
    pickers_->setEnabled(can_run && !session_.busy());
    const char* caption =
        can_run ? "A change holds for the next runs from this window. The suite's file stays as it is."
                : "As this run had them. Open its suite to change them.";
    routes_panel_->set_caption(
        listed_.empty() ? "This suite has none. `local: {model: ID}` on a route makes one." : caption);
}

void RunnerPage::list_routes(const Suite& suite) {
    std::vector<Route> local = session_.with_choices(suite).routes;
    std::erase_if(local, [](const Route& route) { return route.local.empty(); });
    if (local == listed_) return;
    listed_ = std::move(local);
    qDeleteAll(pickers_->findChildren<QWidget*>(Qt::FindDirectChildrenOnly));
    for (int row = 0; row < std::ssize(listed_); ++row) add_picker(listed_[row], row);
}

void RunnerPage::add_picker(const Route& route, int row) {
    const auto flag = [&](const char* key, const char* usual) {
        return route.local.contains(key) ? route.local.at(key) : usual;
    };
    const QString name = to_qt(printable(route.name));
    const std::string mode = flag("kernels", "invariant");
    QComboBox* device = picker("Device of " + name, {"auto", "cpu", "cuda"}, flag("device", "auto"));
    QComboBox* kernels =
        picker("Kernels of " + name, {"invariant", "standard", "replay hopper", "replay ampere"},
               mode == "replay" ? mode + " " + flag("arithmetic", "") : mode);
    grid_->addWidget(plain_label("route", name), row, 0);
    grid_->addWidget(device, row, 1);
    grid_->addWidget(kernels, row, 2);
    const auto choose = [this, device, kernels, key = route.name] {
        const auto part = [kernels](int index) {
            return kernels->currentText().section(' ', index, index).toStdString();
        };
        if (part(0) == "replay") device->setCurrentText("cpu");
        session_.choose_local(
            key,
            {{"device", device->currentText().toStdString()}, {"kernels", part(0)}, {"arithmetic", part(1)}});
    };
    for (QComboBox* box : {device, kernels}) connect(box, &QComboBox::activated, this, choose);
}

}  // namespace isoprobe
