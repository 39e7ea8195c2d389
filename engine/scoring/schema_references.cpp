#include "engine/scoring/schema_references.h"

#include <charconv>
#include <unordered_map>

#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

std::string pointer_key(std::string_view token) {
    std::string key = key_of_pointer_step(token);
    for (std::size_t at = 0; (at = key.find('%', at)) != std::string::npos && at + 2 < key.size(); ++at) {
        unsigned char byte = 0;
        std::from_chars(&key[at + 1], &key[at + 3], byte, 16);
        key.replace(at, 3, 1, static_cast<char>(byte));
    }
    return key;
}

class ReferenceCheck {
public:
    explicit ReferenceCheck(const Json& root) : root_(root) {}

    void check_all_in(const Json& value) {
        chain_from(value, 0);
        if (!value.is_structured()) return;
        for (const Json& part : value) check_all_in(part);
    }

private:
    /// As leniently as the validator reads it.
    const Json& target_of(std::string_view reference) const {
        const Json* at = &root_;
        if (reference.find('#') == std::string_view::npos) return *at;
        for (const std::string_view token : split(reference.substr(reference.find('#') + 1), '/')) {
            if (token.empty()) continue;
            const std::string key = pointer_key(token);
            const std::size_t index = std::strtoull(key.c_str(), nullptr, 10);
            at = at->is_array() && index < at->size() ? &(*at)[index] : &member(*at, key);
        }
        return *at;
    }

    /// The longest chain of schemas that apply to the same value as this one.
    int chain_from(const Json& schema, int before) {
        if (!schema.is_object()) return 0;
        const auto known = lengths_.find(&schema);
        int length = known == lengths_.end() ? 0 : known->second;
        if (before + length > most_json_depth)
            throw std::invalid_argument("a $ref leads back to itself, or through over 128 others");
        if (known != lengths_.end()) return length;
        const auto follow = [&](const Json& next) {
            length = std::max(length, 1 + chain_from(next, before + 1));
        };
        if (member(schema, "$ref").is_string()) follow(target_of(string_member(schema, "$ref")));
        for (const char* keyword : {"not", "if", "then", "else"}) follow(member(schema, keyword));
        for (const char* keyword : {"allOf", "anyOf", "oneOf", "dependencies"}) {
            for (const Json& next : member(schema, keyword)) follow(next);
        }
        return lengths_[&schema] = length;
    }

    const Json& root_;
    std::unordered_map<const Json*, int> lengths_;
};

}  // namespace

void require_finite_references(const Json& schema) {
    ReferenceCheck(schema).check_all_in(schema);
}

}  // namespace isoprobe
