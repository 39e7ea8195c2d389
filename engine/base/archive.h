#pragma once

#include <string>
#include <vector>

namespace isoprobe {

struct NamedFile {
    std::string name;  ///< without a compression suffix, and after "ARCHIVE/" for a member
    std::string bytes;
};

/// A plain or compressed file as itself, or the members of a tar archive by name. Throws InputError.
std::vector<NamedFile> read_unpacked(const std::string& path);

}  // namespace isoprobe
