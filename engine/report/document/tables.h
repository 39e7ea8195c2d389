// The contents that the text, Markdown and JUnit reports share. Tables begin with a header row.
#pragma once

#include "engine/analysis/analysis.h"
#include "engine/report/document/text_layout.h"

namespace isoprobe {

Table rate_table(const Suite& suite, const EvalResult& result, RateKind kind);
Table agreement_table(const Suite& suite, const EvalResult& result);

/// Cases with several variants, the largest second variant first: a real split matters more than stray
/// replies.
std::vector<std::size_t> most_split_cases(const EvalResult& result, std::size_t most);
/// The commonest variant's start, or where another diverges from it.
std::string variant_summary(const std::vector<Variant>& variants, std::size_t index);
std::string variant_counts(const Suite& suite, const EvalResult& result, const Variant& variant);
std::string cause_heading(const Suite& suite, const Cause& cause);

}  // namespace isoprobe
