#include "engine/suite/cases.h"

#include <fmt/format.h>

#include <set>
#include "engine/base/digest.h"
#include "engine/base/json.h"
#include "engine/base/json_text.h"
#include "engine/base/text.h"
#include "engine/providers/conversation.h"
#include "engine/scoring/scorer.h"
#include "engine/suite/service_body.h"
#include "engine/suite/suite_file.h"
#include "engine/suite/text_template.h"

namespace isoprobe {
namespace {

const std::vector<std::string> prompt_columns{"messages", "input", "prompt"};

std::optional<std::string> first_column(const Dataset& dataset, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
        if (auto column = dataset.find_column(name)) return column;
    }
    return std::nullopt;
}

void add_whole_prompt(const Cell& cell, const Location& where, std::vector<Message>& messages) {
    // A CSV has no types, so a list of messages is known there by its shape.
    const Json list = try_parse_json(cell.text).value_or(Json());
    if (!list.is_array() || list.empty() || !(cell.is_json || list[0].contains("role")))
        return messages.push_back({"user", cell.text});
    const auto is_whole = [](const Json& message) {
        return !message.contains("role") || !member(message, "content").empty() ||
               message.contains("parts") || !member(message, "tool_calls").empty() ||
               member(message, "function_call").is_object();
    };
    if (!is_conversation(list) || !std::ranges::all_of(list, is_whole))
        throw InputError(where, "a message lacks a role or a text",
                         R"(Write each as {"role": "user", "content": "..."})");
    Conversation read = read_conversation({}, list);
    if (!read.other_part.empty())
        throw InputError(where, "a message has a part of the type " + in_quotes(read.other_part),
                         "Use only text, tool calls and their results");
    std::ranges::move(read.messages, std::back_inserter(messages));
}

class CaseMaker {
public:
    CaseMaker(Eval& eval, const EvalSource& source)
        : eval_(eval), source_(source), extract_expected_(eval.extract_expected) {
        std::vector<std::string> wanted = TextTemplate(eval.scorer.value.value_or("")).variables();
        for (const Message& message : eval.prompt)
            std::ranges::copy(templates_.emplace_back(message.content).variables(),
                              std::back_inserter(wanted));
        const bool has_user_turn = std::ranges::count(eval.prompt, "user", &Message::role) > 0;
        if (!has_user_turn) std::ranges::copy(prompt_columns, std::back_inserter(wanted));
        if (!eval.expected_column.empty()) wanted.push_back(eval.expected_column);
        for (const Route& route : source.routes) {
            if (route.is_plain_http()) std::ranges::copy(columns_in_body(route), std::back_inserter(wanted));
        }
        dataset_ = read_dataset(source.dataset_path, wanted, source.encoding);
        sends_only_rows_ =
            eval.app || (!source.routes.empty() && std::ranges::all_of(source.routes, &Route::is_plain_http));
        if (sends_only_rows_) templates_.clear();
        if (!sends_only_rows_) has_user_turn ? require_variables() : find_prompt_column();
        if (!eval.group.empty()) eval.group = dataset_.require_column(eval.group, source.eval);
        find_expected_columns();
        require_holdable_texts();
    }

    std::vector<std::string> make() {
        std::vector<std::string> contents;
        const std::optional<std::string> id_column = dataset_.find_column("id");
        const ReplyScorer scorer(eval_);
        std::map<std::string, int> lines_by_name;
        for (const Row& row : dataset_.rows) {
            const Location where{dataset_.path, row.line};
            Case made{id_column ? std::string(trim(dataset_.require_cell(row, *id_column).text))
                                : std::to_string(eval_.cases.size() + 1)};
            if (const auto [first, is_new] = lines_by_name.emplace(made.name, row.line); !is_new) {
                throw InputError(
                    where, fmt::format("the id {} is also on line {}", in_quotes(made.name), first->second),
                    "Give each row an id of its own, or rename that column");
            }
            for (std::size_t i = 0; i < templates_.size(); ++i)
                made.messages.push_back(
                    {eval_.prompt[i].role, templates_[i].fill(dataset_, row, source_.prompt[i])});
            if (prompt_column_)
                add_whole_prompt(dataset_.require_cell(row, *prompt_column_), where, made.messages);
            made.expected = expected_of(row, where);
            try {
                if (made.expected) scorer.check_expected(*made.expected);
            } catch (const std::invalid_argument& error) {
                throw InputError(
                    eval_.scorer.value ? source_.scorer : where,
                    fmt::format("the scorer cannot use {}: {}", in_quotes(*made.expected), error.what()),
                    "Fix the value, or set `extract_expected` or another `scorer`");
            }
            made.row = row_as_json(row);
            if (sends_only_rows_) made.messages = {{"user", row_without_answers(row)}};
            require_service_columns(made, where);
            contents.push_back(sends_only_rows_ ? Digest().add(made.messages[0].content).finish()
                                                : content_of(row));
            eval_.cases.push_back(std::move(made));
        }
        return contents;
    }

private:
    /// It stands for the prompt wherever a case is shown or matched.
    std::string row_without_answers(Row row) const {
        for (const std::string& column : expected_columns_) row.cells.erase(column);
        return row_as_json(row);
    }

