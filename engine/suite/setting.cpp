#include "engine/suite/setting.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "engine/base/text.h"
#include "engine/suite/yaml_limits.h"

namespace isoprobe {

Setting Setting::parse(const std::string& text, const std::string& path) {
    try {
        const std::string lines = text.find('\n') == std::string::npos ? replace_all(text, "\r", "\n") : text;
        require_bounded_yaml(lines, path);
        std::vector<YAML::Node> documents = YAML::LoadAll(lines);
        std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
        if (documents.size() > 1) {
            throw InputError({path, documents[1].Mark().line + 1}, "a second YAML document begins here",
                             "Keep one suite in a file");
        }
        return {std::make_shared<YAML::Node>(documents.empty() ? YAML::Node() : documents[0]),
                "the suite",
                {path, 1},
                true,
                std::make_shared<std::vector<std::string>>()};
    } catch (const YAML::Exception& error) {
        // Neither can be seen, and the parser notices only further on.
        for (const auto& [invisible, name] : {std::pair{"\n\t", "a tab"},
                                              {":\u00a0", "a no-break space"},
                                              {"\n\u00a0", "a no-break space"}}) {
            const std::size_t at = text.find(invisible);
            if (at != std::string::npos)
                throw InputError({path, line_at(text, at + 1)},
                                 std::string("invalid YAML: there is ") + name + " here", "Use plain spaces");
        }
        throw InputError({path, error.mark.line + 1}, "invalid YAML: " + printable(error.msg),
                         "Indent with spaces, and put text with a colon, brace, question mark or backslash "
                         "in single quotes");
    }
}

Setting::operator bool() const {
    return exists_ && !node_->IsNull();
}

bool Setting::is_map() const {
    return exists_ && node_->IsMap();
}

bool Setting::is_list() const {
    return exists_ && node_->IsSequence();
}

bool Setting::is_quoted() const {
    return exists_ && node_->Tag() == "!";
}

void Setting::fail(const std::string& problem, const std::string& remedy) const {
    throw InputError(where_, problem, remedy);
}

Setting Setting::child(const YAML::Node& node, const std::string& key, const YAML::Node& marker) const {
    return Setting(std::make_shared<YAML::Node>(node), key, {where_.file, marker.Mark().line + 1}, true,
                   named_files_);
}

void Setting::collect(std::vector<Setting>& found, int merge_depth) const {
    if (!is_map()) fail(key_ + " must be a mapping", "Write it as key: value pairs");
    if (merge_depth > 4) fail("merges are nested too deeply", "Write the keys out");
    std::vector<std::string> own_keys;
    std::vector<Setting> merged;
    for (const auto& pair : *node_) {
        const Setting entry = child(pair.second, pair.first.Scalar(), pair.first);
        if (std::ranges::find(own_keys, entry.key_) != own_keys.end()) {
            entry.fail("the key " + in_quotes(entry.key_) + " appears twice", "Remove one");
        }
        own_keys.push_back(entry.key_);
        if (entry.key_ == "<<") {
            merged = entry.items();
        } else if (std::ranges::find(found, entry.key_, &Setting::key_) == found.end()) {
            found.push_back(entry);
        }
    }
    for (const Setting& source : merged) source.collect(found, merge_depth + 1);
}

std::vector<Setting> Setting::entries() const {
    std::vector<Setting> found;
    if (*this) collect(found, 0);
    return found;
}

std::vector<Setting> Setting::items() const {
    if (!is_list()) return *this ? std::vector{*this} : std::vector<Setting>();
    std::vector<Setting> found;
    for (const YAML::Node& item : *node_) found.push_back(child(item, "an entry of " + key_, item));
    return found;
}

Setting Setting::operator[](const std::string& key) const {
    for (Setting& entry : entries()) {
        if (entry.key_ == key) return std::move(entry);
    }
    return {nullptr, key, where_, false, named_files_};
}

Setting Setting::require(const std::string& key, const std::string& example) const {
    Setting value = (*this)[key];
    if (!value || (value.is_list() && value.items().empty())) {
        value.fail(fmt::format("{} has no {}", key_, key), fmt::format("Add `{}: {}`", key, example));
    }
    return value;
}

Setting Setting::unless_blank(const std::string& key) const {
    Setting value = (*this)[key];
    if (value.exists() && (!value || (value.is_map() && value.entries().empty())))
        value.fail(key + " has no value", "Give it one, or remove the key");
    return value;
}

std::string Setting::path() const {
    const std::string name = text();
    // Messages show a path as it is.
    if (printable(name, name.size()) != name)
        fail("the path " + in_quotes(name) + " holds a control character", "Keep it on one line");
    return named_files_->emplace_back(std::filesystem::path(where_.file).parent_path() / name);
}

void Setting::allow_only(const std::vector<std::string>& keys) const {
    for (const Setting& entry : entries()) {
        if (std::ranges::find(keys, entry.key_) == keys.end()) {
            entry.fail(fmt::format("unknown key {} in {}", in_quotes(entry.key_), key_),
                       suggest(entry.key_, keys));
        }
    }
}

std::string Setting::text() const {
    if (!*this) fail(key_ + " has no value", "Give it one");
    if (!node_->IsScalar()) fail(key_ + " must be text", "Put it in quotes if it begins with { or [");
    return repair_utf8(node_->Scalar());
}

std::string Setting::one_of(const std::vector<std::string>& choices) const {
    std::string value = text();
    if (std::ranges::find(choices, value) == choices.end()) {
        fail(fmt::format("{} cannot be {}", key_, in_quotes(value)), suggest(value, choices));
    }
    return value;
}

double Setting::number(double least, double most) const {
    const auto value = parse_number(text());
    if (!value || *value < least || *value > most) {
        fail(fmt::format("{} cannot be {}", key_, in_quotes(text())),
             fmt::format("Use a number from {} to {}", least, most));
    }
    return *value;
}

long long Setting::whole_number(long long least, long long most) const {
    const std::string digits = text();
    long long value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || *end != '\0' || value < least || value > most) {
        fail(fmt::format("{} cannot be {}", key_, in_quotes(digits)),
             fmt::format("Use a whole number from {} to {}", least, most));
    }
    return value;
}

bool Setting::boolean() const {
    const std::string word = text();
    bool value = false;
    if (!YAML::convert<bool>::decode(*node_, value))
        fail(fmt::format("{} cannot be {}", key_, in_quotes(word)), "Use true or false");
    return value;
}

}  // namespace isoprobe
