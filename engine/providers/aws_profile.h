#pragma once

#include <map>
#include <string>
#include <string_view>

namespace isoprobe {

/// The settings of one profile in the text of AWS's `credentials` or `config` file, by lower-case name.
std::map<std::string, std::string> read_aws_profile(std::string_view text, std::string_view profile);

}  // namespace isoprobe
