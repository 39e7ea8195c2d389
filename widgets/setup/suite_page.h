#pragma once

#include <QTimer>

#include "widgets/parts/page.h"
#include "widgets/state/session.h"

class QLabel;
class QPlainTextEdit;
class QPushButton;

namespace isoprobe {

class DatasetPreview;
class Panel;
class SuiteForm;

/// A form and the suite's YAML, each following the other, with what a run of it would cost.
class SuitePage : public Page {
    Q_OBJECT
public:
    explicit SuitePage(Session& session);

    void refresh() override;
    QWidget* first_focus() override;

    void start_new();
    void set_dataset(const QString& path);
    /// Empty until a new suite is saved.
    const QString& path() const { return path_; }
    bool has_changes() const { return text() != saved_text_; }
    /// False if it was not saved.
    bool save();
    /// Asks what to do with changes that are not saved. False if the user would rather stay.
    bool may_leave();

signals:
    void save_requested();
    void run_requested();

private:
    std::string text() const;
    QString folder() const;
    void load(const QString& path);
    void show_text(const std::string& wanted);
    void after_edit();
    /// Reads the text as a suite off the GUI thread, and then calls `use` unless it has a fault.
    void check(const std::function<void(const Suite&)>& use = {});
    std::vector<Route> shown_routes(const Suite& suite) const;
    void ask_for_key(const std::string& variable);
    void move_to(const QString& path);

    Session& session_;
    QString path_;
    std::string followed_suite_;
    std::string saved_text_;
    SuiteForm* form_;
    DatasetPreview* preview_;
    QPlainTextEdit* yaml_;
    Panel* yaml_panel_;
    QLabel* status_;
    QPushButton* run_;
    QTimer typing_;
    Jobs checking_;
};

}  // namespace isoprobe
