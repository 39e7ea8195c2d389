#include "widgets/workspace.h"

#include <QStackedLayout>

#include "engine/workflows/evaluate.h"
#include "widgets/pages/calibrate_page.h"
#include "widgets/pages/history_page.h"
#include "widgets/pages/overview_page.h"
#include "widgets/pages/receipts_page.h"
#include "widgets/pages/regions_page.h"
#include "widgets/pages/runner_page.h"
#include "widgets/review/review_page.h"
#include "widgets/setup/start_page.h"
#include "widgets/setup/suite_page.h"

namespace isoprobe {

const std::vector<Workspace::TopPage>& Workspace::pages() {
    static const std::vector<TopPage> all{
        {"Start", "What do I test?", {{Start, "Open"}, {SuiteEditor, "Suite"}, {Runner, "Local runner"}}},
        {"Overview", "May I ship?", {{Overview, ""}}},
        {"Regions", "Why do they differ?", {{Regions, ""}}},
        {"Calibrate", "What is normal?", {{Calibrate, ""}}},
        {"History", "What changed?", {{Runs, "Runs"}, {IncidentReview, "Incident review"}}},
        {"Receipts", "Can I prove it?", {{Receipts, ""}}}};
    return all;
}

int Workspace::page_of(int view) {
    const auto has_view = [&](const TopPage& page) {
        return std::ranges::count(page.views, view, &std::pair<View, QString>::first) > 0;
    };
    return static_cast<int>(std::ranges::find_if(pages(), has_view) - pages().begin());
}

Workspace::Workspace()
    : start_(new StartPage),
      suite_(new SuitePage(session_)),
      overview_(new OverviewPage(session_, selection_)),
      review_(new ReviewPage(session_, selection_)) {
    auto* history = new HistoryPage(session_, selection_);
    auto* regions = new RegionsPage(session_, selection_);
    for (Page* each : std::initializer_list<Page*>{start_, suite_, new RunnerPage(session_), overview_,
                                                   regions, new CalibratePage(session_, selection_), history,
                                                   review_, new ReceiptsPage(guard_)})
        addWidget(each);

    connect(&session_, &Session::changed, this, &Workspace::follow_session);
    connect(&session_, &Session::arrived, this, [this] {
        overview_->clear_filters();
        turn_to(std::exchange(arrival_, Overview));
    });
    connect(&session_, &Session::failed, this, [this] { arrival_ = Overview; });
    connect(&selection_, &Selection::changed, this, &Workspace::refresh_page);
    connect(&selection_, &Selection::cases_requested, this, [this] {
        overview_->clear_filters();
        turn_to(Overview);
    });
    connect(overview_, &OverviewPage::review_requested, this, [this] { turn_to(IncidentReview); });
    connect(&guard_, &GuardMonitor::priced, regions, &RegionsPage::show_prices);
    connect(history, &HistoryPage::review_requested, this, [this](const QString& bad, const QString& good) {
        review_->review({bad.toStdString(), good.toStdString()});
        turn_to(IncidentReview);
    });
    refresh_page();
}

Workspace::~Workspace() {
    // The pages refer to the members, so they go first.
    const QSignalBlocker quiet(this);
    while (count() > 0) delete widget(count() - 1);
}

Page& Workspace::page() const {
    return static_cast<Page&>(*currentWidget());
}

void Workspace::follow_session() {
    if (session_.opened()) selection_.fit(*session_.analysis());
    const bool has_ledger = session_.suite_path() != lab_suite_path();
    guard_.follow(has_ledger ? session_.suite_path() : "",
                  session_.phase() == Session::Phase::Done ? session_.analysis() : nullptr);
    refresh_page();
}

void Workspace::refresh_page() {
    page().refresh();
}

void Workspace::turn_to(int view, bool take_focus) {
    if (!can_show(view)) return;
    setCurrentIndex(view);
    refresh_page();
    if (take_focus) page().first_focus()->setFocus();
}

}  // namespace isoprobe
