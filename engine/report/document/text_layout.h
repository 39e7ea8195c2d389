#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace isoprobe {

using Table = std::vector<std::vector<std::string>>;

/// Aligns the columns: the first `left_columns` to the left, the rest to the right.
std::string format_table(const Table& rows, int indent, std::size_t left_columns = 1);

/// Wraps at 100 columns, with later lines indented by `hang` more.
std::string paragraph(std::string_view text, int indent, int hang = 0);

}  // namespace isoprobe
