#include "engine/suite/suite_draft.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <span>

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
    int line = 0;  ///< of its name

    bool is_scalar() const { return kind == Kind::Plain || kind == Kind::Quoted; }
    bool operator==(const Node& other) const {
        return (kind == other.kind || (is_scalar() && other.is_scalar())) && text == other.text &&
               name == other.name && children == other.children;
    }
};

namespace {

using DraftNode = SuiteDraft::Node;
using DraftPath = std::span<const std::string_view>;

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
        if (!source.IsMap()) continue;
        child.name = entry.first.Scalar();
        child.line = entry.first.Mark().line;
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

std::string section_text(const DraftNode& section) {
    YAML::Emitter out;
    emit_tree({.kind = DraftNode::Kind::Mapping, .children = {section}}, out);
    return std::string(out.c_str()) + "\n";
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
        const bool is_list = parse_number(path[0]).has_value();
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

/// The old text, from which the sections that did not change are taken as they are.
class DraftText {
public:
    DraftText(const std::string& text, const DraftNode& root) : text_(text), root_(root) {}

    std::string rewritten(const DraftNode& wanted, bool keep_sections) const {
        std::string result = text_.substr(0, start_of(0));
        if (!result.empty() && result.back() != '\n') result += '\n';
        for (std::size_t index = 0; index < root_.children.size(); ++index) {
            const DraftNode* now = child_named(wanted, root_.children[index].name);
            const std::size_t begin = start_of(index);
            const std::size_t end = start_of(index + 1);
            if (keep_sections && now != nullptr && *now == root_.children[index]) {
                result +=
                    text_.substr(begin, end - begin) + (end > begin && text_[end - 1] == '\n' ? "" : "\n");
                continue;
            }
            const std::size_t body_end = before_closing_comments(begin, end);
            result += comments_in(begin, body_end) + (now == nullptr ? "" : section_text(*now)) +
                      text_.substr(body_end, end - body_end);
        }
        for (const DraftNode& section : wanted.children) {
            if (child_named(root_, section.name) == nullptr) result += section_text(section);
        }
        return result;
    }

private:
    std::size_t start_of(std::size_t section) const {
        if (section >= root_.children.size()) return text_.size();
        if (root_.is_inline) return section == 0 ? 0 : text_.size();
        std::size_t offset = 0;
        for (int line = 0; line < root_.children[section].line; ++line) offset = text_.find('\n', offset) + 1;
        return offset;
    }

    /// Blank lines and comments at the margin that end a section belong to the next.
    std::size_t before_closing_comments(std::size_t begin, std::size_t end) const {
        while (end > begin + 1) {
            const std::size_t line = text_.rfind('\n', end - 2) + 1;
            if (line <= begin || (text_[line] != '#' && text_[line] != '\n' && text_[line] != '\r')) break;
            end = line;
        }
        return end;
    }

    /// A # starts a comment if the suite means the same without the rest of that line.
    std::string comments_in(std::size_t begin, std::size_t end) const {
        std::string comments;
        for (std::size_t at = text_.find('#', begin); at < end; at = text_.find('#', at + 1)) {
            const std::size_t length = std::min(text_.find('\n', at), text_.size()) - at;
            if (parse_draft(std::string(text_).erase(at, length)) != root_) continue;
            comments += text_.substr(at, length) + "\n";
            at += length;
        }
        return comments;
    }

    const std::string& text_;
    const DraftNode& root_;
};

}  // namespace

SuiteDraft::SuiteDraft(std::string text) : text_(std::move(text)) {
    if (std::optional<Node> root = parse_draft(text_)) root_ = std::make_shared<const Node>(std::move(*root));
}

const SuiteDraft::Node* SuiteDraft::find(const std::string& key) const {
    const Node* node = root_.get();
    for (const std::string_view step : split(key, '/'))
        node = node == nullptr ? nullptr : child_named(*node, step);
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
    put_at(wanted, split(key, '/'), value);
    const DraftText old(text_, *root_);
    std::string text = old.rewritten(wanted, true);
    // A section that was kept may have used an anchor of the one that changed.
    if (parse_draft(text) != wanted) text = old.rewritten(wanted, false);
    *this = SuiteDraft(std::move(text));
}

}  // namespace isoprobe
