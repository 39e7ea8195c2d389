#include "engine/analysis/variance/text_diff.h"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <span>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

using Words = std::span<const std::string_view>;
constexpr std::size_t most_table_cells = 2'000'000;

std::vector<std::string_view> words_of(std::string_view text) {
    constexpr std::size_t longest = 24;  // some scripts have no spaces
    const auto joins = [](unsigned char byte) { return byte >= 0x80 || std::isalnum(byte) != 0; };
    std::vector<std::string_view> words;
    while (!text.empty()) {
        std::size_t end = 1;
        while (joins(text[0]) && end < text.size() && joins(text[end]) &&
               (end < longest || character_start(text, end) != end))
            ++end;
        words.push_back(text.substr(0, end));
        text.remove_prefix(end);
    }
    return words;
}

/// Joins neighbouring words, and puts what a change removes before what it adds.
class PieceList {
public:
    void same(std::string_view word) {
        flush();
        if (pieces_.empty() || pieces_.back().kind != DiffPiece::Kind::Same)
            pieces_.push_back({DiffPiece::Kind::Same, {}});
        extend(pieces_.back().text, word);
    }
    void remove(std::string_view word) { extend(removed_, word); }
    void add(std::string_view word) { extend(added_, word); }

    std::vector<DiffPiece> finish() {
        flush();
        return std::move(pieces_);
    }

private:
    static void extend(std::string_view& text, std::string_view next) {
        text = text.empty() ? next : std::string_view(text.data(), text.size() + next.size());
    }

    void flush() {
        if (!removed_.empty()) pieces_.push_back({DiffPiece::Kind::Removed, removed_});
        if (!added_.empty()) pieces_.push_back({DiffPiece::Kind::Added, added_});
        removed_ = added_ = {};
    }

    std::vector<DiffPiece> pieces_;
    std::string_view removed_, added_;
};

/// By the longest common subsequence.
void align(Words before, Words after, PieceList& list) {
    const std::size_t width = after.size() + 1;
    std::size_t row = 0;
    std::size_t column = 0;
    if ((before.size() + 1) * width <= most_table_cells) {
        std::vector<std::uint16_t> common((before.size() + 1) * width);
        const auto at = [&](std::size_t i, std::size_t j) -> std::uint16_t& { return common[i * width + j]; };
        for (std::size_t i = before.size(); i-- > 0;) {
            for (std::size_t j = after.size(); j-- > 0;)
                at(i, j) =
                    before[i] == after[j] ? at(i + 1, j + 1) + 1 : std::max(at(i + 1, j), at(i, j + 1));
        }
        while (row < before.size() && column < after.size()) {
            if (before[row] == after[column]) {
                list.same(before[row++]);
                ++column;
            } else if (at(row + 1, column) >= at(row, column + 1)) {
                list.remove(before[row++]);
            } else {
                list.add(after[column++]);
            }
        }
    }
    for (const std::string_view word : before.subspan(row)) list.remove(word);
    for (const std::string_view word : after.subspan(column)) list.add(word);
}

}  // namespace

std::vector<DiffPiece> diff_words(std::string_view before, std::string_view after) {
    const std::vector<std::string_view> old_words = words_of(before);
    const std::vector<std::string_view> new_words = words_of(after);
    const std::ptrdiff_t head = std::ranges::mismatch(old_words, new_words).in1 - old_words.begin();
    const std::ptrdiff_t tail = std::mismatch(old_words.rbegin(), old_words.rend() - head, new_words.rbegin(),
                                              new_words.rend() - head)
                                    .first -
                                old_words.rbegin();
    PieceList list;
    for (const std::string_view word : Words(old_words).first(head)) list.same(word);
    align({old_words.begin() + head, old_words.end() - tail},
          {new_words.begin() + head, new_words.end() - tail}, list);
    for (const std::string_view word : Words(old_words).last(tail)) list.same(word);
    return list.finish();
}

}  // namespace isoprobe
