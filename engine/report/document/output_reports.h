// Where one output came from, as text and as JSON.
#pragma once

#include <string>

#include "engine/workflows/find_output.h"
#include "engine/workflows/repro.h"

namespace isoprobe {

std::string search_text(const Search& search);
std::string search_json(const Search& search);

/// A shell script: all but the commands is a comment.
std::string repro_text(const Suite& suite, const CaseRepro& repro);
std::string repro_json(const Suite& suite, const CaseRepro& repro);

}  // namespace isoprobe
