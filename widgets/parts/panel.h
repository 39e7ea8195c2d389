#pragma once

#include <QFrame>

#include "widgets/parts/controls.h"

class QHBoxLayout;

namespace isoprobe {

class ElidedLabel;

/// A card with a title, a caption and one widget. A chart or a table in it can be exported.
class Panel : public QFrame {
public:
    Panel(const QString& title, QWidget* content);

    /// Its first title, as in "pass-rate-by-region".
    const QString& name() const { return name_; }

    void set_title(const QString& title);
    void set_caption(const QString& caption);
    /// With this, the contents of panels side by side begin at one height.
    void keep_heading_height();
    /// Puts a control beside the title.
    void add_control(QWidget* control);

    bool can_export() const { return export_ != nullptr; }
    /// A chart as SVG, PNG or CSV, or a table as CSV, by the path's ending. Throws InputError.
    void export_to(const QString& path) const;

private:
    void offer_export();

    QString name_;
    QWidget* content_;
    ElidedLabel* title_;
    QLabel* caption_;
    QHBoxLayout* heading_;
    QToolButton* export_ = nullptr;
};

std::vector<Panel*> panels_in(const QWidget& page);

}  // namespace isoprobe
