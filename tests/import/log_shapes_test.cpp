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

    void dates_are_read_unless_they_are_ambiguous() {
        for (const std::string date :
             {"2026-01-02", "2026/01/02", "02.01.2026", "2 Jan 2026", "January 2, 2026"}) {
            cli_.write("log.csv", "case;output;time\n1;a;" + date + " 03:04:05\n");
            CHECK_CONTAINS(cli_.import({"log.csv"}).out, "2026-01-02T03:04:05Z");
        }
        cli_.write("log.csv", "case,output,time\n1,a,01/02/2026\n");
        CHECK_CONTAINS(cli_.import({"log.csv"}).err, "log.csv:2: the time is");
    }

    void a_route_has_one_spelling() {
        cli_.write("log.csv", "case,output,route\n1,a,us\n1,b,US\n");
        CHECK_CONTAINS(cli_.import({"log.csv"}).err, "look like one");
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
        QCOMPARE(cli_.import({"log.csv", "--pass-rate", "0.2"}).code,
                 3);  // only the one easy prompt lifts it there
        QCOMPARE(cli_.import({"log.csv", "--case-floor", "0.5", "--pass-hat", "5=0.5"}).code, 3);
        QCOMPARE(cli_.run({"report", cli_.last_run, "--format", "full"}).code, 3);
    }

    void a_health_check_hides_no_change_in_the_other_traffic() {
        std::string log = "case,output,score,time\n";
        for (int number = 0; number < 4000; ++number) {
            const bool is_check = number % 10 == 0, passes = is_check || number < 2000 || number % 2 == 0;
            log += (is_check ? "check" : std::to_string(number)) + (passes ? ",a,1," : ",a,0,") +
                   std::to_string(1'700'000'000 + 60 * number) + "\n";
        }
        cli_.write("log.csv", log);
        cli_.import({"log.csv"});
        const Json changes = cli_.json({"changes", cli_.last_run})["changes"];
        QCOMPARE(changes.size(), 1U);
        CHECK_CONTAINS(changes[0]["time"].dump(), "2023-11-16T07:3");
    }
};

ISOPROBE_TEST(LogShapesTest)
#include "log_shapes_test.moc"
