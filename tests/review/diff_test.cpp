#include "engine/analysis/variance/text_diff.h"
#include "engine/base/random.h"
#include "tests/support/test.h"

using namespace isoprobe;

class DiffTest : public QObject {
    Q_OBJECT

    static std::string marked(std::string_view before, std::string_view after) {
        std::string text;
        for (const DiffPiece& piece : diff_words(before, after)) {
            const std::string marks = std::array{"", "[]", "{}"}.at(static_cast<std::size_t>(piece.kind));
            text += marks.substr(0, 1) + std::string(piece.text) + marks.substr(marks.size() / 2);
        }
        return text;
    }

private slots:
    void marks_words_and_white_space() {
        CHECK_TEXT(marked("the cat sat down", "the dog sat  down."), "the [cat]{dog} sat { }down{.}");
        CHECK_TEXT(marked("", "é"), "{é}");
        CHECK_TEXT(marked("same", "same"), "same");
    }

    void keeps_as_much_as_myers_example_does() {
        int kept = 0;  // of ABCABBA and CBABAC, whose longest common subsequence is 4 long
        for (const DiffPiece& piece : diff_words("!#$!##!", "$#!#!$"))
            kept += piece.kind == DiffPiece::Kind::Same ? static_cast<int>(piece.text.size()) : 0;
        QCOMPARE(kept, 4);
    }

    void the_pieces_spell_both_texts_at_any_size() {
        Random random(1);
        for (const int words : {0, 1, 2, 5, 40, 900, 200'000}) {
            std::array<std::string, 2> texts, spelt;
            for (std::string& text : texts) {
                for (int word = 0; word < words; ++word)
                    text += std::array{"a", "語", " ", "\n", "."}.at(random.next() % 5);
            }
            for (const DiffPiece& piece : diff_words(texts[0], texts[1])) {
                if (piece.kind != DiffPiece::Kind::Added) spelt[0] += piece.text;
                if (piece.kind != DiffPiece::Kind::Removed) spelt[1] += piece.text;
            }
            QVERIFY(spelt == texts);
        }
    }
};

ISOPROBE_TEST(DiffTest)
#include "diff_test.moc"
