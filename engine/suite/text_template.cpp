#include "engine/suite/text_template.h"

#include "engine/base/regex.h"

namespace isoprobe {

TextTemplate::TextTemplate(std::string_view text) {
    // It never backtracks: a search that was given up would leave the variables in the prompt.
    static const Regex variable(R"(\{\{\s*+((?:\s*+[^{}"\s]++)++)\s*+\}\})");
    const char* done = text.begin();
    for (const Regex::Match& match : variable.find_all(text).value_or(std::vector<Regex::Match>())) {
        texts_.emplace_back(done, match.whole.begin());
        variables_.emplace_back(match.first_group.value_or(""));
        done = match.whole.end();
    }
    texts_.emplace_back(done, text.end());
}

std::string TextTemplate::fill(const std::vector<std::string>& values) const {
    std::string text = texts_[0];
    for (std::size_t i = 0; i < values.size(); ++i) text += values[i] + texts_[i + 1];
    return text;
}

std::string TextTemplate::fill(const Dataset& dataset, const Row& row, const Location& where) const {
    std::vector<std::string> values;
    values.reserve(variables_.size());
    for (const std::string& name : variables_)
        values.push_back(dataset.require_cell(row, dataset.require_column(name, where)).text);
    return fill(values);
}

}  // namespace isoprobe
