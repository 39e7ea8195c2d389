#include "engine/runner/text/tokenizer.h"

#include <utf8proc.h>

#include <queue>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/runner/models/json_file.h"

namespace isoprobe::runner {
namespace {

constexpr Token no_token = -1;
constexpr int most_tokens = 1 << 22;
constexpr std::size_t most_splitters = 16;  // each is a level of recursion
constexpr const char* gpt2_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

constexpr std::string_view llama_pattern =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*)"
    R"(|\s*[\r\n]+|\s+(?!\S)|\s+)";

/// Llama 3's or Qwen's. PCRE2 and the reference's Oniguruma could read another pattern differently.
bool is_known_split(const Json& step) {
    const std::string pattern = string_member(member(step, "pattern"), "Regex");
    return member(step, "behavior") == "Isolated" && member(step, "invert") != true &&
           (pattern == llama_pattern || pattern == replace_all(llama_pattern, "{1,3}", ""));
}

/// Composing sorts each run of combining marks, in quadratic time.
void require_short_mark_runs(const std::string& text) {
    static const Regex long_run(R"((?<!\p{M})\p{M}{1001})");
    if (const auto runs = long_run.find_all(text); runs && !runs->empty())
        throw InputError("the text has over 1,000 combining marks in a row");
}

std::string composed(const std::string& text) {
    require_short_mark_runs(text);
    utf8proc_uint8_t* bytes = nullptr;
    const auto size =
        utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                     static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
    const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
    if (size < 0) throw InputError("the text cannot be normalised");
    return {reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size)};
}

[[noreturn]] void unsupported(const JsonFile& file, const std::string& key, const Json& value) {
    file.refuse(key, "the tokenizer's " + key + " " + printable(dump(value), 80) + " is not supported",
                "Use a model with a byte-level BPE tokenizer, such as SmolLM2");
}

/// PCRE2's \s takes U+180E for a space, and the reference tokenizer's does not.
Regex compile_splitter(std::string_view pattern) {
    return Regex(replace_all(replace_all(pattern, "\\s", "\\p{White_Space}"), "\\S", "\\P{White_Space}"));
}

/// The vocabulary spells visible Latin-1 bytes as themselves and the other 68 as U+0100 onward.
std::string bytes_of_spelling(std::string_view spelling) {
    static const std::string invisible = [] {
        std::string bytes;
        for (int byte = 0; byte < 256; ++byte) {
            if (byte <= 32 || (byte >= 127 && byte <= 160) || byte == 173) bytes += static_cast<char>(byte);
        }
        return bytes;
    }();
    std::string bytes;
    for (std::string_view rest = spelling; !rest.empty();) {
        utf8proc_int32_t code = 0;
        rest.remove_prefix(utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(rest.data()),
                                            std::ssize(rest), &code));
        if (code >= 256 + std::ssize(invisible)) return std::string(spelling);
        bytes += code < 256 ? static_cast<char>(code) : invisible[code - 256];
    }
    return bytes;
}

std::uint64_t pair_key(Token left, Token right) {
    return static_cast<std::uint64_t>(left) << 32U | static_cast<std::uint32_t>(right);
}

std::pair<std::string, std::string> merge_parts(const Json& merge) {
    if (merge.is_array() && merge.size() == 2) return {as_text(merge[0]), as_text(merge[1])};
    const std::string text = as_text(merge);
    const std::size_t space = text.find(' ');
    return {text.substr(0, space), space == std::string::npos ? "" : text.substr(space + 1)};
}

}  // namespace

Tokenizer::Tokenizer(const std::string& path, SpecialTokens special) {
    const JsonFile file(path);
    composes_ = member(file["normalizer"], "type") == "NFC";
    if (!file["normalizer"].is_null() && !composes_) unsupported(file, "normalizer", file["normalizer"]);
    read_splitter(file, file["pre_tokenizer"]);
    if (!byte_level_ || splitters_.size() > most_splitters)
        unsupported(file, "pre_tokenizer", file["pre_tokenizer"]);
    read_model(file);
    if (special == SpecialTokens::Ignored) return;
    read_added_tokens(file);
    read_post_processor(file, file["post_processor"]);
}

