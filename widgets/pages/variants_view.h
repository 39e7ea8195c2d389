#pragma once

#include "engine/analysis/analysis.h"
#include "widgets/pages/plain_document.h"

namespace isoprobe {

/// One case's variants with their counts, each marked where it parts from the commonest.
class VariantsView : public PlainDocument {
public:
    using PlainDocument::PlainDocument;
    /// A negative `case_index` shows a hint.
    void show_case(const Suite& suite, const EvalResult& result, int case_index);

protected:
    void write_marked(const std::string& text, std::size_t offset, const std::string& piece);

private:
    void write_counts(const Suite& suite, const EvalResult& result, const Variant& variant);
    void write_variant(const std::vector<Variant>& variants, std::size_t index);
};

}  // namespace isoprobe
