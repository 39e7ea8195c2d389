#include "tests/import/importing.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class LogShapesTest : public QObject {
    Q_OBJECT
    Importing cli_;

private slots:
    void a_databases_words_for_nothing_are_nothing() {
        cli_.write("log.csv",
                   "case,output,cached,error,score,time\n1,a,MISS,{},t,\\N\n1,a,f,NULL,f,NULL\n1,a,\\N,\\N,"
                   "NULL,\n1,a,HIT,,t,\n");
        const Json route = cli_.routes_of({"log.csv"})[0];
        QVERIFY(route["ok"] == 3 && route["cached"] == 1 && route["pass_rate"]["mean"] == 0.5);
    }

    void without_a_case_column_equal_requests_are_one_case() {
        cli_.write("log.csv", "prompt,temperature,output\nHi,0,a\nHi,0,a\nHi,1,b\nHi,1,b\n");
        const Json route = cli_.routes_of({"log.csv"})[0];
        QVERIFY(route["cases"] == 2 && route["stability"] == "stable");
        cli_.write("one.csv", "digest,output\n1,a\n2,b\n");
        CHECK_CONTAINS(cli_.import({"one.csv"}).err, "pass --map case= with no column");
        QVERIFY(cli_.routes_of({"one.csv", "--map", "case="})[0]["stability"] == "varying");
    }

    void map_reaches_nested_values() {
        const auto record = [](const char* text) {
            return Json{{"q", {{"a.b", 1}}}, {"r", Json{{"list", {"x", text}}}.dump()}};
        };
        cli_.write_lines("log.jsonl", {record("a"), record("b")});
        for (const char* fields : {"case=q.a.b,output=r.list.1", "case=/q/a.b,output=/r/list/1"})
            QVERIFY(cli_.routes_of({"log.jsonl", "--map", fields})[0]["stability"] == "varying");
        CHECK_CONTAINS(cli_.import({"log.jsonl", "--map", "case=q.a.b,output=r.lst.1"}).err,
                       "no record has \"lst.1\"");
    }

    void every_gate_works_on_an_import() {
        std::string good = "case,output,score\n", bad = good;
        for (int record = 0; record < 200; ++record) {
            good += std::to_string(record % 20) + ",a,1\n";
            bad += std::to_string(record % 20) + (record % 20 < 2 ? ",b,0\n" : ",a,1\n");
        }
        cli_.write("good.csv", good);
        cli_.write("bad.csv", bad);
        QCOMPARE(cli_.import({"good.csv"}).code, 0);
        for (const QStringList& gate :
             {QStringList{"--case-floor", "0.8"}, {"--pass-hat", "5=0.95"}, {"--baseline", cli_.last_run}}) {
            QCOMPARE(cli_.import(QStringList{"bad.csv", "--pass-rate", "0.8"} + gate).code, 1);
            QCOMPARE(cli_.import(QStringList{"good.csv", "--pass-rate", "0.8"} + gate).code, 0);
        }
    }

    void rare_prompts_count_in_the_pass_rate_and_take_no_room() {
        std::string log = "case,output,score\n";
        for (int lone = 0; lone < 3000; ++lone) log += std::to_string(lone) + ",a,0\n";
        for (int repeat = 0; repeat < 1000; ++repeat) log += "hot,a,1\n";
        cli_.write("log.csv", log);
        const Json route = cli_.routes_of({"log.csv"})[0];
        QVERIFY(route["cases"] == 1 && route["ok"] == 4000 && route["pass_rate"]["mean"] == 0.25 &&
                route["stability"] == "unknown");
        CHECK_CONTAINS(route["notes"].dump(), "1000 of its 4000 records (25.0%)");
        const QString run = cli_.last_run;
        for (const QString format : {"text", "full", "markdown", "junit", "csv"})
            QCOMPARE(cli_.run({"report", run, "--format", format}).code, 0);
        CHECK_CONTAINS(cli_.run({"compare", run, run}).err, "only a sample");
        CHECK_CONTAINS(cli_.run({"calibrate", run}).err, "only a sample");
        QCOMPARE(cli_.run({"receipts", run, "--sign", "--out", "receipts"}).code, 0);
        QCOMPARE(cli_.run({"verify", run}).code, 0);
        QCOMPARE(cli_.run({"redact", run, "--out", "redacted.isoprobe"}).code, 0);
        QCOMPARE(cli_.import({"log.csv", "--pass-rate", "0.5"}).code, 1);
        QCOMPARE(cli_.import({"log.csv", "--case-floor", "0.5"}).code, 3);
    }
};

ISOPROBE_TEST(LogShapesTest)
#include "log_shapes_test.moc"
