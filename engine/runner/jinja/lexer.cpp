#include "engine/runner/jinja/lexer.h"

#include <algorithm>
#include <charconv>

#include "engine/base/text.h"

namespace isoprobe::runner::jinja {

Lexer::Lexer(std::string_view source) : source_(replace_all(replace_all(source, "\r\n", "\n"), "\r", "\n")) {
    if (source_.ends_with('\n')) source_.pop_back();
    for (read_data(); at_ < source_.size(); read_data()) read_tag();
    lexemes_.push_back({Kind::End, "", {}});
}

void Lexer::read_data() {
    std::size_t end = source_.find('{', at_);
    while (end != std::string::npos &&
           std::string_view("{%#").find(source_[end + 1]) == std::string_view::npos)
        end = source_.find('{', end + 1);
    end = std::min(end, source_.size());
    Text data = text_of(std::string_view(source_).substr(at_, end - at_));
    if (end < source_.size()) {
        const std::size_t line = end == 0 ? 0 : source_.rfind('\n', end - 1) + 1;
        const bool opens_line = line >= at_ && source_.find_first_not_of(" \t", line) == end;
        if (source_[end + 2] == '-') {
            while (!data.empty() && is_space(data.back())) data.pop_back();
        } else if (opens_line && source_[end + 1] != '{' && source_[end + 2] != '+') {
            data.resize(data.size() - (end - line));
        }
    }
    if (!data.empty()) lexemes_.push_back({Kind::Data, "", std::move(data)});
    at_ = end;
}

void Lexer::skip_after_tag(char control, bool is_output) {
    if (control == '-') at_ = std::min(source_.size(), source_.find_first_not_of(white_space, at_));
    if (control != '-' && control != '+' && !is_output && source_[at_] == '\n') ++at_;
}

void Lexer::read_tag() {
    const std::string opening = source_.substr(at_, 2),
                      closing = opening == "{{" ? "}}" : opening.substr(1) + "}";
    at_ += source_[at_ + 2] == '-' || source_[at_ + 2] == '+' ? 3 : 2;
    if (opening == "{#") {
        const std::size_t end = source_.find(closing, at_);
        if (end == std::string::npos) throw TemplateError("a comment is not closed");
        at_ = end + 2;
        return skip_after_tag(source_[end - 1], false);
    }
    lexemes_.push_back({Kind::Symbol, opening, {}});
    for (int braces = 0; (at_ = source_.find_first_not_of(white_space, at_)) != std::string::npos;) {
        const char control = source_[at_];
        const std::size_t end = control == '-' || control == '+' ? at_ + 1 : at_;
        if (braces == 0 && source_.compare(end, 2, closing) == 0) {
            lexemes_.push_back({Kind::Symbol, closing, {}});
            at_ = end + 2;
            return skip_after_tag(control, opening == "{{");
        }
        braces += int{control == '{'} - int{control == '}'};
        lexemes_.push_back(read_lexeme());
    }
    throw TemplateError("a tag is not closed");
}

Lexer::Lexeme Lexer::read_lexeme() {
    const auto first = static_cast<unsigned char>(source_[at_]);
    if (first == '"' || first == '\'') return {Kind::Constant, "", read_string()};
    const std::size_t start = at_;
    const auto skip = [&](auto belongs) {
        while (belongs(static_cast<unsigned char>(source_[at_])) != 0) ++at_;
        return source_.substr(start, at_ - start);
    };
    if (std::isalpha(first) != 0 || first == '_')
        return {Kind::Word, skip([](int each) { return std::isalnum(each) | int{each == '_'}; }), {}};
    if (std::isdigit(first) != 0) {
        const double whole = std::min(parse_number(skip(isdigit)).value_or(0x1p62), 0x1p62);
        if (source_[at_] != '.' || std::isdigit(static_cast<unsigned char>(source_[at_ + 1])) == 0)
            return {Kind::Constant, "", static_cast<std::int64_t>(whole)};
        ++at_;
        return {Kind::Constant, "", parse_number(skip(isdigit)).value_or(whole)};
    }
    const std::string two = source_.substr(at_, 2);
    at_ += two == "==" || two == "!=" || two == "<=" || two == ">=" || two == "//" || two == "**" ? 2 : 1;
    return {Kind::Symbol, source_.substr(start, at_ - start), {}};
}

Text Lexer::read_string() {
    const char quote = source_[at_++];
    std::string text;
    for (; at_ < source_.size() && source_[at_] != quote; ++at_) {
        if (source_[at_] != '\\') {
            text += source_[at_];
            continue;
        }
        const char letter = source_[++at_];
        if (const std::size_t known = std::string_view("ntrbfv0\\'\"").find(letter);
            known != std::string_view::npos) {
            text += "\n\t\r\b\f\v\0\\'\""[known];
        } else if (const std::size_t size = std::string_view("xuU").find(letter);
                   size != std::string_view::npos) {
            const std::string digits = source_.substr(at_ + 1, std::size_t{2} << size);
            std::uint32_t code = 0;
            std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
            text += utf8_of(Text(1, code));
            at_ += digits.size();
        } else if (letter != '\n') {
            text += {'\\', letter};
        }
    }
    if (at_++ >= source_.size()) throw TemplateError("a string is not closed");
    return text_of(text);
}

bool Lexer::accept(std::string_view spelling) {
    const bool is_next = peek().spelling == spelling;
    next_ += std::size_t{is_next};
    return is_next;
}

void Lexer::expect(std::string_view spelling) {
    if (!accept(spelling)) fail();
}

std::string Lexer::word() {
    if (peek().kind != Kind::Word) fail();
    return take().spelling;
}

void Lexer::fail() const {
    throw TemplateError(peek().kind == Kind::End ? "it ends too soon"
                                                 : in_quotes(peek().spelling) + " is not supported there");
}

}  // namespace isoprobe::runner::jinja
