#pragma once

#include "engine/runner/jinja/value.h"

namespace isoprobe::runner::jinja {

/// A template's source as tokens, with `trim_blocks` and `lstrip_blocks` as transformers sets them.
class Lexer {
public:
    enum class Kind { Data, Word, Symbol, Constant, End };
    struct Lexeme {
        Kind kind;
        std::string spelling;  ///< of a word or a symbol; the braces of a tag are symbols
        Value value;
    };

    explicit Lexer(std::string_view source);

    const Lexeme& peek(std::size_t ahead = 0) const {
        return lexemes_[std::min(next_ + ahead, lexemes_.size() - 1)];
    }
    const Lexeme& take() { return lexemes_[std::min(next_++, lexemes_.size() - 1)]; }
    bool accept(std::string_view spelling);
    void expect(std::string_view spelling);
    std::string word();
    [[noreturn]] void fail() const;

private:
    void read_data();
    void read_tag();
    Lexeme read_lexeme();
    Text read_string();
    void skip_after_tag(char control, bool is_output);

    std::string source_;
    std::size_t at_ = 0;
    std::vector<Lexeme> lexemes_;
    std::size_t next_ = 0;
};

}  // namespace isoprobe::runner::jinja
