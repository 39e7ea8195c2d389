#pragma once

#include <string>
#include <vector>

#include "engine/base/spooled_text.h"

namespace isoprobe {

struct NamedFile {
    std::string name;  ///< without a compression suffix, and after "ARCHIVE/" for a member
    SpooledText text;
};

/// A plain or compressed file as itself, or the members of a tar or zip archive by name, as UTF-8. `encoding`
/// is for files with no byte-order mark. Throws InputError, also for a wrong checksum.
std::vector<NamedFile> read_unpacked(const std::string& path, const std::string& encoding = "");

/// Only the members that `is_wanted` takes by their name in the archive.
std::vector<NamedFile> read_archive(const std::string& path, const std::string& encoding,
                                    const std::function<bool(const std::string&)>& is_wanted);

/// In lower case, with its dot.
std::string extension_of(const std::string& path);

}  // namespace isoprobe
