// Replies as styled text.
#pragma once

#include "engine/report/document/styled_text.h"
#include "engine/workflows/opened_run.h"

namespace isoprobe {

/// The last thing that the user says in a case.
const std::string& case_input(const Case& each);

/// With `piece`, which starts at `offset`, marked and its white space made visible.
void write_marked(StyledText& text, const std::string& reply, std::size_t offset, const std::string& piece,
                  std::size_t most_bytes = 2000);

/// One case's variants with their counts, each marked where it diverges from the commonest. Its links are
/// "diff:VARIANT" and "raw:VARIANT".
StyledText variants_text(const OpenedRun& run, int eval, int case_index);

/// What `after` takes out is struck through, and what it puts in is underlined. With `only_changes`, a few
/// words stand for each stretch that they share.
void write_diff(StyledText& text, const Variant& before, const Variant& after, bool only_changes,
                std::size_t most_bytes = 20'000);

}  // namespace isoprobe
