#pragma once

#include <QWidget>
#include <functional>

#include "engine/report/document/slides.h"

class QListWidget;

namespace isoprobe {

/// A review's slides, with the controls by which a presenter edits, hides and orders them.
class SlideList : public QWidget {
public:
    /// `store` gets all the edits after each change.
    explicit SlideList(std::function<void(std::vector<SlideEdit>)> store);

    /// The selected slide stays selected.
    void show_slides(const Review& review, const std::vector<SlideEdit>& edits, Texts texts);
    QListWidget& list() const { return *list_; }

private:
    void move(int rows);
    void ask_for_edit(SlideEdit edit, const QString& title);

    std::function<void(std::vector<SlideEdit>)> store_;
    std::vector<SlideEdit> edits_;  // one for each row, and then those of slides that this review lacks
    std::string selected_;
    QListWidget* list_;
    QWidget* tools_;
    std::vector<QWidget*> typing_;
};

}  // namespace isoprobe
