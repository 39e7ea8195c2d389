#pragma once

#include "engine/report/document/slides.h"
#include "widgets/parts/page.h"
#include "widgets/state/selection.h"
#include "widgets/state/session.h"

class QComboBox;
class QLineEdit;
class QListWidget;
class QPushButton;

namespace isoprobe {

class Panel;
class SlideList;
class SlideView;

/// A bad run against a good one, step by step, with notes.
class ReviewPage : public Page {
public:
    ReviewPage(Session& session, Selection& selection);
    /// A note that was typed and not added is added now.
    ~ReviewPage() override;

    void refresh() override;
    QWidget* first_focus() override;
    /// Until another run is opened.
    void review(IncidentFiles files);

    void present();
    void choose_export();
    /// Throws InputError.
    void export_to(const QString& path) const;

private:
    QWidget* build_pickers();
    QWidget* build_notes();
    void load();
    void check_receipts_later();
    void show_incident(std::shared_ptr<const Incident> incident);
    void offer_runs(QComboBox& box, bool diagnoses, const OpenedRun* chosen);
    void pick(QComboBox& box);
    void show_slide();
    void show_example(int number);
    void change_notes(const std::function<void(const std::string& run_path)>& change);
    void add_typed_note();
    void store_edits(const std::vector<SlideEdit>& edits);
    void change_incident(const std::function<void(Incident&)>& change);

    Session& session_;
    Selection& selection_;
    IncidentFiles files_, opened_files_;
    std::weak_ptr<const Analysis> loaded_for_;
    std::shared_ptr<const Incident> incident_;
    std::string noted_run_;
    Review review_;
    QComboBox* good_ = nullptr;
    QComboBox* bad_ = nullptr;
    QComboBox* diagnosis_ = nullptr;
    SlideList* slides_;
    QListWidget* notes_ = nullptr;
    QLineEdit* note_ = nullptr;
    SlideView* view_;
    Panel* slide_panel_;
    std::vector<QWidget*> needs_incident_;
    Jobs jobs_;
};

}  // namespace isoprobe
