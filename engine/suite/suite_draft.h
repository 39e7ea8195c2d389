#pragma once

#include <memory>
#include <optional>
#include <string>

namespace isoprobe {

/// A suite's text, changed one value at a time. Each change is the smallest edit that gives the wanted
/// values, so comments and layout stay.
///
/// A key is a JSON Pointer without its first slash, such as "routes/0/model".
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

    /// Whether a change had to write more than its own value anew, as when other parts share it by an anchor.
    bool was_rewritten() const { return was_rewritten_; }

    struct Node;

private:
    const Node* find(const std::string& key) const;
    void put(const std::string& key, const std::optional<Node>& value);

    std::string text_;
    std::shared_ptr<const Node> root_;
    bool was_rewritten_ = false;
};

}  // namespace isoprobe
