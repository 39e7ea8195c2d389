#pragma once

#include "widgets/parts/page.h"

#include "widgets/parts/plain_document.h"
#include "widgets/state/session.h"

class QComboBox;
class QGridLayout;
class QPushButton;

namespace isoprobe {

class Panel;

/// Each local route's device and kernels, beside this machine's self-test, the replay of the open run, and
/// the measured cost of determinism.
class RunnerPage : public Page {
public:
    explicit RunnerPage(Session& session);
    ~RunnerPage() override { cancelled_ = true; }

    void refresh() override;
    QWidget* first_focus() override;

private:
    using Job = std::function<std::vector<Note>()>;
    Panel* job_panel(const QString& title, const QString& caption, const QString& action,
                     std::function<Job(PlainDocument*)> prepare);
    void start(PlainDocument* view, Job job);
    void list_routes(const Suite& suite);
    void add_picker(const Route& route, int row);

    Session& session_;
    std::vector<Route> listed_;
    std::string replayed_path_;
    QWidget* pickers_;
    QGridLayout* grid_;
    Panel* routes_panel_;
    QComboBox* measured_device_;
    PlainDocument* replay_view_ = nullptr;
    std::vector<QPushButton*> buttons_;

    std::atomic<bool> cancelled_ = false;
    Jobs jobs_;
};

}  // namespace isoprobe
