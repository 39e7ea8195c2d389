#pragma once

#include <QPushButton>

namespace isoprobe {

class Session;

/// Plans a diagnosis of what is open, shows its budget, and runs it if the user agrees.
class DiagnoseButton : public QPushButton {
public:
    explicit DiagnoseButton(Session& session);

private:
    void plan();
    void confirm(const QString& budget);

    Session& session_;
};

}  // namespace isoprobe
