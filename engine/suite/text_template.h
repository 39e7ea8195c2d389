#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/table/dataset.h"

namespace isoprobe {

/// Text with {{variables}}. Values are inserted once, so braces in a dataset stay text.
class TextTemplate {
public:
    explicit TextTemplate(std::string_view text);

    const std::vector<std::string>& variables() const { return variables_; }
    /// `values` has one for each variable.
    std::string fill(const std::vector<std::string>& values) const;
    /// Throws InputError, at `where` for a variable that is no column.
    std::string fill(const Dataset& dataset, const Row& row, const Location& where) const;

private:
    std::vector<std::string> texts_;  // around the variables
    std::vector<std::string> variables_;
};

}  // namespace isoprobe
