#include "engine/suite/cases.h"

#include <fmt/core.h>

#include "engine/base/json.h"
#include "engine/base/regex.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

std::string require_column(const Dataset& dataset, std::string_view name, const Location& asked_at) {
    if (auto column = dataset.find_column(name)) return *column;
    throw InputError(asked_at, fmt::format("{} has no column {}", dataset.path, in_quotes(name)),
                     suggest(name, dataset.columns));
}

const Cell& require_cell(const Dataset& dataset, const Row& row, const std::string& column) {
    const auto found = row.cells.find(column);
    if (found == row.cells.end())
        throw InputError({dataset.path, row.line}, "this row has no " + in_quotes(column), "Give it a value");
    return found->second;
}

/// Text with {{variables}}. Values are inserted once, so braces in a dataset stay text.
class TextTemplate {
public:
    TextTemplate(std::string_view text, const Dataset& dataset, const Location& where) : dataset_(dataset) {
        static const Regex variable(R"(\{\{\s*+([^{}"]+?)\s*\}\})");
        const char* done = text.begin();
        for (const Regex::Match& match : variable.find_all(text).value_or(std::vector<Regex::Match>())) {
            parts_.push_back({{done, match.whole.begin()},
                              require_column(dataset, match.first_group.value_or(""), where)});
            done = match.whole.end();
        }
        ending_.assign(done, text.end());
    }

    bool has_variables() const { return !parts_.empty(); }

    std::string fill(const Row& row) const {
        std::string text;
        for (const Part& part : parts_) text += part.before + require_cell(dataset_, row, part.column).text;
        return text + ending_;
    }

private:
    struct Part {
        std::string before;
        std::string column;
    };
    const Dataset& dataset_;
    std::vector<Part> parts_;
    std::string ending_;
};

std::string whole_prompt_column(const Dataset& dataset, const Location& eval) {
    for (const char* name : {"messages", "input", "prompt"}) {
        if (auto column = dataset.find_column(name)) return *column;
    }
    throw InputError(
        eval,
        fmt::format("there is no user prompt, and {} has no column messages, input or prompt", dataset.path),
        "Add `prompt: {user: \"{{COLUMN}}\"}`, with one of: " + printable(join(dataset.columns)));
}

void add_whole_prompt(const Cell& cell, const Location& where, std::vector<Message>& messages) {
    const Json list = cell.is_json ? Json::parse(cell.text) : Json();
    if (!list.is_array() || list.empty()) return messages.push_back({"user", cell.text});
    for (const Json& message : list) {
        if (!member(message, "role").is_string() || !member(message, "content").is_string()) {
            throw InputError(where, "a message lacks a role or a text",
                             R"(Write each as {"role": "user", "content": "..."})");
        }
        messages.push_back({message["role"], message["content"]});
    }
}

std::string expected_answer(const Dataset& dataset, const Row& row, const std::string& column) {
    const Cell& cell = require_cell(dataset, row, column);
    if (trim(cell.text).empty()) {
        throw InputError({dataset.path, row.line}, "this row's " + in_quotes(column) + " is empty",
                         "Give the right answer, or remove the row");
    }
    return cell.text;
}

std::string row_as_json(const Row& row) {
    Json object = Json::object();
    for (const auto& [column, cell] : row.cells)
        object[column] = cell.is_json ? Json::parse(cell.text) : Json(cell.text);
    return dump(object);
}

}  // namespace

std::vector<Case> make_cases(const Eval& eval, const Dataset& dataset, const EvalSource& source) {
    std::vector<TextTemplate> templates;
    for (std::size_t i = 0; i < eval.prompt.size(); ++i)
        templates.emplace_back(eval.prompt[i].content, dataset, source.prompt[i]);
    const bool has_user_turn = std::ranges::count(eval.prompt, "user", &Message::role) > 0;
    // Identical prompts would pass for many cases, and overstate the evidence.
    if (has_user_turn && dataset.rows.size() > 1 &&
        std::ranges::none_of(templates, &TextTemplate::has_variables)) {
        throw InputError(source.prompt.back(),
                         "the prompt uses no column, so every case would be the same request",
                         "Insert {{COLUMN}}, with one of: " + printable(join(dataset.columns)));
    }
    const std::string prompt_column = has_user_turn ? "" : whole_prompt_column(dataset, source.eval);
    const std::string expected_column =
        eval.is_scored() ? require_column(dataset, eval.expected_column, source.expected) : "";
    const std::optional<std::string> id_column = dataset.find_column("id");

    std::vector<Case> cases;
    std::map<std::string, int> lines_by_name;
    for (const Row& row : dataset.rows) {
        const Location where{dataset.path, row.line};
        Case made{id_column ? require_cell(dataset, row, *id_column).text : std::to_string(cases.size() + 1)};
        if (const auto [first, is_new] = lines_by_name.emplace(made.name, row.line); !is_new) {
            throw InputError(where,
                             fmt::format("the id {} is also on line {}", in_quotes(made.name), first->second),
                             "Give each row an id of its own, or rename that column");
        }
        for (std::size_t i = 0; i < templates.size(); ++i)
            made.messages.push_back({eval.prompt[i].role, templates[i].fill(row)});
        if (!has_user_turn) add_whole_prompt(require_cell(dataset, row, prompt_column), where, made.messages);
        if (eval.is_scored()) made.expected = expected_answer(dataset, row, expected_column);
        made.row = row_as_json(row);
        cases.push_back(std::move(made));
    }
    return cases;
}

}  // namespace isoprobe
