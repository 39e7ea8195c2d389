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
    enum View { Start, SuiteEditor, Runner, Overview, Regions, Calibrate, Runs, IncidentReview, Receipts };
    /// A tab of the window. Its title in lower case is its name for --page.
    struct TopPage {
        QString title, question;
        std::vector<std::pair<View, QString>> views;  ///< with their titles, if there are several
    };
    static const std::vector<TopPage>& pages();
    static int page_of(int view);

    Workspace();
    ~Workspace() override;

    Session& session() { return session_; }
    Selection& selection() { return selection_; }
    GuardMonitor& guard() { return guard_; }
    StartPage& start_page() const { return *start_; }
    SuitePage& suite_page() const { return *suite_; }
    OverviewPage& overview() const { return *overview_; }
    ReviewPage& review_page() const { return *review_; }

    bool can_show(int view) const { return view <= Runner || session_.opened(); }
    /// Unless `take_focus` is off, focus lands where reading starts.
    void turn_to(int view, bool take_focus = true);
    /// The view for the next file that is opened, in place of the overview.
    void arrive_at(View view) { arrival_ = view; }
    void refresh_page();

private:
    void follow_session();
    Page& page() const;

    Session session_;
    Selection selection_;
    GuardMonitor guard_;
    View arrival_ = Overview;
    StartPage* start_;
    SuitePage* suite_;
    OverviewPage* overview_;
    ReviewPage* review_;
};

}  // namespace isoprobe
