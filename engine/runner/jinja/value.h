// The values of a Jinja template, which behave as Python's do.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace isoprobe::runner::jinja {

struct TemplateError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// A character from a request carries this bit wherever the template moves it, so that it can never become
/// part of a special token. Comparisons ignore it.
inline constexpr char32_t from_request = 0x40000000;

struct TextTraits : std::char_traits<char32_t> {
    static bool eq(char32_t a, char32_t b) { return (a | from_request) == (b | from_request); }
    static bool lt(char32_t a, char32_t b) { return (a | from_request) < (b | from_request); }
    static int compare(const char32_t* a, const char32_t* b, std::size_t count);
    static const char32_t* find(const char32_t* text, std::size_t count, const char32_t& wanted);
};
using Text = std::basic_string<char32_t, TextTraits>;

Text text_of(std::string_view utf8, char32_t mark = 0);
std::string utf8_of(const Text& text);
bool is_space(char32_t character);

/// Counts the work of one rendering on this thread, and throws once it is too much.
class WorkLimit {
public:
    WorkLimit();
    static void spend(std::size_t units);
};

class Value;
using List = std::vector<Value>;
using Dict = std::vector<std::pair<Value, Value>>;
struct Arguments;
using Function = std::function<Value(const Arguments&)>;

class Value {
public:
    struct Undefined {};
    struct None {};

    Value() = default;
    Value(None none) : held_(none) {}
    Value(bool truth) : held_(truth) {}
    Value(std::int64_t number) : held_(number) {}
    Value(double number) : held_(number) {}
    Value(Text text);
    Value(const char* text) : Value(text_of(text)) {}
    Value(List list);
    Value(Dict dict);
    Value(Function function) : held_(std::make_shared<Function>(std::move(function))) {}
    /// The only value that can be changed.
    static Value make_namespace(const Dict& dict);
    /// Every string in it is marked as the request's.
    static Value from_json(std::string_view json);

    template <class T>
    const T* get() const {
        if constexpr (std::is_trivial_v<T>) {
            return std::get_if<T>(&held_);
        } else {
            const auto* shared = std::get_if<std::shared_ptr<T>>(&held_);
            return shared == nullptr ? nullptr : shared->get();
        }
    }
    bool is_defined() const { return get<Undefined>() == nullptr; }
    bool is_absent() const { return !is_defined() || get<None>() != nullptr; }
    bool is_whole() const { return get<std::int64_t>() != nullptr || get<bool>() != nullptr; }
    bool is_number() const { return is_whole() || get<double>() != nullptr; }
    bool is_true() const;

    // These throw TemplateError for a value of another type.
    std::int64_t whole() const;
    double number() const;
    const Text& text() const;
    /// What a loop would go through.
    List items() const;
    std::int64_t length() const;

    /// An entry, item or character. It is undefined if there is none.
    Value at(const Value& key) const;
    bool contains(const Value& part) const;
    void assign(const Value& key, const Value& value) const;

    bool operator==(const Value& other) const;
    bool operator<(const Value& other) const;

private:
    void enclose(const Value& inner);

    std::variant<Undefined, None, bool, std::int64_t, double, std::shared_ptr<Text>, std::shared_ptr<List>,
                 std::shared_ptr<Dict>, std::shared_ptr<Function>>
        held_;
    int depth_ = 0;
    bool is_namespace_ = false;
};

struct Arguments {
    List positional;
    Dict named;

    Value operator()(std::size_t place, const char* name = "", const Value& otherwise = {}) const;
};

}  // namespace isoprobe::runner::jinja
