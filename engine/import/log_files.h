// The files of one import as rows, whichever tool wrote them.
#pragma once

#include <set>

#include "engine/table/dataset_index.h"

namespace isoprobe {

/// Where a tool's records have the id of their trace, or their whole conversation.
inline constexpr const char *trace_column = "trace", *conversation_column = "conversation";

struct LogRows {
    /// A row with no cells is no reply, such as the span of a database call.
    DatasetIndex rows;
    /// Of a tool's format, the columns that describe a group of replies. Its other columns, which hold ids,
    /// costs and often secrets, are not kept. Nothing for a plain table, all of which is kept.
    std::optional<std::set<std::string>> attributes;
    /// Each reply has a row for each value in this column, so only one value may be imported.
    std::string column_to_choose;
};

/// `wanted` columns help to find a table's header. Throws InputError.
std::vector<LogRows> read_logs(const std::vector<std::string>& paths, const std::string& encoding,
                               const std::vector<std::string>& wanted);

}  // namespace isoprobe
