#include <filesystem>

#include "engine/base/text.h"
#include "engine/suite/suite_file.h"
#include "engine/table/dataset.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class SuiteLimitsTest : public QObject {
    Q_OBJECT
    Scratch scratch_;

    static std::string numbered(const std::string& text, int count) {
        std::string all;
        for (int number = 0; number < count; ++number) all += replace_all(text, "#", std::to_string(number));
        return all;
    }
    std::string refusal_of_suite(const std::string& text) {
        return input_error_of([&] { load_suite(scratch_.write("isoprobe.yml", text)); });
    }
    static std::string refusal_of_dataset(const std::string& name, const std::string& text) {
        return input_error_of([&] { parse_dataset({name, text}); });
    }

private slots:
    void a_huge_file_is_refused_unread() {
        const std::string path = scratch_.write("sparse.csv", "");
        std::filesystem::resize_file(path, std::size_t{3} << 30U);
        CHECK_CONTAINS(input_error_of([&] { read_dataset(path); }), "sparse.csv: the file is over 2 GiB");
    }

    void a_dataset_has_a_bounded_width() {
        CHECK_CONTAINS(refusal_of_dataset("d.csv", "a\n" + std::string(100'000, ',')),
                       "d.csv:2: this row has over");
        CHECK_CONTAINS(refusal_of_dataset("d.jsonl", numbered("{\"#\": 1}\n", 100'001)),
                       "d.jsonl:100001: the rows");
    }

    void yaml_is_measured_with_its_aliases_written_out() {
        std::string laughs = "a0: &a0 [x]\n";
        for (int level = 1; level < 30; ++level) {
            const std::string name = "a" + std::to_string(level);
            laughs +=
                name + ": &" + name + " [" + numbered("*a" + std::to_string(level - 1) + ", ", 9) + "x]\n";
        }
        CHECK_CONTAINS(refusal_of_suite(laughs), "isoprobe.yml:7: with its aliases written out");
        CHECK_CONTAINS(refusal_of_suite("a: &a\n  b: *a\n"),
                       "isoprobe.yml:2: this alias is inside its own anchor");
        CHECK_CONTAINS(refusal_of_suite(std::string(200, '[') + std::string(200, ']')),
                       "nested over 128 deep");
        CHECK_CONTAINS(refusal_of_suite(numbered("k#: v\n", 10'001)), "over 10,000 keys");
        CHECK_CONTAINS(refusal_of_suite(std::string((16U << 20U) + 1, '\n')), "the suite is over 16 MiB");
        CHECK_CONTAINS(refusal_of_suite(",\n"), "isoprobe.yml:1: invalid YAML");
    }

    void two_small_files_cannot_ask_for_endless_memory() {
        scratch_.write("many.csv", "text\n" + numbered("#\n", 50'000));
        const std::string start = "function: f\nevals: [{dataset: many.csv}]\nroutes: [{name: a, ";
        CHECK_CONTAINS(
            refusal_of_suite(start + "local: {model: o/m}}]\nprompt: a{{text}}" + std::string(100'000, 'a')),
            "add up to over 4 GiB");
        CHECK_CONTAINS(refusal_of_suite(start + "regions: [" + numbered("r#, ", 1000) + "r]}]"),
                       "over 1,000 routes");
    }
};

ISOPROBE_TEST(SuiteLimitsTest)
#include "limits_test.moc"
