#include "engine/suite/suite_draft.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <span>

#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {

/// With aliases written out, so that a change to one place changes no other.
struct SuiteDraft::Node {
    enum class Kind { Null, Plain, Quoted, List, Mapping };
    Kind kind = Kind::Null;
    std::string text;
    std::string name;  ///< in its mapping
    std::vector<Node> children;
    bool is_inline = false;
    std::size_t offset = 0;  ///< in the text: of its name, or in a list of itself

    bool is_scalar() const { return kind == Kind::Plain || kind == Kind::Quoted; }
    bool operator==(const Node& other) const {
        return (kind == other.kind || (is_scalar() && other.is_scalar())) && text == other.text &&
               name == other.name && children == other.children;
    }
};

namespace {

using DraftNode = SuiteDraft::Node;
using DraftPath = std::span<const std::string>;

DraftNode copy_tree(const YAML::Node& source, int depth, int& nodes_left) {
    // An alias can hold itself, or double the size at each step.
    if (depth > 64 || --nodes_left < 0) throw std::length_error("too large");
    if (source.IsScalar())
        return {source.Tag() == "!" ? DraftNode::Kind::Quoted : DraftNode::Kind::Plain, source.Scalar()};
    if (!source.IsMap() && !source.IsSequence()) return {};
    DraftNode node{.kind = source.IsMap() ? DraftNode::Kind::Mapping : DraftNode::Kind::List,
                   .is_inline = source.Style() == YAML::EmitterStyle::Flow};
    for (const auto& entry : source) {
        DraftNode& child = node.children.emplace_back(copy_tree(
            source.IsMap() ? entry.second : static_cast<const YAML::Node&>(entry), depth + 1, nodes_left));
        child.offset = (source.IsMap() ? entry.first.Mark() : entry.Mark()).pos;
        if (source.IsMap()) child.name = entry.first.Scalar();
    }
    return node;
}

std::optional<DraftNode> parse_draft(const std::string& text) try {
    int nodes_left = 50'000;
    DraftNode root = copy_tree(YAML::Load(text), 0, nodes_left);
    if (root.kind == DraftNode::Kind::Null) root.kind = DraftNode::Kind::Mapping;
    return root.kind == DraftNode::Kind::Mapping ? std::optional(root) : std::nullopt;
} catch (const std::exception&) {
    return std::nullopt;
}

void emit_tree(const DraftNode& node, YAML::Emitter& out) {
    if (node.kind == DraftNode::Kind::Quoted) out << YAML::DoubleQuoted;
    if (node.is_scalar()) return void(out << node.text);
    if (node.kind == DraftNode::Kind::Null) return void(out << YAML::Null);
    const bool is_mapping = node.kind == DraftNode::Kind::Mapping;
    if (node.is_inline || node.children.empty()) out << YAML::Flow;
    out << (is_mapping ? YAML::BeginMap : YAML::BeginSeq);
    for (const DraftNode& child : node.children) {
        if (is_mapping) out << YAML::Key << child.name << YAML::Value;
        emit_tree(child, out);
    }
    out << (is_mapping ? YAML::EndMap : YAML::EndSeq);
}

/// A value as YAML whose later lines begin with `line_break`. With none it is on one line.
std::string spell(DraftNode node, const std::string& line_break = "") {
    node.is_inline = node.is_inline || line_break.empty();
    YAML::Emitter out;
    emit_tree(node, out);
    return replace_all(out.c_str(), "\n", line_break);
}

/// For a suite that is JSON, which other programs may read as such.
std::string spell_as_json(const DraftNode& node, bool with_name) {
    const std::string name = with_name ? dump(Json(node.name)) + ": " : "";
    if (node.kind == DraftNode::Kind::Null) return name + "null";
    if (node.is_scalar()) {
        const Json plain = try_parse_json(node.text).value_or(Json());
        const bool is_literal =
            node.kind == DraftNode::Kind::Plain && (plain.is_number() || plain.is_boolean());
        return name + (is_literal ? node.text : dump(Json(node.text)));
    }
    const bool is_mapping = node.kind == DraftNode::Kind::Mapping;
    std::vector<std::string> entries;
    entries.reserve(node.children.size());
    for (const DraftNode& child : node.children) entries.push_back(spell_as_json(child, is_mapping));
    return name + (is_mapping ? "{" + join(entries) + "}" : "[" + join(entries) + "]");
}

std::vector<std::string> steps_of(const std::string& key) {
    std::vector<std::string> steps;
    for (const std::string_view step : split(key, '/')) steps.push_back(key_of_pointer_step(step));
    return steps;
}

template <class Node>
Node* child_named(Node& node, std::string_view name) {
    if (node.kind == DraftNode::Kind::List) {
        const double index = parse_number(name).value_or(-1);
        return index >= 0 && index < double(node.children.size()) ? &node.children[std::size_t(index)]
                                                                  : nullptr;
    }
    const auto found = std::ranges::find(node.children, name, &DraftNode::name);
    return found == node.children.end() ? nullptr : &*found;
}

void put_at(DraftNode& node, DraftPath path, const std::optional<DraftNode>& value) {
    DraftNode* child = child_named(node, path[0]);
    if (child == nullptr && !value) return;
    if (child == nullptr) {
        const bool is_list = node.kind != DraftNode::Kind::Mapping && parse_number(path[0]).has_value();
        if (node.children.empty()) node.is_inline = false;
        node.kind = is_list ? DraftNode::Kind::List : DraftNode::Kind::Mapping;
        node.text.clear();
        child = &node.children.emplace_back(DraftNode{.name = is_list ? "" : std::string(path[0])});
    }
    if (path.size() > 1) {
        put_at(*child, path.subspan(1), value);
    } else if (value) {
        const std::string name = child->name;
        (*child = *value).name = name;
    }
    const bool is_spent =
        path.size() == 1 || (child->children.empty() && node.kind == DraftNode::Kind::Mapping);
    if (!value && is_spent) node.children.erase(node.children.begin() + (child - node.children.data()));
}

/// yaml-cpp drops comments when it writes, and tells only where a value begins. So edits of the text are
/// tried from the shortest up, and the first that reads back as the wanted values is taken.
class TextEdit {
public:
    TextEdit(const std::string& text, const DraftNode& old_root, const DraftNode& wanted)
        : text_(text), old_root_(old_root), wanted_(wanted) {}

