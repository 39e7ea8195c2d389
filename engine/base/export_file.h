// Files that are written to a name that the user gives, where another file may lie.
#pragma once

#include <string>
#include <string_view>

namespace isoprobe {

/// Whether anything has this name, even a link that leads nowhere.
bool is_name_taken(const std::string& path);

/// Whether writing there would lose something: a file that `write_export` did not write, or that has been
/// changed since.
bool holds_foreign_file(const std::string& path);

/// Writes the file whole or not at all, and marks it with its own digest in an extended attribute. It
/// replaces whatever is there, so ask `holds_foreign_file`, or the user, first. Throws InputError.
void write_export(const std::string& path, std::string_view bytes);

}  // namespace isoprobe
