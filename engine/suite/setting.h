#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/base/error.h"

namespace YAML {
class Node;
}

namespace isoprobe {

/// A value in a YAML file, which may be absent. Every accessor throws InputError with the file and line.
class Setting {
public:
    static Setting parse(const std::string& text, const std::string& path);

    /// True if the key is there, even with a null value.
    bool exists() const { return exists_; }
    /// True if it has a value other than null.
    explicit operator bool() const;
    bool is_map() const;
    bool is_list() const;
    /// Not a plain scalar, so text whatever it looks like.
    bool is_quoted() const;
    const std::string& key() const { return key_; }
    const Location& location() const { return where_; }

    Setting operator[](const std::string& key) const;
    Setting require(const std::string& key, const std::string& example) const;
    /// The key's value, which may be absent but not blank: a template that left it blank meant to set it.
    Setting unless_blank(const std::string& key) const;
    /// A mapping's values, with `<<` merges applied.
    std::vector<Setting> entries() const;
    /// A list's values. A lone value counts as a list of one.
    std::vector<Setting> items() const;
    /// Refuses any other key, and suggests the nearest.
    void allow_only(const std::vector<std::string>& keys) const;

    std::string text() const;
    std::string text_or(const std::string& otherwise) const { return *this ? text() : otherwise; }
    std::string one_of(const std::vector<std::string>& choices) const;
    double number(double least, double most) const;
    long long whole_number(long long least, long long most) const;
    bool boolean() const;

    /// As a path from the suite's folder. It is added to `named_files`.
    std::string path() const;
    /// Every path that was read from this file so far.
    const std::vector<std::string>& named_files() const { return *named_files_; }

    [[noreturn]] void fail(const std::string& problem, const std::string& remedy) const;

private:
    using Paths = std::shared_ptr<std::vector<std::string>>;

    Setting(std::shared_ptr<const YAML::Node> node, std::string key, Location where, bool exists,
            Paths named_files)
        : node_(std::move(node)),
          key_(std::move(key)),
          where_(std::move(where)),
          exists_(exists),
          named_files_(std::move(named_files)) {}
    Setting child(const YAML::Node& node, const std::string& key, const YAML::Node& marker) const;
    void collect(std::vector<Setting>& found, int merge_depth) const;

    std::shared_ptr<const YAML::Node> node_;
    std::string key_;
    Location where_;
    bool exists_;
    Paths named_files_;
};

}  // namespace isoprobe