    /// Changes the one child in which `was` and `now` differ. The text of `was` ends before `limit`.
    std::optional<std::string> within(const DraftNode& was, const DraftNode& now, std::size_t limit) {
        if (was.kind != now.kind || was.children.empty() || now.children.empty()) return std::nullopt;
        const auto [old, changed] = std::ranges::mismatch(was.children, now.children);
        if (old == was.children.end()) return add(was, *changed, limit);
        if (old + 1 != was.children.end()) limit = old[1].offset;
        if (now.children.size() < was.children.size()) return remove(*old, limit);
        if (auto edited = within(*old, *changed, limit)) return edited;
        is_rewrite = is_rewrite || (!old->children.empty() && !changed->children.empty());
        return replace(was, *old, *changed, limit);
    }

    std::string whole() const {
        return (is_json_ ? spell_as_json(wanted_, false)
                         : comments_in(0, text_.size()) + spell(wanted_, "\n")) +
               "\n";
    }

    bool is_rewrite = false;

private:
    std::size_t line_start(std::size_t offset) const { return text_.rfind('\n', offset) + 1; }

    /// Goes on in the column of `offset`.
    std::string line_break(const DraftNode& parent, std::size_t offset) const {
        const std::size_t column =
            (parent.kind == DraftNode::Kind::List ? text_.rfind('-', offset - 1) : offset) -
            line_start(offset);
        return (text_.find("\r\n") == std::string::npos ? "\n" : "\r\n") +
               std::string(std::min<std::size_t>(column, 200), ' ');
    }

    std::string spell_entry(const DraftNode& parent, const DraftNode& entry, std::size_t offset) const {
        if (is_json_) return spell_as_json(entry, parent.kind == DraftNode::Kind::Mapping);
        const DraftNode alone{.kind = parent.kind, .children = {entry}};
        if (!parent.is_inline) return spell(alone, line_break(parent, offset));
        const std::string braced = spell(alone);
        return braced.substr(1, braced.size() - 2);
    }

    std::optional<std::string> add(const DraftNode& parent, const DraftNode& entry, std::size_t limit) const {
        const std::size_t last = parent.children.back().offset;
        const bool has_own_line = is_json_ && parent.kind == DraftNode::Kind::Mapping &&
                                  text_.find_first_not_of(' ', line_start(last)) == last;
        const std::string comma = has_own_line ? "," + line_break(parent, last) : ", ";
        const std::string added =
            (parent.is_inline ? comma : line_break(parent, last)) + spell_entry(parent, entry, last);
        for (const std::size_t end : ends(last, limit)) {
            const bool cuts_off_comment =
                text_.substr(end, text_.find('\n', end) - end).find('#') != std::string::npos;
            if (!parent.is_inline && cuts_off_comment) continue;
            if (auto edited = attempt(end, end, added)) return edited;
        }
        return std::nullopt;
    }

    std::optional<std::string> remove(const DraftNode& entry, std::size_t limit) const {
        const std::size_t line_end = text_.find_last_not_of("\r\n", line_start(entry.offset) - 1) + 1;
        for (const std::size_t begin :
             {std::max(line_end, text_.rfind(',', entry.offset) + 1) - 1, line_end}) {
            for (const std::size_t end : ends(entry.offset, limit)) {
                if (auto edited = attempt(begin, end, "")) return edited;
            }
        }
        return attempt(entry.offset, limit, "");
    }

