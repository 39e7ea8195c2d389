#pragma once

#include "engine/report/document/slides.h"

namespace isoprobe {

/// As PDF, or as one HTML file that loads nothing and runs nothing, by the path's ending. Throws InputError.
void export_review(const Review& review, const QString& path);

}  // namespace isoprobe
