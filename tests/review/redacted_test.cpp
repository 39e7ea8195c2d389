#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/review/notes.h"
#include "engine/review/redacted_copy.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class RedactedTest : public QObject {
    Q_OBJECT

private slots:
    void a_copy_verifies_and_reports_the_same_figures_at_every_level() {
        Program program;
        const MockProvider provider([](const MockRequest& request) {
            const std::string space(request.repeat % 2, ' ');
            const std::string why = request.prompt == "c2" && request.repeat == 2 ? "SECRET too" : "SECRET";
            return chat_reply(request.prompt == "c3" ? "SECRET"
                                                     : "{\"a\":" + space + "\"" + request.prompt +
                                                           "\", \"why\": \"" + why + "\"}");
        });
        write_echo_suite(program, provider.route("us", "concurrency: 1"), 3,
                         "rollouts: 4, extract: /a, level: answer, pass_rate: 0.5");
        const Json original = program.json({"eval", "--out", "run.isoprobe"});
        add_note(program.path("run.isoprobe"), "SECRET");
        QCOMPARE(program.run({"verify", "run.isoprobe"}).code, 0);
        QCOMPARE(program.run({"redact", "run.isoprobe", "--out", "copy.isoprobe"}).code, 0);
        QCOMPARE(read_file(program.path("copy.isoprobe")).find("SECRET"), std::string::npos);
        QCOMPARE(program.run({"verify", "copy.isoprobe"}).code, 0);

        const Json copy = program.json({"report", "copy.isoprobe"});
        const Json& identical = original["routes"][0]["identical"];
        QVERIFY(identical["bytes"] < identical["json"] && identical["json"] < identical["answer"]);
        for (const char* key : {"gate", "routes", "compatible", "divergent"})
            CHECK_TEXT(dump(copy[key]), dump(original[key]));
        for (const QStringList& command : {QStringList{"score", "copy.isoprobe"},
                                           {"repro", "copy.isoprobe", "1"},
                                           {"compare", "run.isoprobe", "copy.isoprobe"},
                                           {"eval", "--resume", "copy.isoprobe"},
                                           {"merge", "copy.isoprobe", "run.isoprobe", "--out", "m.isoprobe"},
                                           {"redact", "copy.isoprobe", "--out", "again.isoprobe"}}) {
            const Result refused = program.run(command);
            QCOMPARE(refused.code, 2);
            CHECK_CONTAINS(refused.err, "redacted");
        }
    }

    void an_import_loses_its_other_columns_and_wordy_case_names() {
        Program program;
        program.write("log.csv", "case,output,mood\nis SECRET so,a,SECRET\nis SECRET so,b,SECRET\n");
        QCOMPARE(program.run({"import", "log.csv", "--out", "run.isoprobe"}).code, 0);
        write_redacted_copy(program.path("run.isoprobe"), program.path("copy.isoprobe"));
        QCOMPARE(read_file(program.path("copy.isoprobe")).find("SECRET"), std::string::npos);
        const std::string report = program.run({"report", "copy.isoprobe"}).out;
        CHECK_CONTAINS(report, "2 variants");
        QCOMPARE(report.find("parts at"), std::string::npos);
    }
};

ISOPROBE_TEST(RedactedTest)
#include "redacted_test.moc"
