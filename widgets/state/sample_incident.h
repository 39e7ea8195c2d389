#pragma once

#include <string>

namespace isoprobe {

/// Copies the recorded incident to the user's data folder, where notes can be added to it, and returns the
/// path of its bad run. Throws InputError.
std::string unpack_sample_incident();

/// Where the dashboard keeps what belongs to no suite. It is made, and made private, if need be.
std::string data_folder();

}  // namespace isoprobe
