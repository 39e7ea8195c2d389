#pragma once

#include <QSize>
#include <optional>
#include <string>

namespace isoprobe {

struct ExportRequest {
    std::string run, path;
    std::optional<std::string> baseline, diagnosis;
    std::string eval;   ///< empty takes the first with the worst verdict
    std::string page;   ///< empty takes the overview
    std::string panel;  ///< a chart or a table of any page, in place of a whole page
    QSize size;
    bool redact = false;
    bool force = false;  ///< replace a file that isoprobe did not write
};

/// Writes what the path's ending asks for, through pages that are never put on a screen. Throws InputError.
void export_without_display(const ExportRequest& request);

}  // namespace isoprobe
