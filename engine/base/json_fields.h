// JSON for a struct that lists its keys once, for both directions:
//
//     static void each_field(Price& price, auto visit) { visit("input", price.input); }
//
// A key that the JSON lacks keeps its default, which is how keys are added without a new version of a format.
#pragma once

#include "engine/base/json_numbers.h"

namespace isoprobe {

/// Marks a key that is written only where it is set, so that adding one leaves old digests alone.
struct IfSet {
    const char* key;
    operator const char*() const { return key; }  // NOLINT(google-explicit-constructor)
};

template <class T>
concept HasFields = requires(T& value) {
    each_field(value, [](const char*, auto&) {});
};
template <class T>
concept IsOptional = std::same_as<T, std::optional<typename T::value_type>>;

enum class EmptyText { Kept, AsNull };

template <class Out, EmptyText Empty, class T>
Out fields_to_json(const T& value) {
    if constexpr (HasFields<T>) {
        Out object;
        each_field(const_cast<T&>(value), [&]<class Key, class Field>(Key key, const Field& field) {
            if constexpr (std::same_as<Key, IfSet>) {
                if (field == Field()) return;
            }
            object[static_cast<const char*>(key)] = fields_to_json<Out, Empty>(field);
        });
        return object;
    } else if constexpr (IsOptional<T>) {
        return value ? fields_to_json<Out, Empty>(*value) : Out();
    } else if constexpr (requires { requires HasFields<typename T::value_type>; }) {
        Out list = Out::array();
        for (const auto& item : value) list.push_back(fields_to_json<Out, Empty>(item));
        return list;
    } else if constexpr (std::is_enum_v<T>) {
        return name_of(value);
    } else if constexpr (std::same_as<T, std::string> && Empty == EmptyText::AsNull) {
        return value.empty() ? Out() : Out(value);
    } else {
        return value;
    }
}

/// Throws Json::exception for a value of the wrong type.
template <class T>
void fields_from_json(const Json& json, T& value) {
    if (json.is_null()) return;
    if constexpr (HasFields<T>) {
        each_field(value, [&](const char* key, auto& field) { fields_from_json(member(json, key), field); });
    } else if constexpr (IsOptional<T>) {
        fields_from_json(json, value.emplace());
    } else if constexpr (requires { requires HasFields<typename T::value_type>; }) {
        for (const Json& item : json) fields_from_json(item, value.emplace_back());
    } else if constexpr (std::signed_integral<T>) {
        value = whole_number_of<T>(json);
    } else {
        json.get_to(value);
    }
}

}  // namespace isoprobe
