#pragma once

#include <QStackedWidget>

#include "widgets/state/guard_monitor.h"
#include "widgets/state/selection.h"
#include "widgets/state/session.h"

namespace isoprobe {

class OverviewPage;
class Page;
class ReviewPage;
class StartPage;
class SuitePage;

/// The pages, and the one session and selection that they all show.
class Workspace : public QStackedWidget {
    Q_OBJECT
public:
    enum PageName {
        Start,
        SuiteEditor,
        Overview,
        IncidentReview,
        Calibrate,
        Runs,
        Regions,
        Receipts,
        Runner
    };
    static QStringList page_titles();

    Workspace();
    ~Workspace() override;

    Session& session() { return session_; }
    Selection& selection() { return selection_; }
    GuardMonitor& guard() { return guard_; }
    StartPage& start_page() const { return *start_; }
    SuitePage& suite_page() const { return *suite_; }
    OverviewPage& overview() const { return *overview_; }
    ReviewPage& review_page() const { return *review_; }

    bool can_show(int page) const { return page <= SuiteEditor || session_.opened(); }
    /// Unless `take_focus` is off, focus lands where reading starts.
    void turn_to(int page, bool take_focus = true);
    /// The page for the next file that is opened, in place of the overview.
    void arrive_at(PageName page) { arrival_ = page; }
    void refresh_page();

private:
    void follow_session();
    Page& page() const;

    Session session_;
    Selection selection_;
    GuardMonitor guard_;
    PageName arrival_ = Overview;
    StartPage* start_;
    SuitePage* suite_;
    OverviewPage* overview_;
    ReviewPage* review_;
};

}  // namespace isoprobe
