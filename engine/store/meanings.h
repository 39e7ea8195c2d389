// The verdicts on meaning that a run file keeps, so that reading it needs no judge.
#pragma once

#include "engine/scoring/reply_comparer.h"
#include "engine/store/sqlite.h"

namespace isoprobe {

MeaningVerdicts read_meanings(const sqlite::Database& run);
/// A verdict that the file has already stays.
void add_meanings(const sqlite::Database& run, const MeaningVerdicts& verdicts);

}  // namespace isoprobe