    void require_service_columns(const Case& made, const Location& where) const {
        for (const Route& route : source_.routes) {
            if (!route.is_plain_http()) continue;
            if (dataset_.rows.size() > 1 && columns_in_body(route).empty())
                throw InputError(source_.eval,
                                 "the body of " + in_quotes(route.name) +
                                     " uses no column, so every case would be the same request",
                                 "Insert {{COLUMN}}, with one of: " + listed_columns());
            try {
                service_request(route, made);
            } catch (const std::out_of_range& column) {
                throw InputError(where,
                                 "this row has no " + in_quotes(column.what()) + " for the body of " +
                                     in_quotes(route.name),
                                 suggest(column.what(), dataset_.columns));
            }
        }
    }

    std::string content_of(const Row& row) const {
        std::set<std::string> cells;
        if (prompt_column_) cells.insert(dataset_.require_cell(row, *prompt_column_).text);
        for (const TextTemplate& text : templates_) {
            for (const std::string& name : text.variables()) {
                if (const auto cell = row.cells.find(dataset_.find_column(name).value_or(""));
                    cell != row.cells.end())
                    cells.insert(cell->second.text);
            }
        }
        return Digest().add(join({cells.begin(), cells.end()}, "\n")).finish();
    }

    std::string listed_columns() const { return printable(join(dataset_.columns)); }

    /// Identical prompts would pass for many cases, and overstate the evidence.
    void require_variables() const {
        if (dataset_.rows.size() == 1 || std::ranges::any_of(templates_, [](const TextTemplate& text) {
                return !text.variables().empty();
            }))
            return;
        throw InputError(source_.prompt.back(),
                         "the prompt uses no column, so every case would be the same request",
                         "Insert {{COLUMN}}, with one of: " + listed_columns());
    }

    /// Each case holds its own copy of the prompt, so two small files can ask for any amount of memory.
    void require_holdable_texts() const {
        std::map<std::string, double> column_bytes;
        for (const Row& row : dataset_.rows) {
            for (const auto& [column, cell] : row.cells) column_bytes[column] += double(cell.text.size());
        }
        double bytes = 0;
        const auto add = [&](const std::string& text) {
            bytes += double(text.size()) * double(dataset_.rows.size());
            const TextTemplate parsed(text);
            for (const std::string& name : parsed.variables())
                bytes += column_bytes[dataset_.find_column(name).value_or("")];
        };
        for (const Message& message : eval_.prompt) add(message.content);
        add(eval_.scorer.value.value_or(""));
        if (bytes > most_case_bytes)
            throw InputError(source_.eval, "the prompts of this eval add up to over 4 GiB",
                             "Use fewer cases");
    }

    void find_prompt_column() {
        prompt_column_ = first_column(dataset_, prompt_columns);
        if (prompt_column_) return;
        throw InputError(
            source_.eval,
            fmt::format("there is no user prompt, and {} has no column messages, input or prompt",
                        dataset_.path),
            "Add `prompt: {user: \"{{COLUMN}}\"}`, with one of: " + listed_columns());
    }

    void find_expected_columns() {
        Scorer& scorer = eval_.scorer;
        // OpenAI Evals has `ideal` and Inspect `target`, beside `input`.
        const auto of_layout =
            dataset_.find_column("input") ? first_column(dataset_, {"ideal", "target"}) : std::nullopt;
        if (!source_.expected_is_set && !scorer.value) eval_.expected_column = of_layout.value_or("");
        if (!eval_.expected_column.empty())
            expected_columns_ = {dataset_.require_column(eval_.expected_column, source_.expected)};
        if (scorer.type.empty() && (eval_.expected_column.empty() ? !source_.expected_is_set
                                                                  : eval_.expected_column == "__expected")) {
            expected_columns_ = dataset_.columns;
            std::erase_if(expected_columns_, [](const std::string& name) {
                return !lower_case(name).starts_with("__expected");
            });
            if (!expected_columns_.empty()) scorer.type = "assertions";
            refuse_promptfoo_settings();
        }
        if (expected_columns_.empty()) {
            if (!eval_.is_scored() || scorer.value || !needs_expected(scorer)) return;
            throw InputError(source_.scorer, "the scorer has nothing to compare with",
                             "Add `expected: COLUMN`, or a `value` to the scorer");
        }
        if (scorer.type.empty()) scorer.type = "equals";
        const auto lists_answers = [&](const Row& row) {
            return is_list(dataset_.require_cell(row, expected_columns_[0]));
        };
        scorer.any_expected = expected_columns_[0] == of_layout && !scorer.type.ends_with("-any") &&
                              !scorer.type.ends_with("-all") &&
                              std::ranges::any_of(dataset_.rows, lists_answers);
    }

