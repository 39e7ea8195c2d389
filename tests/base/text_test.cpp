#include "engine/base/text.h"

#include "engine/base/files.h"
#include "engine/base/http.h"
#include "engine/base/json.h"
#include "engine/base/regex.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class TextTest : public QObject {
    Q_OBJECT
private slots:
    // The example in the Unicode Standard's "U+FFFD Substitution of Maximal Subparts".
    void repairs_utf8_as_unicode_recommends() {
        CHECK_TEXT(repair_utf8("\x61\xF1\x80\x80\xE1\x80\xC2\x62\x80\x63\x80\xBF\x64"),
                   "a\ufffd\ufffd\ufffdb\ufffdc\ufffd\ufffdd");
        CHECK_TEXT(repair_utf8("\xED\xA0\x80"), "\ufffd\ufffd\ufffd");
        CHECK_TEXT(repair_utf8("né 😀"), "né 😀");
    }

    void holds_back_only_what_more_bytes_could_finish() {
        QCOMPARE(unfinished_utf8_length("a\xF0\x9F\x98"), 3U);
        QCOMPARE(unfinished_utf8_length("a😀"), 0U);
        QCOMPARE(unfinished_utf8_length("a\xFF"), 0U);
    }

    void escapes_what_would_steer_a_terminal() {
        CHECK_TEXT(printable("a\x1b[31m\n\u202e\u202c"), "a\\u001b[31m\\n\\u202e\\u202c");
        CHECK_TEXT(printable("ééé", 2), "éé…");
    }

    void suggests_the_nearest_name_or_all() {
        CHECK_CONTAINS(suggest("rolouts", {"routes", "rollouts"}), "\"rollouts\"");
        CHECK_TEXT(suggest("banana", {"routes", "rollouts"}), "Use one of: routes, rollouts");
    }

    void reads_text_files_by_their_byte_order_mark() {
        const Scratch scratch;
        CHECK_TEXT(read_text_file(scratch.write("a", "\xef\xbb\xbfné")), "né");
        CHECK_TEXT(read_text_file(scratch.write("b", std::string("\xff\xfen\0\xe9\0", 6))), "né");
        CHECK_CONTAINS(input_error_of([&] { read_text_file(scratch.write("w", "n\xe9 \x80")); }),
                       "w:1: this is not UTF-8");
        CHECK_CONTAINS(input_error_of([&] { read_text_file(scratch.write("c", "né\nn\xe9")); }),
                       "c:2: this is not UTF-8");
    }

    void json_errors_name_the_line() {
        CHECK_CONTAINS(input_error_of([] {
                           parse_json("{\n\"a\": ]}", {"f", 4}, "Fix it");
                       }),
                       "f:5: invalid JSON");
        QVERIFY(!try_parse_json(std::string(200, '[') + std::string(200, ']')));
        QVERIFY(try_parse_json('"' + std::string(200, '[') + '"'));
    }

    void a_search_that_never_ends_is_given_up() {
        QVERIFY(!Regex("^(a|aa)+$").find_all(std::string(200, 'a') + "b"));
        QCOMPARE(Regex("x*").find_all("axb")->size(), 3U);
    }

    void reads_every_form_of_retry_after() {
        QCOMPARE(retry_after({{"retry-after-ms", "250"}, {"retry-after", "9"}}).value(), 0.25);
        QCOMPARE(retry_after({{"retry-after", "1.5"}}).value(), 1.5);
        QCOMPARE(retry_after({{"retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"}}).value(), 0.0);
        QVERIFY(!retry_after({}));
    }
};

ISOPROBE_TEST(TextTest)
#include "text_test.moc"
