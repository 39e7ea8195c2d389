#pragma once

#include "engine/suite/suite.h"

namespace isoprobe {

/// The columns that an `http` route's body names.
std::vector<std::string> columns_in_body(const Route& route);

/// The body with each {{column}} filled from the case's row. A string that is only a variable takes the cell
/// with its JSON type. Throws std::out_of_range, with the column's name, if the row lacks one.
RawRequest service_request(const Route& route, const Case& each);

/// Whether cells of the rows are sent beside the prompts, so that a changed row is a changed request.
bool sends_rows(const Suite& suite, const Eval& eval);

}  // namespace isoprobe
