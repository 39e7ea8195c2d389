// What is asked before anything is sent. Each dialog deletes itself.
#pragma once

#include "widgets/state/session.h"

namespace isoprobe {

void ask_consent(Session& session, const QString& actions, QWidget& parent);
void confirm_diagnosis(Session& session, const QString& budget, QWidget& parent);
/// The suite of the open run; the user is asked if it is not known. Empty if they cancel.
std::string suite_of_open_run(const Session& session, QWidget& parent);

}  // namespace isoprobe
