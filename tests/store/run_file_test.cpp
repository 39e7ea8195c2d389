#include <filesystem>

#include "engine/analysis/analysis.h"
#include "engine/base/files.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_writer.h"
#include "engine/store/sqlite.h"
#include "engine/suite/suite_file.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class RunFileTest : public QObject {
    Q_OBJECT
    const Suite suite_ = load_suite(source_path("resources/demo/isoprobe.yml"));

    static Observation answered(int rollout, int attempt, const std::string& text) {
        return {.rollout = rollout,
                .attempt = attempt,
                .request = "request",
                .reply = {.text = text},
                .score = 1};
    }

    std::string write_run(const Scratch& scratch) const {
        RunWriter writer(scratch.path("r.isoprobe"), suite_, {{}, {4}});
        writer.add(Observation{.status = Status::Error, .request = "request", .error = "HTTP 500"});
        writer.add(answered(0, 2, std::string("a\0'b", 4)));
        writer.add(answered(1, 1, std::string("a\0'b", 4)));
        writer.add(answered(2, 1, ""));
        writer.close();
        return scratch.path("r.isoprobe");
    }

private slots:
    void a_large_file_is_read_whole_and_in_order() {
        constexpr int rollouts = 30'001;
        const Scratch scratch;
        Suite suite = suite_;
        suite.evals[0].rollouts = rollouts;
        RunWriter writer(scratch.path("r.isoprobe"), suite, {});
        // Each retry lies in the half that the second connection reads.
        for (const int attempt : {1, 2}) {
            for (int rollout = 0; rollout < rollouts; ++rollout)
                writer.add(answered(rollout, attempt, std::to_string(attempt * (rollout % 7))));
        }
        writer.close();
        const RunReader reader(scratch.path("r.isoprobe"));
        for (int rollout = 0; rollout < rollouts; ++rollout) {
            const Outcome& outcome = reader.run().grids[0][0].at(0, rollout);
            QCOMPARE(outcome.attempts, 2);
            CHECK_TEXT(reader.run().texts[outcome.text], std::to_string(2 * (rollout % 7)));
        }
    }

    void gives_back_what_was_written() {
        const Scratch scratch;
        const RunReader reader(write_run(scratch));
        const Run& run = reader.run();
        QVERIFY(*run.suite == suite_);
        QVERIFY(run.route_statuses[4].skipped);
        const Grid& grid = run.grids[0][0];
        QCOMPARE(grid.at(0, 0).attempts, 2);
        QVERIFY(grid.at(0, 0).ok() && grid.at(0, 2).ok() && !grid.at(0, 3).ok());
        CHECK_TEXT(run.texts[grid.at(0, 1).text], std::string("a\0'b", 4));
        QCOMPARE(grid.at(0, 0).text, grid.at(0, 1).text);
    }

    void is_one_plain_file_that_keeps_every_attempt() {
        const Scratch scratch;
        const std::string path = write_run(scratch);
        QCOMPARE(std::distance(std::filesystem::directory_iterator(scratch.path()), {}), 1);
        QCOMPARE(read_file(path)[18], '\1');  // the header's mark of a rollback journal, not WAL
        const sqlite::Database database(path);
        QCOMPARE(database.integer("SELECT count(*) FROM observations"), 4);
        QCOMPARE(database.integer("SELECT count(DISTINCT request) FROM observations"), 1);
        QVERIFY_THROWS_EXCEPTION(sqlite::Error, database.execute("UPDATE observations SET status = 'ok'"));
        QVERIFY_THROWS_EXCEPTION(sqlite::Error, database.execute("DELETE FROM observations"));
    }

    void can_be_read_while_it_is_written() {
        const Scratch scratch;
        RunWriter writer(scratch.path("r.isoprobe"), suite_);
        RunReader reader(scratch.path("r.isoprobe"));
        QVERIFY(!reader.refresh());
        writer.add(answered(0, 1, "x"));
        QTRY_VERIFY((reader.refresh(), reader.run().grids[0][0].at(0, 0).ok()));
        QCOMPARE(reader.run().state, RunState::Unfinished);
    }

    void a_shard_needs_no_shared_memory_to_be_written_read_or_resumed() {
        const Scratch scratch;
        const std::string path = scratch.path("r.isoprobe");
        std::optional<RunWriter> writer(std::in_place, path, suite_, RunOrigin{.meta = {{"shard", "1/2"}}});
        for (const int rollout : {0, 1}) {
            RunReader reader(path);
            writer->add(answered(rollout, 1, "x"));
            QTRY_VERIFY((reader.refresh(), reader.run().grids[0][0].at(0, rollout).ok()));
            QVERIFY(!std::filesystem::exists(path + "-shm") && !std::filesystem::exists(path + "-wal"));
            writer->close();
            writer.emplace(path);
        }
    }

    void never_overwrites() {
        const Scratch scratch;
        const std::string path = scratch.write("r.isoprobe", "precious");
        CHECK_CONTAINS(input_error_of([&] { const RunWriter writer(path, suite_); }), "never overwritten");
        CHECK_TEXT(read_file(path), "precious");
    }

    void refuses_what_it_cannot_read_whole_data() {
        QTest::addColumn<QString>("damage");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* damage, const char* message) {
            QTest::newRow(damage) << damage << message;
        };
        row("PRAGMA application_id = 7", "not a run file");
        row("PRAGMA user_version = 99", "its format is version 99");
        row("UPDATE meta SET value = '[]' WHERE key = 'suite'", "damaged");
        row("UPDATE bodies SET content = NULL", "a text is missing");
        row("UPDATE bodies SET content = 'request' WHERE length(content) = 4", "does not match its hash");
        row("UPDATE scores SET score = 2", "a score is not from 0 to 1");
        row("UPDATE cases SET eval = 7 WHERE eval = 1", "not in its suite");
        for (const char* column : {"eval", "route", "case_index"}) {
            for (const char* value : {"-1", "4294967296"})
                row(qPrintable(QString("UPDATE observations SET %1 = %2").arg(column, value)),
                    "not in its suite");
        }
        row("UPDATE observations SET rollout = rollout + 9999", "not in its suite");
        row("UPDATE observations SET output = 9999", "a text is missing");
        row("UPDATE observations SET status = 'oj'", "unknown status");

        const auto set = [&](const char* path, const char* value, const char* message) {
            row(qPrintable(
                    QString(
                        "UPDATE meta SET value = json_set(value, '$.evals[0].%1', %2) WHERE key = 'suite'")
                        .arg(path, value)),
                message);
        };
        set("rollouts", "2000000000", "over 100 million requests");
        set("rollouts", "4294967299", "out of range");
        set("threshold", "-1", "out of range");
        row("WITH RECURSIVE n(i) AS (SELECT 1000 UNION SELECT i + 1 FROM n WHERE i < 11000) "
            "INSERT INTO cases SELECT 0, i, i, NULL, 9999, NULL FROM n;"
            "INSERT INTO bodies VALUES (9999, x'00', zeroblob(1000000))",
            "add up to over 8 GiB");

        row("DROP TABLE scores; CREATE VIEW scores AS SELECT 1 AS observation, 1 AS score",
            "its view \"scores\"");
        row("CREATE TRIGGER t AFTER INSERT ON scores BEGIN DELETE FROM scores; END", "its trigger \"t\"");
        row("ALTER TABLE events ADD COLUMN bomb AS (zeroblob(1e9))", "its table \"events\"");
        row("CREATE TABLE receipts (id, kind, envelope AS (zeroblob(1e9)))", "its table \"receipts\"");
        row("CREATE INDEX i ON scores (abs(score))", "its index \"i\"");
    }
    void refuses_what_it_cannot_read_whole() {
        QFETCH(QString, damage);
        QFETCH(QString, message);
        const Scratch scratch;
        const std::string path = write_run(scratch);
        sqlite::Database(path).execute("DROP TRIGGER observations_keep_values;" + damage.toStdString());
        CHECK_CONTAINS(input_error_of([&] { const RunReader reader(path); }), message.toStdString());
    }

    void passes_over_what_a_user_added() {
        const Scratch scratch;
        const std::string path = write_run(scratch);
        sqlite::Database(path).execute(
            "CREATE TABLE own (text); CREATE VIEW mine AS SELECT * FROM scores; CREATE INDEX i ON scores "
            "(score);"
            "ANALYZE");
        QVERIFY(RunReader(path).run().grids[0][0].at(0, 0).ok());
    }

    void refuses_a_page_that_lost_its_rows() {
        const Scratch scratch;
        const std::string path = write_run(scratch);
        const std::int64_t start = sqlite::Database(path).integer(
            "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = "
            "'observations'");
        std::string bytes = read_file(path);
        --bytes[start + 4];  // its count of rows
        CHECK_CONTAINS(input_error_of([&] { const RunReader reader(scratch.write("flipped", bytes)); }),
                       "damaged");
    }

    void refuses_a_cut_file_and_a_foreign_one() {
        const Scratch scratch;
        const std::string whole = read_file(write_run(scratch));
        for (const std::size_t size : {std::size_t{9000}, whole.size() - 4096, whole.size() - 1}) {
            const std::string cut = scratch.write("cut", whole.substr(0, size));
            CHECK_CONTAINS(input_error_of([&] { const RunReader reader(cut); }), "damaged");
        }
        CHECK_CONTAINS(input_error_of([&] { const RunReader reader(scratch.write("text", "function: f")); }),
                       "not a run file");
    }

    // Whoever raises the version adds a real run in the new format, and a test of it like the next.
    void every_format_has_a_fixture_that_opens() {
        for (int version = 1; version <= run_file_version; ++version) {
            const Scratch scratch;
            const std::string fixture =
                source_path("tests/store/format-" + std::to_string(version) + ".isoprobe");
            QVERIFY2(std::filesystem::exists(fixture), ("there is no " + fixture).c_str());
            const std::string copy = scratch.write("copy", read_file(fixture));
            QCOMPARE(sqlite::Database(copy).integer("PRAGMA user_version"), version);
            QCOMPARE(RunReader(copy).run().state, RunState::Finished);
        }
    }

    // A real run of the lab's routes, as format 1 was released. Never write this file again.
    void opens_format_1() {
        const Scratch scratch;
        const Analysis analysis = analyse(
            RunReader(scratch.write("copy", read_file(source_path("tests/store/format-1.isoprobe")))).run());
        QCOMPARE(analysis.state, RunState::Finished);
        QCOMPARE(analysis.untested_fallbacks, std::vector{3});
        const EvalResult& result = analysis.evals[0];
        QCOMPARE(result.gate.verdict, Verdict::Fail);
        QCOMPARE(result.routes[0].pass_rate.mean.value(), 0.5);
        QCOMPARE(result.routes[1].pass_rate.mean.value(), 1.0);
        CHECK_CONTAINS(result.routes[2].stopped, "connect");
        CHECK_TEXT(result.cases[1].variants[0].tokens.at(0).chosen.token, "login");
        QCOMPARE(result.causes.at(0).kind, CauseKind::Backend);
    }
};

ISOPROBE_TEST(RunFileTest)
#include "run_file_test.moc"
