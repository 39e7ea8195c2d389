// The guard must halt whenever something was seen that it does not know of.
#include <QScopeGuard>
#include <csignal>
#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "tests/receipts/regions.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class FailClosedTest : public QObject {
    Q_OBJECT

    /// Empty if it is not installed.
    static std::string faketime_library() {
        for (const auto& folder : std::filesystem::directory_iterator("/usr/lib")) {
            const std::filesystem::path library = folder.path() / "faketime" / "libfaketimeMT.so.1";
            if (std::error_code unreadable; std::filesystem::exists(library, unreadable)) return library;
        }
        return "";
    }

    /// Starts a test in which `eu` varies and `ap` does not answer, and returns once the variation is stored.
    static void start_stalled_round(Regions& lab, std::atomic<bool>& released) {
        lab.eu.vary();
        lab.ap.behave([&released](const MockRequest& request) {
            released.wait(false);
            return chat_reply(request.prompt, "m1");
        });
        lab.start({"eval", "--out", "killed.isoprobe"});
        Program reader;
        QTRY_VERIFY_WITH_TIMEOUT(reader.run({"report", qt(lab.path("killed.isoprobe"))}).code == 1, 60'000);
    }

private slots:
    void a_killed_round_halts_it_and_what_it_saw_outlasts_a_retry() {
        for (const int signal : {SIGKILL, SIGHUP}) {
            std::atomic<bool> released = false;
            Regions lab;
            lab.test();
            start_stalled_round(lab, released);
            const std::string while_running = lab.verdict();
            kill(static_cast<pid_t>(lab.process->processId()), signal);
            lab.finish();
            released = true;
            released.notify_all();
            CHECK_TEXT(while_running, "DETERMINISM_VERIFIED us,eu,ap");
            CHECK_CONTAINS(lab.ask().directive, "HALT: the run \"killed.isoprobe\" was killed");

            lab.eu.serve("m1");
            lab.test({"--limit", "1"});
            CHECK_TEXT(lab.verdict(), "TEST_STALE");
            lab.test();
            CHECK_TEXT(lab.verdict(), "DIVERGENCE_DETECTED us,ap");
            QCOMPARE(lab.run({"verify"}).code, 0);
        }
    }

    void a_run_that_the_ledger_refused_halts_it_until_that_is_entered() {
        Regions lab;
        lab.test();
        lab.tamper(
            "",
            "CREATE TRIGGER full BEFORE INSERT ON receipts BEGIN SELECT RAISE(ABORT, 'disk is full'); END");
        lab.eu.vary();
        lab.test();
        lab.tamper("", "DROP TRIGGER full");
        CHECK_TEXT(lab.verdict(), "TEST_STALE");
        lab.eu.serve("m1");
        lab.test();
        CHECK_TEXT(lab.verdict(), "DIVERGENCE_DETECTED us,ap");
    }

    void nothing_is_sent_that_the_guard_could_not_learn_of() {
        Regions lab;
        lab.test();
        std::filesystem::remove(lab.path(".isoprobe/pending"));
        lab.write(".isoprobe/pending", "");
        const int requests = lab.us.provider.requests();
        CHECK_CONTAINS(lab.run({"eval"}).err, "the guard would never learn");
        QCOMPARE(lab.us.provider.requests(), requests);
        std::filesystem::remove(lab.path(".isoprobe/pending"));

        QCOMPARE(lab.run({"eval", "--max-cost", "1"}).code, 2);  // refused before any request
        QVERIFY(lab.ask().proceeds());
        std::filesystem::permissions(ledger_path(lab.suite()), std::filesystem::perms::owner_read);
        CHECK_CONTAINS(lab.ask().directive, "HALT: the ledger is read-only");
    }

    void a_clock_that_steps_back_brings_no_older_pass_back() {
        if (faketime_library().empty()) SKIP_TEST("libfaketime is not installed");
        const std::vector<std::function<void(Region&)>> troubles{
            &Region::refuse, [](Region& each) { each.serve("m1", "other"); },
            [](Region& each) { each.vary("m2"); }};
        for (const char* step : {"-10m", "-3d"}) {
            for (const auto& trouble : troubles) {
                Regions lab;
                lab.test();
                for (Region* region : {&lab.us, &lab.eu, &lab.ap}) trouble(*region);
                const auto restore = qScopeGuard([] { qunsetenv("LD_PRELOAD"); });
                qputenv("LD_PRELOAD", faketime_library().c_str());
                qputenv("FAKETIME", step);
                qputenv("FAKETIME_DONT_FAKE_MONOTONIC", "1");
                qputenv("ASAN_OPTIONS", "verify_asan_link_order=0");
                lab.test();
                QVERIFY2(!lab.ask().proceeds(), step);
            }
        }
    }

    void a_change_to_any_named_file_is_seen_by_a_guard_that_stays_up() {
        for (const char* keys :
             {"rollouts: 2, tools: named.json", "rollouts: 2, response_format: {schema: named.json}"}) {
            Regions lab;
            const bool is_list = std::string_view(keys).find("tools") != std::string_view::npos;
            const auto write = [&](const std::string& name) {
                return lab.write("named.json", is_list ? "[{\"name\": \"" + name + "\"}]"
                                                       : "{\"title\": \"" + name + "\"}");
            };
            const auto written = std::filesystem::last_write_time(write("a"));
            lab.write_suite("", keys);
            lab.test();
            SuiteGuard guard(lab.suite(), find_trust());
            for (int asked = 0; asked < 3; ++asked) QVERIFY(guard.ask(now_epoch()).proceeds());
            std::filesystem::last_write_time(write("b"), written);  // as `cp -p` would leave it
            CHECK_CONTAINS(guard.ask(now_epoch()).directive, "the suite has changed");
        }
    }

    void new_weights_under_the_old_name_halt_it() {
        Program cli;
        write_tiny_model(cli.path("model"));
        cli.write("cases.csv", "text\nhello\n");
        const std::string suite = cli.write("isoprobe.yml",
                                            "function: f\nprompt: '{{text}}'\nsampling: {temperature: 0, "
                                            "max_tokens: 2}\nroutes: [{name: own, local: {model: ./model}}]\n"
                                            "evals: [{dataset: cases.csv, rollouts: 2}]\ndeterminism: "
                                            "{required: true, min_cases: 1, min_rollouts: 2}\n");
        cli.run({"eval"});
        SuiteGuard guard(suite, find_trust());
        for (int asked = 0; asked < 3; ++asked) QVERIFY(guard.ask(now_epoch()).test.has_value());
        cli.write("model/model.safetensors", read_file(cli.path("model/model.safetensors")) + " ");
        CHECK_CONTAINS(guard.ask(now_epoch()).directive, "\"own/model.safetensors\" has changed");
    }

    void an_accepted_divergence_does_not_excuse_an_outage() {
        Regions lab;
        lab.eu.vary();
        lab.test();
        QCOMPARE(lab.run({"guard", "--accept-divergence", "harmless"}).code, 0);
        lab.eu.refuse();
        lab.test();
        CHECK_TEXT(lab.verdict(), "TEST_STALE");
    }

    void a_run_of_some_cases_can_show_a_drift() {
        Regions lab;
        lab.test();
        lab.test({"--limit", "2"});
        QVERIFY(lab.ask().proceeds());
        for (Region* region : {&lab.us, &lab.eu, &lab.ap}) region->behave(wrong);
        lab.test({"--limit", "2"});
        CHECK_TEXT(lab.verdict(), "DIVERGENCE_DETECTED");
    }

    void it_goes_by_the_same_evidence_as_the_gate() {
        for (const MockProvider::Handler& behaviour : std::vector<MockProvider::Handler>{
                 [](const MockRequest& asked) { return ended_reply(asked.prompt, "refusal"); },
                 [](const MockRequest& asked) { return ended_reply(asked.prompt, "content_filter"); },
                 [](const MockRequest& asked) { return ended_reply(asked.prompt, "length"); },
                 [](const MockRequest&) { return ended_reply("<think>Okay, the user", "stop"); },
                 [](const MockRequest& asked) {
                     return ended_reply(asked.prompt, "stop", "id-" + asked.prompt);
                 }}) {
            Regions lab;
            lab.eu.behave(behaviour);
            QCOMPARE(lab.run({"eval"}).code, 3);
            QCOMPARE(lab.ask().uncovered, Names{"eu"});
        }
        Regions lab;
        lab.write_suite("", "rollouts: 2", "sampling: {temperature: 1}");
        QCOMPARE(lab.run({"eval"}).code, 3);
        QCOMPARE(lab.ask().reasons, Names{"ap samples at temperature 1 with no seed"});
    }
};

ISOPROBE_TEST(FailClosedTest)
#include "fail_closed_test.moc"
