// A run file may come from anyone, by any way. These checks come before a row of it is believed.
#pragma once

#include <string>

#include "engine/store/sqlite.h"

namespace isoprobe {

[[noreturn]] void refuse_damaged_run(const std::string& path, const std::string& reason);

// Each throws InputError or sqlite::Error.

/// Refuses a file that is cut short, or whose schema could compute, change or invent rows. It reads no
/// observation.
void require_sound_layout(const sqlite::Database& database, const std::string& path);

/// Refuses a file whose cases, or other rows that are read at its opening, would not fit in memory.
void require_sound_cases(const sqlite::Database& database, const std::string& path);

/// Refuses a file unless each of its pages is in one place and well formed. It reads them all.
void require_sound_pages(const sqlite::Database& database, const std::string& path);

}  // namespace isoprobe