    /// They change a test's prompt or its verdict, so they cannot be passed over.
    void refuse_promptfoo_settings() const {
        for (const std::string& column : dataset_.columns) {
            const std::string name = lower_case(column.substr(0, column.find(':')));
            const auto is_filled = [&](const Row& row) {
                return row.cells.contains(column) && !trim(row.cells.at(column).text).empty();
            };
            if (std::ranges::count(std::array{"__prefix", "__suffix", "__threshold", "__config"}, name) > 0 &&
                std::ranges::any_of(dataset_.rows, is_filled))
                throw InputError({dataset_.path},
                                 "promptfoo's column " + in_quotes(column) + " is not supported",
                                 "Move what it says into the suite, and remove it");
        }
    }

    static bool is_list(const Cell& cell) { return cell.is_json && cell.text.starts_with('['); }

    std::optional<std::string> expected_of(const Row& row, const Location& where) const {
        if (eval_.scorer.value) {
            std::string value = TextTemplate(*eval_.scorer.value).fill(dataset_, row, source_.scorer);
            // Every reply contains nothing, starts with it and matches it.
            if (trim(value).empty() && needs_expected(eval_.scorer) && eval_.scorer.type != "equals")
                throw InputError(where, "the scorer's value is empty for this row",
                                 "Give it one, or remove the row");
            return value;
        }
        if (expected_columns_.empty()) return std::nullopt;
        Json list = Json::array();
        if (eval_.scorer.type == "assertions") {
            for (const std::string& column : expected_columns_) {
                if (row.cells.contains(column))
                    list.push_back(trim(TextTemplate(row.cells.at(column).text).fill(dataset_, row, where)));
            }
            return dump(list);
        }
        const Cell& cell = dataset_.require_cell(row, expected_columns_[0]);
        if (!eval_.scorer.any_expected) return extract_expected(extract_expected_, cell.text, where);
        const auto add = [&](const std::string& answer) {
            list.push_back(extract_expected(extract_expected_, answer, where));
        };
        is_list(cell)
            ? each_json_entry(cell.text, [&](std::string_view answer) { add(unquoted_json(answer)); })
            : add(cell.text);
        return dump(list);
    }

    Eval& eval_;
    const EvalSource& source_;
    AnswerExtractor extract_expected_;
    std::vector<TextTemplate> templates_;
    Dataset dataset_;
    std::optional<std::string> prompt_column_;
    bool sends_only_rows_ = false;
    std::vector<std::string> expected_columns_;
};

}  // namespace

std::vector<std::string> load_cases(Eval& eval, const EvalSource& source) {
    return CaseMaker(eval, source).make();
}

std::string extract_expected(const AnswerExtractor& rule, const std::string& value, const Location& where) {
    if (trim(value).empty())
        throw InputError(where, "this row's expected value is empty",
                         "Give the right answer, or remove the row");
    const std::optional<std::string> found = rule(value);
    if (!found || found->empty())
        throw InputError(where, "the rule for expected values finds nothing in " + in_quotes(value),
                         "Fix the value or the rule");
    return *found;
}

void limit_cases(Eval& eval, const std::vector<std::string>& contents, int limit, std::uint64_t seed) {
    if (std::ssize(eval.cases) <= limit) return;
    eval.cases_left_out = static_cast<int>(eval.cases.size()) - limit;
    if (seed != usual_seed) eval.limit_seed = seed;
    std::map<std::string, int> repeats;
    std::vector<std::string> lots(contents.size());
    std::ranges::transform(contents, lots.begin(), [&](const std::string& content) {
        return Digest().add(fmt::format("{} {} ", seed, repeats[content]++)).add(content).finish();
    });
    std::vector<std::string> sorted = lots;
    std::ranges::nth_element(sorted, sorted.begin() + limit);
    std::vector<Case> kept;
    for (std::size_t index = 0; index < lots.size(); ++index) {
        if (lots[index] < sorted[limit]) kept.push_back(std::move(eval.cases[index]));
    }
    eval.cases = std::move(kept);
}

}  // namespace isoprobe
