#include "engine/scoring/json_schema.h"

#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "engine/base/json.h"
#include "engine/scoring/answer.h"
#include "engine/scoring/schema_references.h"

namespace isoprobe {
namespace {

/// The validator's std::regex recurses once for each character.
bool has_long_string(const Json& value) {
    constexpr std::size_t longest = 4096;
    if (value.is_string()) return value.get_ref<const std::string&>().size() > longest;
    return value.is_structured() && std::ranges::any_of(value.items(), [](const auto& item) {
               return item.key().size() > longest || has_long_string(item.value());
           });
}

}  // namespace

JsonSchema::JsonSchema(const std::string& text)
    : schema_(std::make_shared<valijson::Schema>()),
      has_patterns_(text.find("\"pattern") != std::string::npos) {
    const Json document = try_parse_json(text).value_or(Json());
    if (!document.is_object()) throw std::invalid_argument("the schema is not a JSON object");
    for (const std::string keyword :
         {"prefixItems", "unevaluatedProperties", "unevaluatedItems", "dependentRequired", "dependentSchemas",
          "minContains", "maxContains", "$dynamicRef"}) {
        if (text.find('"' + keyword + '"') != std::string::npos)
            throw std::invalid_argument(keyword + " is not in JSON Schema draft 7");
    }
    require_finite_references(document);
    try {
        valijson::SchemaParser().populateSchema(valijson::adapters::NlohmannJsonAdapter(document), *schema_);
    } catch (const std::exception& error) {
        throw std::invalid_argument(error.what());
    }
}

std::optional<double> JsonSchema::score(std::string_view answer) const try {
    const std::optional<Json> value = parse_unfenced(answer);
    if (!value) return 0;
    if (has_patterns_ && has_long_string(*value)) return std::nullopt;
    return double(
        valijson::Validator().validate(*schema_, valijson::adapters::NlohmannJsonAdapter(*value), nullptr));
} catch (const std::regex_error&) {
    return std::nullopt;
}

}  // namespace isoprobe