    std::optional<std::string> replace(const DraftNode& parent, const DraftNode& old, const DraftNode& entry,
                                       std::size_t limit) const {
        const bool has_dash = parent.kind == DraftNode::Kind::List && !parent.is_inline;
        const std::string spelt = spell_entry(parent, entry, old.offset);
        for (const std::size_t end : ends(old.offset, limit)) {
            if (auto edited = attempt(has_dash ? text_.rfind('-', old.offset - 1) : old.offset, end, spelt))
                return edited;
        }
        return std::nullopt;
    }

    /// Where a value that begins at `begin` could end.
    std::vector<std::size_t> ends(std::size_t begin, std::size_t limit) const {
        std::vector<std::size_t> found;
        for (std::size_t at = begin + 1; at <= limit; ++at) {
            const std::size_t next = text_.find_first_not_of(" \t", at);
            if (white_space.find(text_[at - 1]) == std::string::npos &&
                (next == std::string::npos ||
                 std::string_view(",]}#\r\n").find(text_[next]) != std::string::npos))
                found.push_back(at);
        }
        return found;
    }

    /// Comments in the text that is replaced move above it.
    std::optional<std::string> attempt(std::size_t begin, std::size_t end, const std::string& added) const {
        if (begin > end) return std::nullopt;
        std::string edited = std::string(text_).replace(begin, end - begin, added);
        if (parse_draft(edited) != wanted_ || (is_json_ && !try_parse_json(edited))) return std::nullopt;
        const std::string commented = std::string(edited).insert(line_start(begin), comments_in(begin, end));
        return added.empty() || parse_draft(commented) != wanted_ ? edited : commented;
    }

    /// A # starts a comment if the suite means the same without the rest of that line.
    std::string comments_in(std::size_t begin, std::size_t end) const {
        std::string comments;
        for (std::size_t at = text_.find('#', begin); at < end; at = text_.find('#', at + 1)) {
            const std::size_t length = std::min(text_.find('\n', at), text_.size()) - at;
            if (parse_draft(std::string(text_).erase(at, length)) != old_root_) continue;
            comments += text_.substr(at, length) + "\n";
            at += length;
        }
        return comments;
    }

    const std::string& text_;
    const DraftNode& old_root_;
    const DraftNode& wanted_;
    bool is_json_ = try_parse_json(text_).has_value();
};

}  // namespace

SuiteDraft::SuiteDraft(std::string text) : text_(std::move(text)) {
    if (std::optional<Node> root = parse_draft(text_)) root_ = std::make_shared<const Node>(std::move(*root));
}

const SuiteDraft::Node* SuiteDraft::find(const std::string& key) const {
    const Node* node = root_.get();
    for (const std::string& step : steps_of(key)) node = node == nullptr ? nullptr : child_named(*node, step);
    return node;
}

bool SuiteDraft::has(const std::string& key) const {
    return find(key) != nullptr;
}

std::optional<std::string> SuiteDraft::value(const std::string& key) const {
    const Node* node = find(key);
    if (node == nullptr) return "";
    if (node->kind == Node::Kind::Mapping) return std::nullopt;
    std::vector<std::string> items;
    for (const Node& child : node->children) {
        if (!child.is_scalar()) return std::nullopt;
        items.push_back(child.text);
    }
    return node->text + join(items);
}

int SuiteDraft::size(const std::string& key) const {
    const Node* node = find(key);
    return node != nullptr && node->kind == Node::Kind::List ? static_cast<int>(node->children.size()) : 0;
}

void SuiteDraft::set(const std::string& key, const std::string& value) {
    put(key, value.empty() ? std::nullopt : std::optional(Node{Node::Kind::Plain, value}));
}

void SuiteDraft::set_list(const std::string& key, const std::string& values) {
    Node list{.kind = Node::Kind::List, .is_inline = true};
    for (const std::string_view item : split(values, ',')) {
        if (!trim(item).empty()) list.children.push_back({Node::Kind::Plain, std::string(trim(item))});
    }
    put(key, list.children.empty() ? std::nullopt : std::optional(list));
}

void SuiteDraft::put(const std::string& key, const std::optional<Node>& value) {
    if (!root_) return;
    Node wanted = *root_;
    put_at(wanted, steps_of(key), value);
    if (wanted == *root_) return;
    TextEdit edit(text_, *root_, wanted);
    const std::optional<std::string> edited = edit.within(*root_, wanted, text_.size());
    const bool rewritten = was_rewritten_ || edit.is_rewrite || !edited;
    *this = SuiteDraft(edited ? *edited : edit.whole());
    was_rewritten_ = rewritten;
}

}  // namespace isoprobe
