#pragma once

#include <QWidget>

namespace isoprobe {

class Page : public QWidget {
public:
    /// Shows what is open and selected now. Only the page in view is asked to.
    virtual void refresh() = 0;
    /// Where reading starts.
    virtual QWidget* first_focus() = 0;
};

}  // namespace isoprobe
