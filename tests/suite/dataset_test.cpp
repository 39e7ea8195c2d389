#include "engine/suite/dataset.h"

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
        QTest::newRow("windows") << "\ufefftext,label\r\n\"a, \"\"b\"\"\r\nc\",x\r\n5\" disk,y";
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
        row("d.xlsx", "x", "d.xlsx: the dataset's format is unknown");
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
