#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/base/json_fwd.h"
#include "engine/base/regex.h"
#include "kernels/model/config.h"

namespace isoprobe::runner {

using kernels::Token;
class JsonFile;

/// Byte-level BPE, read from a Hugging Face tokenizer.json.
class Tokenizer {
public:
    /// A stretch of a prompt. Special tokens are recognised only in `trusted` ones, so that a user's
    /// text cannot forge a turn.
    struct Segment {
        std::string text;
        bool trusted = false;
    };

    /// A classifier adds its own special tokens, and none is ever read from a text.
    enum class SpecialTokens { Read, Ignored };

    /// Throws InputError for a file that is damaged or asks for steps that are not implemented.
    explicit Tokenizer(const std::string& path, SpecialTokens special = SpecialTokens::Read);

    /// The text must be valid UTF-8.
    std::vector<Token> encode(const std::vector<Segment>& segments) const;
    /// A raw prompt, after any tokens that the tokenizer begins one with. A chat template writes its own.
    std::vector<Token> encode(std::string_view text) const;

    int size() const { return static_cast<int>(bytes_.size()); }
    /// Empty for an id without text. They may end inside a UTF-8 character.
    std::string_view bytes_of(Token token) const;
    bool is_special(Token token) const;

private:
    struct AddedToken {
        std::string text;
        Token id;
        bool special;
    };
    struct Merge {
        int rank;
        Token result;
    };

    void read_model(const JsonFile& file);
    void read_added_tokens(const JsonFile& file);
    void read_splitter(const JsonFile& file, const Json& step);
    void read_post_processor(const JsonFile& file, const Json& step);
    void set_bytes(const JsonFile& file, const Json& id, std::string bytes);
    const AddedToken* added_token_at(std::string_view text, bool trusted) const;
    void encode_plain(const std::string& text, std::vector<Token>& tokens) const;
    void split_and_merge(std::string_view text, std::size_t splitter, std::vector<Token>& tokens) const;
    void merge(std::string_view piece, std::vector<Token>& tokens) const;

    std::vector<std::string> bytes_;
    std::array<Token, 256> byte_tokens_{};
    std::unordered_map<std::uint64_t, Merge> merges_;
    std::vector<AddedToken> added_;  // longest first
    std::vector<Regex> splitters_;
    std::unordered_map<std::string, Token> whole_pieces_;  // filled only where they skip the merges
    std::vector<Token> opening_;
    bool byte_level_ = false;
    bool composes_ = false;  // to Unicode's NFC
};

}  // namespace isoprobe::runner
