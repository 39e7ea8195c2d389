#pragma once

#include <QWidget>

#include "widgets/pages/plain_document.h"
#include "widgets/session.h"

class QComboBox;
class QGridLayout;
class QPushButton;

namespace isoprobe {

class Panel;

/// Each local route's device and kernels, beside this machine's self-test, the replay of the open run, and
/// the measured cost of determinism.
class RunnerPage : public QWidget {
public:
    explicit RunnerPage(Session& session);
    ~RunnerPage() override { cancelled_ = true; }

private:
    using Job = std::function<std::vector<Note>()>;
    Panel* job_panel(const QString& title, const QString& caption, const QString& action,
                     std::function<Job(NotesView*)> prepare);
    void start(NotesView* view, Job job);
    void refresh();
    void list_routes(const Suite& suite);
    void add_picker(const Route& route, int row);

    Session& session_;
    std::vector<Route> listed_;
    std::string replayed_path_;
    QWidget* pickers_;
    QGridLayout* grid_;
    Panel* routes_panel_;
    QComboBox* measured_device_;
    NotesView* replay_view_ = nullptr;
    std::vector<QPushButton*> buttons_;
    bool working_ = false;
    std::atomic<bool> cancelled_ = false;
    std::jthread worker_;
};

}  // namespace isoprobe
