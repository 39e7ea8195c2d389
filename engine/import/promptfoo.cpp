#include "engine/import/promptfoo.h"

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/json_limits.h"

namespace isoprobe {
namespace {

/// promptfoo's `failureReason` for a fault of the provider; 1 is a failed assertion.
constexpr int provider_error = 2;

std::string provider_name(const Json& result) {
    const Json& provider = member(result, "provider");
    return string_member(provider, string_member(provider, "label").empty() ? "id" : "label");
}

std::string prompt_label(const Json& result) {
    return dump(member(member(result, "prompt"), "label"));
}

/// Results leave out a provider's config, so two providers with one id differ only in their `promptIdx`.
class RouteNames {
public:
    explicit RouteNames(const std::vector<const Json*>& results) {
        for (const Json* result : results) {
            prompts_.try_emplace(prompt_label(*result), prompts_.size() + 1);
            Numbers& namesakes = namesakes_[{provider_name(*result), prompt_label(*result)}];
            namesakes.try_emplace(dump(member(*result, "promptIdx")), namesakes.size() + 1);
        }
    }

    std::string of(const Json& result) const {
        std::string name = provider_name(result);
        if (const Numbers& namesakes = namesakes_.at({name, prompt_label(result)}); namesakes.size() > 1)
            name += " #" + std::to_string(namesakes.at(dump(member(result, "promptIdx"))));
        if (prompts_.size() > 1) name += ", prompt " + std::to_string(prompts_.at(prompt_label(result)));
        return name;
    }

private:
    using Numbers = std::map<std::string, std::size_t>;
    Numbers prompts_;
    std::map<std::pair<std::string, std::string>, Numbers> namesakes_;
};

Row result_as_row(const Json& result, const std::string& route, int case_number) {
    const Json& response = member(result, "response");
    Row row;
    const auto set = [&](const char* column, const Json& value) {
        if (!value.is_null()) row.cells[column] = {as_text(value), !value.is_string()};
    };
    set("case", case_number);
    set("route", route);
    set("prompt", member(member(result, "prompt"), "raw"));
    set("output", member(response, "output"));
    set("score",
        member(result, "success"));  // its own verdict: its score can be under our threshold and still pass
    set("cached", member(response, "cached"));
    set("finish_reason", member(response, "finishReason"));
    set("prompt_tokens", member(member(response, "tokenUsage"), "prompt"));
    set("vars", member(result, "vars"));
    if (member(result, "failureReason") == provider_error || !member(response, "error").is_null()) {
        set("error", member(result, "error").is_null() ? Json("the provider failed") : result["error"]);
    }
    return row;
}

}  // namespace

std::optional<DatasetIndex> read_promptfoo_results(const NamedFile& file) {
    if (!file.name.ends_with(".json")) return std::nullopt;
    const std::string text = decode_text(file.bytes, file.name);
    if (text.find("\"testIdx\"") == std::string::npos) return std::nullopt;
    const bool is_too_large =
        find_json_excess(text, most_json_depth, most_json_values).kind != JsonExcess::Kind::None;
    const Json document =
        is_too_large ? parse_json(text, {file.name, 1}, "Have promptfoo write fewer results to a file")
                     : try_parse_json(text).value_or(Json());
    const Json& results = member(member(document, "results"), "results");
    if (!results.is_array() || results.empty() || !results[0].contains("testIdx")) return std::nullopt;

    std::map<std::string, int> cases;
    std::vector<const Json*> ordered;
    for (const Json& result : results) ordered.push_back(&result);
    std::ranges::stable_sort(ordered, {}, [](const Json* result) {
        const auto number = [&](const char* key) {
            return member(*result, key).is_number() ? member(*result, key).get<double>() : 0;
        };
        return std::pair(number("testIdx"), number("promptIdx"));
    });
    const RouteNames routes(ordered);

    Dataset dataset{file.name,
                    {"case", "route", "prompt", "output", "score", "cached", "finish_reason", "prompt_tokens",
                     "vars", "error"},
                    {}};
    for (const Json* result : ordered) {
        // testIdx counts repeats too, so a case is known by its variables and assertions.
        const std::string identity =
            dump(member(*result, "vars")) + dump(member(member(*result, "testCase"), "assert"));
        dataset.rows.push_back(result_as_row(*result, routes.of(*result),
                                             cases.try_emplace(identity, cases.size() + 1).first->second));
    }
    const auto rows = std::make_shared<const std::vector<Row>>(std::exchange(dataset.rows, {}));
    return DatasetIndex{std::move(dataset), rows->size(),
                        [rows](std::size_t number) { return (*rows)[number]; }};
}

}  // namespace isoprobe
