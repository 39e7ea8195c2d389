#pragma once

#include <string>
#include <vector>

#include "engine/store/run.h"

namespace isoprobe {

/// One distinct output of one case that holds the text sought.
struct FoundOutput {
    struct OnRoute {
        std::string route;
        int count = 0;
        int replies = 0;  ///< all that the route gave to this case
    };
    std::string run, eval, case_name, text;
    bool exact = false;  ///< but for outer white space
    std::vector<OnRoute> routes;
};

struct Search {
    std::string text;
    int runs = 0;
    std::int64_t replies = 0;
    std::vector<FoundOutput> by_case;
    std::vector<std::string> routes;  ///< that gave it
    std::vector<std::string> other_routes;
    std::vector<std::string> unreadable;
};

/// In a run file, or in every run file of a folder. It compares bytes, whatever an eval's level.
Search find_output(const std::string& path, const std::string& text);

}  // namespace isoprobe