void Tokenizer::read_post_processor(const JsonFile& file, const Json& step) {
    const std::string type = string_member(step, "type");
    const Json& parts = member(step, "single");
    if (type == "Sequence") {
        for (const Json& inner : member(step, "processors")) read_post_processor(file, inner);
    } else if (type == "TemplateProcessing" && parts.is_array() && !parts.empty() &&
               parts.back().contains("Sequence")) {
        for (std::size_t index = 0; index + 1 < parts.size(); ++index) {
            const std::string name = string_member(member(parts[index], "SpecialToken"), "id");
            const Json& ids = member(member(member(step, "special_tokens"), name), "ids");
            if (!ids.is_array() || ids.size() != 1 || !is_index(ids[0], size()))
                unsupported(file, "post_processor", step);
            opening_.push_back(ids[0]);
        }
    } else if (!step.is_null() && type != "ByteLevel") {
        unsupported(file, "post_processor", step);
    }
}

void Tokenizer::read_splitter(const JsonFile& file, const Json& step) {
    const std::string type = string_member(step, "type");
    if (type == "Sequence") {
        for (const Json& inner : member(step, "pretokenizers")) read_splitter(file, inner);
    } else if (type == "Digits" && !byte_level_) {
        splitters_.emplace_back(member(step, "individual_digits") == true ? "\\p{N}" : "\\p{N}+");
    } else if (type == "Split" && !byte_level_ && is_known_split(step)) {
        splitters_.push_back(compile_splitter(as_text(step["pattern"]["Regex"])));
    } else if (type == "ByteLevel" && !byte_level_ && member(step, "add_prefix_space") == false) {
        if (member(step, "use_regex") != false) splitters_.push_back(compile_splitter(gpt2_pattern));
        byte_level_ = true;
    } else {
        unsupported(file, "pre_tokenizer", step);
    }
}

void Tokenizer::set_bytes(const JsonFile& file, const Json& id, std::string bytes) {
    if (!is_index(id, most_tokens))
        file.damaged("vocab", "the token " + in_quotes(bytes) + " has no valid id");
    const std::size_t index = id;
    bytes_.resize(std::max(bytes_.size(), index + 1));
    bytes_[index] = std::move(bytes);
}

void Tokenizer::read_model(const JsonFile& file) {
    const Json& model = file["model"];
    if (model.contains("type") && model["type"] != "BPE") unsupported(file, "model", model["type"]);
    for (const char* key :
         {"dropout", "unk_token", "continuing_subword_prefix", "end_of_word_suffix", "byte_fallback"}) {
        const Json& value = member(model, key);
        if (!value.is_null() && value != false && !as_text(value).empty()) unsupported(file, key, value);
    }
    const Json& vocabulary = member(model, "vocab");
    if (!vocabulary.is_object()) file.damaged("vocab", "the vocabulary is missing");
    const bool ignores_merges = member(model, "ignore_merges") == true;
    byte_tokens_.fill(no_token);
    for (const auto& [spelling, id] : vocabulary.items()) {
        const std::string bytes = bytes_of_spelling(spelling);
        set_bytes(file, id, bytes);
        if (ignores_merges) whole_pieces_[bytes] = id;
        if (bytes.size() == 1) byte_tokens_[static_cast<unsigned char>(bytes[0])] = id;
    }
    int rank = 0;
    for (const Json& entry : member(model, "merges")) {
        const auto id_of = [&](const std::string& spelling) -> Token {
            const Json& id = member(vocabulary, spelling);
            if (id.is_null())
                file.damaged("merges", "the merge " + printable(dump(entry)) + " is not in the vocabulary");
            return id;
        };
        const auto [left, right] = merge_parts(entry);
        merges_[pair_key(id_of(left), id_of(right))] = {rank++, id_of(left + right)};
    }
}

void Tokenizer::read_added_tokens(const JsonFile& file) {
    for (const Json& token : file["added_tokens"]) {
        const std::string text = string_member(token, "content");
        if (text.empty() || member(token, "lstrip") == true || member(token, "rstrip") == true ||
            member(token, "single_word") == true || (composes_ && member(token, "normalized") == true)) {
            unsupported(file, "added_tokens", token);
        }
        set_bytes(file, member(token, "id"), text);
        added_.push_back({text, token["id"], member(token, "special") == true});
    }
    std::ranges::stable_sort(added_, std::greater{},
                             [](const AddedToken& token) { return token.text.size(); });
}

