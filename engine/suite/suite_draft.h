#pragma once

#include <memory>
#include <optional>
#include <string>

namespace isoprobe {

/// A suite's text, changed one value at a time. Only the top-level section that holds the value is written
/// anew, and its comments move above it.
///
/// A key is a path such as "routes/0/model".
class SuiteDraft {
public:
    explicit SuiteDraft(std::string text = "");

    const std::string& text() const { return text_; }
    /// False while the text is no YAML mapping. It then has no values, and takes none.
    bool is_editable() const { return root_ != nullptr; }

    bool has(const std::string& key) const;
    /// A plain value, or a list of them with commas. Empty if absent, and nothing if it is anything else.
    std::optional<std::string> value(const std::string& key) const;
    /// Of a list.
    int size(const std::string& key) const;

    /// An empty `value` removes the key, and any mapping that this leaves empty. The index after a list's
    /// last adds to it.
    void set(const std::string& key, const std::string& value);
    /// From values with commas between them.
    void set_list(const std::string& key, const std::string& values);

    struct Node;

private:
    const Node* find(const std::string& key) const;
    void put(const std::string& key, const std::optional<Node>& value);

    std::string text_;
    std::shared_ptr<const Node> root_;
};

}  // namespace isoprobe
