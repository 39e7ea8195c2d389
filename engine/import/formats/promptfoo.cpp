// promptfoo's results.
#include <algorithm>
#include <array>

#include "engine/base/json_text.h"
#include "engine/base/text.h"
#include "engine/import/formats/log_entry.h"
#include "engine/table/json_rows.h"

namespace isoprobe {
namespace {

/// promptfoo's `failureReason` for a fault of the provider; 1 is a failed assertion.
constexpr int provider_error = 2;

std::string provider_name(const LogEntry& result) {
    const Json provider = result["provider"];
    return string_member(provider, string_member(provider, "label").empty() ? "id" : "label");
}

std::string prompt_label(const LogEntry& result) {
    return dump(member(result["prompt"], "label"));
}

/// testIdx counts repeats too, and differs between files, so a test is known by its variables and assertions.
std::string test_identity(const LogEntry& result) {
    return dump(result["vars"]) + dump(member(result["testCase"], "assert"));
}

/// Its own verdict, since its score can be under our threshold and still pass. Nothing if it failed only
/// because a grader did.
Json promptfoo_verdict(const LogEntry& result) {
    const Json grading = result["gradingResult"];
    const auto is_grader_error = [](const Json& part) {
        return value_at(part, "/metadata/graderError") == true;
    };
    const Json& parts = member(grading, "componentResults");
    const bool has_failed_fairly = std::ranges::any_of(parts, [&](const Json& part) {
        return member(part, "pass") == false && !is_grader_error(part) &&
               member(part, "componentResults").empty() && !member(part, "metadata").contains("assertionSet");
    });
    const bool lacks_grade = is_grader_error(grading) || std::ranges::any_of(parts, is_grader_error);
    return lacks_grade && !has_failed_fairly ? Json() : result["success"];
}

/// Results leave out a provider's config, so two providers with one id differ only in their `promptIdx`.
using Namesakes = std::map<std::pair<std::string, std::string>, std::map<std::string, std::size_t>>;

std::string promptfoo_route(const LogEntry& result, const Namesakes& all, const LogFacts& facts) {
    std::string name = provider_name(result);
    if (const auto& namesakes = all.at({name, prompt_label(result)}); namesakes.size() > 1)
        name += " #" + std::to_string(namesakes.at(dump(result["promptIdx"])));
    if (facts.promptfoo_prompts.size() > 1)
        name += ", prompt " + std::to_string(facts.promptfoo_prompts.at(prompt_label(result)));
    return name;
}

DatasetIndex in_order_of_tests(DatasetIndex results) {
    std::vector<std::array<double, 3>> order(results.size);
    for (std::size_t number = 0; number < results.size; ++number) {
        const LogEntry result(results.row(number));
        const auto index = [&](const char* name) { return parse_number(as_text(result[name])).value_or(0); };
        order[number] = {index("testIdx"), index("promptIdx"), double(number)};
    }
    std::ranges::sort(order);
    results.row = [order, read = results.row](std::size_t number) {
        return read(static_cast<std::size_t>(order[number][2]));
    };
    return results;
}

}  // namespace

std::optional<LogRows> read_promptfoo(const NamedFile& file, std::string_view first,
                                      const SharedLogFacts& facts) {
    const auto list_in = [](std::string_view document) {
        return json_member(json_member(document, "results"), "results");
    };
    if (const std::string_view list = list_in(first);
        list.empty() || json_member(first_json_value(list.substr(1)), "testIdx").empty())
        return std::nullopt;
    DatasetIndex results = in_order_of_tests(index_json_rows(
        file, [&](std::string_view document, const auto& add) { each_json_entry(list_in(document), add); }));
    Namesakes namesakes;
    const auto number_in = [](auto& numbers, const std::string& name) {
        numbers.try_emplace(name, numbers.size() + 1);
    };
    for (std::size_t number = 0; number < results.size; ++number) {
        const LogEntry result(results.row(number));
        number_in(facts->promptfoo_tests, test_identity(result));
        number_in(facts->promptfoo_prompts, prompt_label(result));
        number_in(namesakes[{provider_name(result), prompt_label(result)}], dump(result["promptIdx"]));
    }
    return adapt_rows(
        std::move(results), {"case", "score", "cached"}, {"vars"}, [namesakes, facts](LogEntry& result) {
            const Json response = result["response"];
            result.set("case", facts->promptfoo_tests.at(test_identity(result)));
            result.set("route", promptfoo_route(result, namesakes, *facts));
            result.set("prompt", member(result["prompt"], "raw"));
            result.set("output", member(response, "output"));
            result.set("score", promptfoo_verdict(result));
            result.set("cached", member(response, "cached"));
            result.set("finish_reason", member(response, "finishReason"));
            result.set("prompt_tokens", value_at(response, "/tokenUsage/prompt"));
            const bool has_failed =
                result["failureReason"] == provider_error || !member(response, "error").is_null();
            result.set("error",
                       has_failed ? first_of({result.plain("error"), "the provider failed"}) : Json());
            return true;
        });
}

}  // namespace isoprobe
