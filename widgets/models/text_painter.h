// Paints the document's text for Qt.
#pragma once

#include "engine/report/document/styled_text.h"
#include "widgets/models/theme.h"

class QTextCursor;

namespace isoprobe {

/// Links become plain text unless `with_links`.
void insert_text(QTextCursor& cursor, const StyledText& text, bool with_links);
QString html_of(const StyledText& text);

}  // namespace isoprobe