std::string_view Tokenizer::bytes_of(Token token) const {
    return token >= 0 && token < size() ? bytes_[token] : std::string_view();
}

bool Tokenizer::is_special(Token token) const {
    return std::ranges::any_of(added_,
                               [&](const AddedToken& added) { return added.special && added.id == token; });
}

const Tokenizer::AddedToken* Tokenizer::added_token_at(std::string_view text, bool trusted) const {
    for (const AddedToken& added : added_) {
        if (text[0] == added.text[0] && (trusted || !added.special) && text.starts_with(added.text))
            return &added;
    }
    return nullptr;
}

std::vector<Token> Tokenizer::encode(const std::vector<Segment>& segments) const {
    std::vector<Token> tokens;
    std::string plain;  // runs on across segments: a template's newline can merge with the message after it
    for (const Segment& segment : segments) {
        for (std::string_view rest = segment.text; !rest.empty();) {
            const AddedToken* added = added_token_at(rest, segment.trusted);
            if (added == nullptr) {
                plain += rest[0];
            } else {
                encode_plain(std::exchange(plain, {}), tokens);
                tokens.push_back(added->id);
            }
            rest.remove_prefix(added == nullptr ? 1 : added->text.size());
        }
    }
    encode_plain(plain, tokens);
    return tokens;
}

std::vector<Token> Tokenizer::encode(std::string_view text) const {
    std::vector<Token> tokens = encode({{std::string(text), true}});
    tokens.insert(tokens.begin(), opening_.begin(), opening_.end());
    return tokens;
}

void Tokenizer::encode_plain(const std::string& text, std::vector<Token>& tokens) const {
    split_and_merge(composes_ ? composed(text) : text, 0, tokens);
}

void Tokenizer::split_and_merge(std::string_view text, std::size_t splitter,
                                std::vector<Token>& tokens) const {
    if (text.empty()) return;
    if (splitter == splitters_.size()) return merge(text, tokens);
    const auto matches = splitters_[splitter].find_all(text);
    if (!matches) throw InputError("the text cannot be split into tokens");
    const char* done = text.begin();
    for (const Regex::Match& match : *matches) {
        split_and_merge({done, match.whole.begin()}, splitter + 1, tokens);
        split_and_merge(match.whole, splitter + 1, tokens);
        done = match.whole.end();
    }
    split_and_merge({done, text.end()}, splitter + 1, tokens);
}

void Tokenizer::merge(std::string_view piece, std::vector<Token>& tokens) const {
    if (const auto whole = whole_pieces_.find(std::string(piece)); whole != whole_pieces_.end())
        return tokens.push_back(whole->second);
    struct Symbol {
        Token token;
        int previous;
        int next;
    };
    std::vector<Symbol> symbols;
    for (const unsigned char byte : piece) {
        const int index = static_cast<int>(symbols.size());
        // As in the reference, a byte that the vocabulary lacks is dropped.
        if (byte_tokens_[byte] != no_token) symbols.push_back({byte_tokens_[byte], index - 1, index + 1});
    }
    const int count = static_cast<int>(symbols.size());
    const auto merge_at = [&](int left) -> const Merge* {
        if (left < 0 || symbols[left].token == no_token || symbols[left].next == count) return nullptr;
        const auto found = merges_.find(pair_key(symbols[left].token, symbols[symbols[left].next].token));
        return found == merges_.end() ? nullptr : &found->second;
    };
    using Candidate = std::pair<int, int>;  // rank, then position: the lowest rank wins, leftmost on a tie
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
    const auto offer = [&](int left) {
        if (const Merge* found = merge_at(left)) queue.emplace(found->rank, left);
    };
    for (int left = 0; left < count; ++left) offer(left);
    while (!queue.empty()) {
        const auto [rank, left] = queue.top();
        queue.pop();
        const Merge* found = merge_at(left);
        if (found == nullptr || found->rank != rank) continue;  // a neighbour merged first
        Symbol& right = symbols[symbols[left].next];
        symbols[left] = {found->result, symbols[left].previous, right.next};
        if (right.next < count) symbols[right.next].previous = left;
        right.token = no_token;
        offer(symbols[left].previous);
        offer(left);
    }
    for (const Symbol& symbol : symbols) {
        if (symbol.token != no_token) tokens.push_back(symbol.token);
    }
}

}  // namespace isoprobe::runner
