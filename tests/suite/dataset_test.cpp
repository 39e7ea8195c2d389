#include "engine/table/dataset.h"

#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class DatasetTest : public QObject {
    Q_OBJECT
    Scratch scratch_;

private slots:
    void reads_csv_as_people_save_it_data() {
        QTest::addColumn<QString>("text");
        QTest::newRow("plain") << "text,label\n\"a, \"\"b\"\"\nc\",x\n5\" disk,y\n";
        QTest::newRow("windows") << "\ufefftext,label\r\n\"a, \"\"b\"\"\nc\",x\r\n5\" disk,y";
        QTest::newRow("semicolons") << "text;label\n\"a, \"\"b\"\"\nc\";x\n5\" disk;y\n";
        QTest::newRow("tabs, blank rows") << "\ntext\tlabel\n\t\n\"a, \"\"b\"\"\nc\"\tx\n\n5\" disk\ty\n";
        QTest::newRow("title") << "Tickets, March; final\n\ntext;label\n\"a, \"\"b\"\"\nc\";x\n5\" disk;y\n";
        QTest::newRow("spaces") << "text, label\n\"a, \"\"b\"\"\nc\", x\n5\" disk, y\n";
        QTest::newRow("sep line") << "sep=|\n text | label\n\"a, \"\"b\"\"\nc\"|x\n5\" disk|y\n";
        QTest::newRow("index, last comma") << ",text,label,\n0,\"a, \"\"b\"\"\nc\",x,\n1,5\" disk,y\n";
    }
    void reads_csv_as_people_save_it() {
        QFETCH(QString, text);
        const Dataset dataset = read_dataset(scratch_.write("d.csv", text.toStdString()), {"Text", "label"});
        QCOMPARE(dataset.columns, (std::vector<std::string>{"text", "label"}));
        QCOMPARE(dataset.rows.size(), 2U);
        CHECK_TEXT(dataset.rows[0].cells.at("text").text, "a, \"b\"\nc");
        CHECK_TEXT(dataset.rows[1].cells.at("text").text, "5\" disk");
        CHECK_TEXT(dataset.rows[1].cells.at("label").text, "y");
    }

    void names_the_line_of_a_fault_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* name, const char* text, const char* message) {
            QTest::newRow(message) << name << text << message;
        };
        row("d.csv", "a,b\n\"1\n2\",3\n4,5,6\n",
            "d.csv:4: this row has 3 fields, and the header on line 1 has 2");
        row("d.csv", "a,b\n1\n", "d.csv:2: this row has 1 field");
        row("d.csv", "a,b\n1,2\n\"3,4\n5,6\n", "d.csv:3: a quoted field is never closed");
        row("d.csv", "a,b\n\"1\"x,2\n", "d.csv:2: text follows a field's closing quote");
        row("d.csv", "a,a\n1,2\n", "d.csv:1: two columns are named \"a\"");
        row("d.csv", "a,b\n", "d.csv:1: the dataset has no rows");
        row("d.jsonl", "{\"a\": 1}\n\n{\"a\": }\n", "d.jsonl:3: invalid JSON");
        row("d.jsonl", "[1]\n", "d.jsonl:1: this line is not a JSON object");
        row("d.json", "{\"a\": [{}], \"b\": [{}]}", "d.json:1: there is not exactly one list");
        row("d.xls", "x", "d.xls: the dataset's format is unknown");
        row("d.xlsx", "not a zip", "d.xlsx: this is no workbook");
        row("d.csv", "a,b\n1,2\nb,a\n3,4\n", "d.csv:3: this is the header again");
    }
    void names_the_line_of_a_fault() {
        QFETCH(QString, name);
        QFETCH(QString, text);
        QFETCH(QString, message);
        CHECK_CONTAINS(
            input_error_of([&] { read_dataset(scratch_.write(name.toStdString(), text.toStdString())); }),
            message.toStdString());
    }

    void reads_a_json_list_with_its_lines() {
        const Dataset dataset = read_dataset(scratch_.write(
            "d.json", "{\"about\": {\"x\": {}}, \"rows\": [\n{\"Ticket Text\": \"[{\"},\n\n{}]}"));
        QCOMPARE(dataset.rows.at(1).line, 4);
        CHECK_TEXT(dataset.find_column("ticket_text").value(), "Ticket Text");
    }

    void cells_stay_as_written_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("cells");
        const auto row = [](const char* title, const char* name, const char* text, const char* cells) {
            QTest::newRow(title) << name << text << cells;
        };
        row("numbers", "d.jsonl", "{\"a\": 89014103211118510720}\n{\"a\": [19.90, 1E3]}",
            "89014103211118510720|[19.90,1E3]");
        row("NaN", "d.jsonl", "{\"a\": \"NaN\", \"b\": NaN}\n{\"a\": [-Infinity]}", "NaN|[null]");
        row("line ends", "d.csv", "b,a\r\n1,\"x\r\ny\"\r\n2,\"x\ny\"\r\n3,z\r\n", "x\r\ny|x\ny|z");
        row("old Mac", "d.csv", "b,a\r1,x\r2,y\r", "x|y");
        row("stray quotes", "d.tsv", "a\tb\n\"Never\t1\nTwice\t2\n27\"\t3\n", "\"Never|Twice|27\"");
        row("joined", "d.csv", "a,b\n1,2\n\ufeffa,b\n3,4\n", "1|3");
        row("one after another", "d.json", "{\n\"a\": 1\n}\n{\n\"a\": 2\n}\n", "1|2");
    }
    void cells_stay_as_written() {
        QFETCH(QString, name);
        QFETCH(QString, text);
        QFETCH(QString, cells);
        QStringList found;
        for (const Row& row : read_dataset(scratch_.write(name.toStdString(), text.toStdString())).rows)
            found << QString::fromStdString(row.cells.at("a").text);
        QCOMPARE(found.join('|'), cells);
    }

    void a_code_page_is_named_and_never_guessed() {
        const std::string path = scratch_.write("ru.csv", "a\n\xc4\xe0\n");
        CHECK_CONTAINS(input_error_of([&] { read_dataset(path); }), "ru.csv:2: this is not UTF-8 text");
        CHECK_TEXT(read_dataset(path, {}, "windows-1251").rows.at(0).cells.at("a").text, "Да");
        CHECK_CONTAINS(input_error_of([&] { read_dataset(path, {}, "ascii//IGNORE"); }),
                       "there is no encoding");
    }

    void a_text_too_large_for_memory_reads_the_same() {
        const std::string line = std::string(999, 'x') + "é";
        std::string text = "a\n";
        for (int row = 0; row < 20'000; ++row) text += line + "\n";
        const Dataset dataset = read_dataset(scratch_.write("large.csv", text));
        QCOMPARE(
            std::ranges::count(dataset.rows, line, [](const Row& row) { return row.cells.at("a").text; }),
            20'000);
    }

    void a_wrong_gzip_checksum_is_refused() {
        // "a\n1\n" in one stored block, with zeros for its checksum.
        const std::string packed =
            QByteArray::fromHex("1f8b0800000000000003010400fbff610a310a0000000004000000").toStdString();
        CHECK_CONTAINS(input_error_of([&] { read_dataset(scratch_.write("d.csv.gz", packed)); }),
                       "it is damaged");
    }

    void reads_banking77() {
        const std::string path = public_data("evalsets/banking77-test.csv");
        if (path.empty()) SKIP_TEST("the public data is not here");
        const Dataset dataset = read_dataset(path);
        QCOMPARE(dataset.rows.size(), 3080U);
        CHECK_TEXT(dataset.rows[1].cells.at("text").text,
                   "I still have not received my new card, I ordered over a week ago.");
    }
};

ISOPROBE_TEST(DatasetTest)
#include "dataset_test.moc"
