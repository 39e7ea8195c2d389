#pragma once

#include <QTextBrowser>
#include <functional>

#include "widgets/models/text_painter.h"

namespace isoprobe {

/// Shows a StyledText.
class PlainDocument : public QTextBrowser {
public:
    explicit PlainDocument(QWidget* parent = nullptr);

    /// Unchanged text keeps its selection, and any keeps its scroll.
    void show_text(StyledText text);
    /// Two texts in each row of a table, below any text.
    void show_columns(std::vector<std::array<StyledText, 2>> rows);
    void show_notes(const std::vector<Note>& notes) { show_text(StyledText(notes)); }
    /// Called with the two parts of a link that was clicked, or chosen with Tab and Enter.
    void on_link(std::function<void(const QString& kind, int number)> action);

private:
    void changeEvent(QEvent* event) override;
    void lay_out();

    StyledText text_;
    std::vector<std::array<StyledText, 2>> rows_;
};

}  // namespace isoprobe
