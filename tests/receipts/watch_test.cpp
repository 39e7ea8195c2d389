#include <QRegularExpression>

#include "engine/base/text.h"
#include "engine/receipts/verify.h"
#include "tests/receipts/loopback.h"
#include "tests/receipts/regions.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class WatchTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Regions> lab_;
    std::string url_;

    void start_watch(const QStringList& flags) {
        lab_->start(QStringList{"watch", "--port", "0"} + flags);
        lab_->process->setReadChannel(QProcess::StandardError);
        while (!lab_->process->canReadLine() && lab_->process->waitForReadyRead(120'000)) {
        }
        url_ = QRegularExpression("http:..127.0.0.1:\\d+")
                   .match(lab_->process->readLine())
                   .captured()
                   .toStdString();
        lab_->process->setReadChannel(QProcess::StandardOutput);
    }
    std::string next_round() {
        while (!lab_->process->canReadLine() && lab_->process->waitForReadyRead(120'000)) {
        }
        return lab_->process->readLine().toStdString();
    }
    int stop_watch() {
        lab_->process->terminate();
        return lab_->finish().code;
    }
    Result route_by_example() {
        const std::string script = "import router; print(*sorted({router.choose_route('" + url_.substr(7) +
                                   "') for _ in range(40)}))";
        return run_tool(find_tool("python3"), {"-B", "-c", qt(script)}, source_path("resources/deploy"));
    }

private slots:
    void initTestCase() { lab_ = std::make_unique<Regions>(); }
    void init() {
        std::filesystem::remove_all(lab_->path(".isoprobe"));
        lab_->write_suite();
        for (Region* region : {&lab_->us, &lab_->eu, &lab_->ap}) region->serve("m1");
    }

    void a_changed_model_halts_it_within_a_round_and_a_restart_keeps_the_chain() {
        Recorder hook;
        const QStringList flags{"--every", "2s", "--webhook", qt(hook.url())};
        start_watch(flags);
        CHECK_CONTAINS(next_round(), "DETERMINISM_VERIFIED");
        lab_->eu.serve("m2", "other");
        QTRY_COMPARE_WITH_TIMEOUT(hook.requests().size(), 1U, 60'000);
        CHECK_CONTAINS(next_round(), "DIVERGENCE_DETECTED HALT: eu diverges");
        const HttpResponse halted = http_get(url_ + "/guard");
        QCOMPARE(halted.status, 503);
        CHECK_CONTAINS(halted.body, "\"allowed_routes\":[\"us\",\"ap\"]");
        QCOMPARE(http_get(url_ + "/guard?routes=us,ap").status, 200);
        QCOMPARE(http_get(url_ + "/guard?routes=xx").status, 400);
        QCOMPARE(http_get(url_ + "/guard?route=us").status, 400);
        QTRY_COMPARE_WITH_TIMEOUT(hook.requests().size(), 2U, 60'000);
        CHECK_CONTAINS(hook.requests()[1], "\"previous_verdict\":\"DETERMINISM_VERIFIED\"");
        next_round();
        QCOMPARE(stop_watch(), 0);

        const Verification before = verify({lab_->suite()}, find_trust());
        const Receipt attribution = before.receipts.at(5).receipt.value();
        QCOMPARE(attribution.kind, receipt_kind::attribution);
        CHECK_CONTAINS(
            attribution.payload,
            "{\"route\":\"eu\",\"region\":\"eu-west-1\",\"attribute\":\"model\",\"values\":[\"m2\"]");
        lab_->eu.serve("m1");
        start_watch(flags);
        CHECK_CONTAINS(next_round(), "DETERMINISM_VERIFIED");
        QTRY_COMPARE_WITH_TIMEOUT(hook.requests().size(), 3U, 60'000);
        QCOMPARE(stop_watch(), 0);
        const Verification after = verify({lab_->suite()}, find_trust());
        QVERIFY(after.trusted());
        QCOMPARE(after.receipts.at(before.receipts.size() + 2).test.value().link.previous,
                 before.receipts.back().receipt.value().digest);
    }

    void the_served_verdict_follows_the_clock_and_the_suite() {
        lab_->write_suite("max_age: 2s");
        start_watch({"--every", "1h"});
        next_round();
        QTRY_COMPARE_WITH_TIMEOUT(http_get(url_ + "/guard").status, 503, 60'000);
        lab_->write_suite("max_age: 1h");
        QCOMPARE(http_get(url_ + "/guard").status, 200);
        lab_->write("cases.csv", "text\nc1\nc2\nc3\nc4\n");
        CHECK_CONTAINS(http_get(url_ + "/guard").body, "the suite has changed");
        lab_->write("isoprobe.yml", "routes: [");
        QCOMPARE(http_get(url_ + "/guard").status, 503);
        lab_->write_suite();
        Program second;
        CHECK_CONTAINS(second.run({"watch", qt(lab_->suite()), "--port", qt(url_.substr(17))}).err,
                       "cannot serve the guard");
        stop_watch();
    }

    void once_keeps_to_its_cap_and_deletes_only_its_own_old_rounds() {
        lab_->write_suite("", "rollouts: 1", "fallback: true");
        const int requests = lab_->us.provider.requests();
        CHECK_CONTAINS(lab_->run({"watch", "--once", "--max-requests", "29"}).err,
                       "a round takes 30 requests");
        QCOMPARE(lab_->us.provider.requests(), requests);
        const std::string mine = lab_->test();
        for (int round = 0; round < 3; ++round)
            QCOMPARE(lab_->run({"watch", "--once", "--keep", "2", "--max-requests", "30"}).code, 0);
        QVERIFY(std::filesystem::exists(mine));
        QCOMPARE(QDir(qt(lab_->path(".isoprobe/runs"))).entryList(QDir::Files).size(), 3);
        CHECK_CONTAINS(lab_->run({"verify"}).out, "links 1 to 4");
        QCOMPARE(lab_->run({"watch", "--every", "soon"}).code, 2);
    }

    void a_broken_budget_shows_in_the_exit_code_the_webhook_and_the_metrics() {
        Recorder hook;
        const QStringList once{"watch", "--once", "--webhook", qt(hook.url())};
        const auto write_gate = [&](const std::string& gate) {
            write_echo_suite(*lab_, lab_->us.provider.route("us") + "," + lab_->eu.provider.route("eu"), 3,
                             "rollouts: 2, pass_rate: " + gate,
                             "determinism: {min_cases: 3, min_rollouts: 2}");
        };
        lab_->eu.serve("m1", "other");
        write_gate("0.5");
        QCOMPARE(lab_->run(once).code, 0);
        const std::size_t calls = hook.requests().size();
        write_gate("0.9");
        for (int round = 0; round < 2; ++round) QCOMPARE(lab_->run(once).code, 1);
        QCOMPARE(hook.requests().size(), calls + 1);
        CHECK_CONTAINS(hook.requests().back(), "\"event\":\"gate\"");
        CHECK_CONTAINS(hook.requests().back(), "The budget is broken: eu passed 4 of 6 replies");

        start_watch({});  // no round is due, so the last one's budget comes from the ledger
        const std::string metrics = http_get(url_ + "/metrics").body;
        stop_watch();
        CHECK_CONTAINS(metrics, "isoprobe_gate_passed{function=\"f\"} 0");
        CHECK_CONTAINS(metrics, "isoprobe_route_gate_passed{function=\"f\",route=\"us\"} 1");
        QCOMPARE(lab_->run({"watch", "--once", "--routes", "us"}).code, 0);

        write_gate("0.5");
        QCOMPARE(lab_->run(once).code, 0);
        CHECK_CONTAINS(hook.requests().back(), "The budget holds again");
        lab_->eu.refuse();
        QCOMPARE(lab_->run(once).code, 3);
    }

    void a_round_that_cannot_be_recorded_halts_it() {
        QCOMPARE(lab_->run({"watch", "--once"}).code, 0);
        lab_->tamper(
            "",
            "CREATE TRIGGER full BEFORE INSERT ON receipts BEGIN SELECT RAISE(ABORT, 'disk is full'); END");
        const Result result = lab_->run({"watch", "--once", "--json"});
        QCOMPARE(result.code, 1);
        CHECK_CONTAINS(result.out, "HALT: the last round failed");
    }

    void a_failed_webhook_call_is_made_again_and_drift_is_told() {
        Recorder hook;
        const QStringList once{"watch", "--once", "--webhook", qt(hook.url() + "/secret")};
        hook.status = 500;
        const Result failed = lab_->run(once);
        CHECK_CONTAINS(failed.err, "HTTP 500");
        QVERIFY(failed.err.find("secret") == std::string::npos);
        hook.status = 204;
        lab_->run(once);
        lab_->run(once);
        QCOMPARE(hook.requests().size(), 2U);
        lab_->eu.serve("<!channel>");
        QCOMPARE(lab_->run(once).code, 0);
        CHECK_CONTAINS(hook.requests().at(2), "\"event\":\"drift\"");
        CHECK_CONTAINS(hook.requests().at(2), "&lt;!channel&gt;");
    }

    void prometheus_reads_the_metrics() {
        if (readers_python().empty()) SKIP_TEST("run tests/receipts/install-tools for the Prometheus client");
        lab_->write("isoprobe.yml", replace_all(read_file(lab_->suite()), "name: eu", "name: 'e\"u\\n}'"));
        lab_->eu.vary();
        start_watch({});
        next_round();
        lab_->write("metrics", http_get(url_ + "/metrics").body);
        stop_watch();
        const Result read =
            run_tool(readers_python(), {qt(source_path("tests/receipts/readers.py")), "metrics", "metrics"},
                     lab_->path());
        for (const char* line :
             {"gauge isoprobe_guard_proceed f 0\n", "gauge isoprobe_guard_verdict f DIVERGENCE_DETECTED 1\n",
              "gauge isoprobe_route_divergent f e\"u\\n} 1\n", "gauge isoprobe_route_allowed f us 1\n",
              "counter isoprobe_watch_requests_total f 30\n"})
            CHECK_CONTAINS(read.out + read.err, line);
    }

    void the_example_router_obeys_it() {
        if (find_tool("python3").empty()) SKIP_TEST("python3 is not installed");
        lab_->eu.vary();
        start_watch({});
        next_round();
        QCOMPARE(route_by_example().out, "ap us\n");
        lab_->write_suite("max_age: 0.001");
        QCOMPARE(route_by_example().code, 1);
        stop_watch();
        QCOMPARE(route_by_example().code, 1);
    }

    void systemd_accepts_the_unit() {
        if (find_tool("systemd-analyze").empty()) SKIP_TEST("systemd-analyze is not installed");
        lab_->write("watch.service",
                    replace_all(read_file(source_path("resources/deploy/isoprobe-watch.service")),
                                "/usr/local/bin/isoprobe", program_path("isoprobe")));
        const Result result =
            run_tool(find_tool("systemd-analyze"), {"verify", "./watch.service"}, lab_->path());
        QVERIFY2(result.code == 0 && result.err.find("watch.service") == std::string::npos,
                 result.err.c_str());
    }
};

ISOPROBE_TEST(WatchTest)
#include "watch_test.moc"
