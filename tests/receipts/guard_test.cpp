#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include "engine/base/digest.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/suite/suite_file.h"
#include "engine/workflows/signed_probe.h"
#include "tests/receipts/regions.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class GuardTest : public QObject {
    Q_OBJECT
    // One set of servers for all, since each takes a second to stop.
    std::unique_ptr<Regions> lab_;
    const std::string verified_ = "DETERMINISM_VERIFIED us,eu,ap";
    const std::string eu_diverges_ = "DIVERGENCE_DETECTED us,ap";
    const std::string not_covered_ = sha256_hex("PARTIAL_TEST");

    void serve_all(const std::string& model, const std::string& text = "c2") {
        for (Region* region : {&lab_->us, &lab_->eu, &lab_->ap}) region->serve(model, text);
    }

private slots:
    void initTestCase() { lab_ = std::make_unique<Regions>(); }
    void init() {
        std::filesystem::remove_all(lab_->path(".isoprobe"));
        lab_->write_suite();
        serve_all("m1");
    }

    void gives_the_published_verdicts_and_digests() {
        const std::string path = public_data("guard-vectors.jsonl");
        if (path.empty()) SKIP_TEST("the public data is absent");
        const QStringList lines = qt(read_file(path)).split('\n', Qt::SkipEmptyParts);
        QVERIFY(lines.size() >= 10);
        for (const QString& line : lines) {
            const QJsonDocument vector = QJsonDocument::fromJson(line.toUtf8());
            const Ruling ruling = apply_checks(
                {vector["required"].toBool(), vector["test_epoch"].toDouble(), vector["now"].toDouble(),
                 vector["max_age"].toDouble(), vector["all_covered"].toBool(),
                 static_cast<std::size_t>(vector["divergent"].toArray().size())});
            QCOMPARE(qt(name_of(ruling.verdict)), vector["verdict"].toString());
            QCOMPARE(qt(ruling.action()), vector["action"].toString());
            QCOMPARE(qt(ruling.manifest_digest), vector["manifest_digest"].toString());
        }
    }

    void no_odd_number_reaches_proceed() {
        for (const GuardState& state : {GuardState{true, 0, NAN, 60, true},
                                        {true, NAN, 0, 60, true},
                                        {true, 0, 1, NAN, true},
                                        {true, 2, 1, 60, true},
                                        {true, {}, 1, 60, true}})
            QCOMPARE(apply_checks(state).manifest_digest, not_covered_);
        for (const char* time : {"nan", "inf", "soon"}) QCOMPARE(lab_->run({"guard", "--at", time}).code, 2);
        lab_->write_suite("max_age: .nan");
        QCOMPARE(lab_->run({"guard"}).code, 2);
    }

    void follows_a_test_from_none_to_stale() {
        QCOMPARE(lab_->run({"guard"}).code, 1);
        QCOMPARE(lab_->ask().manifest_digest, not_covered_);
        const std::string run = lab_->test();
        const GuardAnswer answer = lab_->ask();
        QCOMPARE(lab_->verdict(), verified_);
        const double time = answer.test.value().record.test_epoch;
        QCOMPARE(to_microseconds(time),
                 sqlite::Database(run).integer("SELECT min(started_us) FROM observations"));
        std::filesystem::remove(run);
        const Result fresh = lab_->run({"guard", "--json", "--at", QString::number(time + 100.2, 'f')});
        QCOMPARE(fresh.code, 0);
        CHECK_CONTAINS(fresh.out,
                       sha256_hex("{\"age\": \"100\", \"regions_checked\": \"ALL\", \"test_epoch\": \"" +
                                  std::to_string(std::llrint(time)) + "\"}"));
        const Result stale = lab_->run({"guard", "--json", "--at", QString::number(time + 86401, 'f')});
        QCOMPARE(stale.code, 1);
        CHECK_CONTAINS(stale.out, sha256_hex("STALE:86401") + "\",\"allowed_routes\":[]");
        CHECK_CONTAINS(lab_->ask({}, -60).directive, "in the future");
        QCOMPARE(lab_->ask({}, -60).manifest_digest, not_covered_);
    }

    void proceeds_where_determinism_is_not_required() {
        write_echo_suite(*lab_, lab_->us.provider.route("us"), 1, "");
        QCOMPARE(lab_->verdict(), "NON_DETERMINISTIC us");
        QCOMPARE(lab_->run({"guard"}).code, 0);
    }

    void a_casual_run_neither_satisfies_nor_spoils_it() {
        lab_->write_suite("", "rollouts: 2", "fallback: true");
        const auto run_casually = [&] {
            lab_->test();
            for (const QStringList& flags : {QStringList{"--limit", "2"}, {"--rollouts", "1"}})
                lab_->test(flags + QStringList{"--eval-fallbacks"});
        };
        run_casually();
        QCOMPARE(lab_->ask().manifest_digest, not_covered_);
        lab_->test({"--eval-fallbacks"});
        lab_->us.refuse();
        run_casually();
        QCOMPARE(lab_->verdict(), verified_);
    }

    void a_casual_run_can_add_a_divergence() {
        lab_->test();
        lab_->eu.behave(
            [](const MockRequest& request) { return chat_reply(std::to_string(request.repeat), "m1"); });
        lab_->test({"--limit", "1"});
        QCOMPARE(lab_->verdict(), eu_diverges_);
    }

    void a_failed_test_does_not_fall_back_to_an_older_pass() {
        lab_->test();
        lab_->eu.refuse();
        lab_->test();
        QCOMPARE(lab_->ask().manifest_digest, not_covered_);
        QCOMPARE(lab_->ask().uncovered, Names{"eu"});
        QVERIFY(lab_->ask().groups.divergent.empty());  // an outage is not the model's fault
        QCOMPARE(lab_->verdict({"ap", "us"}), "DETERMINISM_VERIFIED us,ap");
    }

    void resuming_completes_a_test_without_making_it_fresh() {
        lab_->test();
        const QString run = qt(lab_->test({"--max-requests", "5"}));
        QCOMPARE(lab_->ask().test.value().record.link.number, 1);
        const std::string capped = read_file(run.toStdString());
        const auto began =
            sqlite::Database(run.toStdString()).integer("SELECT min(started_us) FROM observations");
        QCOMPARE(lab_->run({"eval", "--resume", run}).code, 0);
        QCOMPARE(lab_->verdict(), verified_);
        QCOMPARE(to_microseconds(lab_->ask().test.value().record.test_epoch), began);
        QCOMPARE(lab_->run({"verify", run, "isoprobe.yml"}).code, 0);
        lab_->tamper(lab_->write("edited.isoprobe", capped), "DELETE FROM observations WHERE id = 1");
        CHECK_CONTAINS(lab_->run({"eval", "--resume", "edited.isoprobe"}).err,
                       "no longer matches its receipts");
    }

    void a_run_that_is_no_test_is_never_complete() {
        const Suite suite = load_suite(lab_->suite());
        const ProbeOptions options{.run_path = lab_->path("diagnosis.isoprobe"), .suite_path = lab_->suite()};
        const auto send = [&](const ProbeOptions& signed_options, const ProgressReport& report) {
            return probe(suite, signed_options, false, report);
        };
        QVERIFY(send_and_sign(
            suite, options, [](const Progress&) {}, send));
        CHECK_CONTAINS(lab_->run({"verify"}).out, "not a complete test");
        QCOMPARE(lab_->ask().manifest_digest, not_covered_);
    }

    void empty_or_replayed_replies_cover_nothing() {
        serve_all("m1", " ");
        lab_->ap.behave([](const MockRequest& request) {
            HttpResponse reply = chat_reply(request.prompt, "m1");
            reply.body.insert(1, "\"id\":\"" + request.prompt + "\",");
            return reply;
        });
        lab_->test();
        QCOMPARE(lab_->ask().uncovered, (Names{"us", "eu", "ap"}));
    }

    void retrying_does_not_wipe_out_a_divergence() {
        lab_->eu.vary();
        lab_->test();
        const double seen = lab_->ask().test.value().record.last_epoch;
        lab_->eu.serve("m1");
        lab_->write_suite("", "rollouts: 3, pass_rate: 0.5", "concurrency: 1");
        lab_->test();
        QCOMPARE(lab_->verdict(), eu_diverges_);
        QCOMPARE(lab_->ask().manifest_digest, sha256_hex("DIVERGENT:1"));
        QCOMPARE(lab_->verdict({"eu"}), "DIVERGENCE_DETECTED");
        QVERIFY(SuiteGuard(lab_->suite(), find_trust()).ask(seen + 86400.001).proceeds());
    }

    void meeting_only_one_of_two_backends_is_no_rollback() {
        lab_->write_suite("", "rollouts: 4", "concurrency: 1");
        lab_->ap.behave([](const MockRequest& request) {
            return request.repeat % 2 == 0 ? chat_reply(request.prompt, "m1") : chat_reply("odd", "m2");
        });
        lab_->test();
        lab_->ap.serve("m1");
        lab_->test();
        QCOMPARE(lab_->verdict(), "DIVERGENCE_DETECTED us,eu");
    }

    void a_rollback_ends_a_divergence_even_one_that_began_during_a_test() {
        lab_->write_suite("", "rollouts: 2", "concurrency: 1");
        lab_->test();
        lab_->ap.behave([served = 0](const MockRequest& request) mutable {
            return ++served <= 3 ? chat_reply(request.prompt, "m1") : chat_reply("new", "m2");
        });
        for (int round = 0; round < 3; ++round) {
            lab_->test();
            QCOMPARE(lab_->verdict(), "DIVERGENCE_DETECTED us,eu");
        }
        lab_->ap.serve("m1");
        lab_->test();
        QCOMPARE(lab_->verdict(), verified_);
    }

    void a_changed_suite_is_not_covered() {
        lab_->test();
        const std::string suite = read_file(lab_->suite());
        for (const auto& [from, to] : {std::pair{"temperature: 0", "temperature: 1"},
                                       {"model: m,", "model: n,"},
                                       {"expected: text", "expected: text, extract: c"},
                                       {"expected: text", "expected: text, level: json"},
                                       {"{{text}}", "{{text}}?"}}) {
            lab_->write("isoprobe.yml", replace_all(suite, from, to));
            CHECK_CONTAINS(lab_->ask().directive, "the suite has changed");
        }
        lab_->write_suite("max_age: 1h", "rollouts: 9, pass_rate: 0.5", "share: 0.1");
        QCOMPARE(lab_->verdict(), verified_);
        lab_->write("cases.csv", "text\nc1\nc2\nc4\n");
        QCOMPARE(lab_->ask().manifest_digest, not_covered_);
        lab_->write_suite();
        lab_->write("isoprobe.yml", replace_all(suite, "min_rollouts: 2", "min_rollouts: 3"));
        QCOMPARE(lab_->ask().manifest_digest, not_covered_);
    }

    void a_service_tier_that_appears_or_changes_does_not_halt_it() {
        lab_->test();
        for (const std::string tier : {"default", "flex"}) {
            lab_->eu.behave([tier](const MockRequest& request) {
                HttpResponse reply = chat_reply(request.prompt, "m1");
                reply.body.insert(1, "\"service_tier\":\"" + tier + "\",");
                return reply;
            });
            lab_->test();
            QCOMPARE(lab_->verdict(), verified_);
            const TestRecord record = lab_->ask().test.value().record;
            QCOMPARE(record.find("eu")->reported.at("service_tier"), Names{tier});
            QCOMPARE(record.drift.empty(), tier == "default");
        }
    }

    void offers_three_ways_on() {
        lab_->eu.serve("m2", "other");
        lab_->test();
        CHECK_CONTAINS(lab_->run({"guard"}).out, "--routes us,ap");
        QCOMPARE(lab_->run({"guard", "--routes", "us,ap"}).code, 0);
        QCOMPARE(lab_->verdict({"eu"}), "DETERMINISM_VERIFIED eu");
        QCOMPARE(lab_->verdict({"us", "eu"}), "DIVERGENCE_DETECTED us");
        CHECK_CONTAINS(lab_->run({"guard", "--routes", "uss"}).err, "no route \"uss\"");
        QCOMPARE(lab_->run({"guard", "--accept-divergence", " "}).code, 2);

        QCOMPARE(lab_->run({"guard", "--accept-divergence", "a canary release"}).code, 0);
        const double time = lab_->ask().test.value().record.test_epoch;
        lab_->test();
        CHECK_CONTAINS(lab_->ask().directive, "PROCEED: outputs do differ");
        QCOMPARE(lab_->ask().accepted.value().reason, "a canary release");
        QCOMPARE(name_of(SuiteGuard(lab_->suite(), find_trust()).ask(time + 86400.001).verdict),
                 "DIVERGENCE_DETECTED");
        lab_->eu.serve("m2", "a third");
        lab_->test();
        QCOMPARE(lab_->verdict(), eu_diverges_);
    }

    void accepting_lifts_only_a_divergence() {
        lab_->eu.vary();
        lab_->ap.refuse();
        lab_->test();
        const Result result = lab_->run({"guard", "--accept-divergence", "in a hurry"});
        QCOMPARE(result.code, 1);
        CHECK_CONTAINS(result.err, "nothing was accepted");
    }

    void only_a_trusted_key_can_make_it_proceed() {
        lab_->write("ci.pem", SigningKey::generate().private_pem());
        lab_->test();
        lab_->test({"--key", "ci.pem", "--limit", "1"});
        QCOMPARE(lab_->verdict(), verified_);
        lab_->eu.vary();
        lab_->test();
        QCOMPARE(lab_->run({"guard", "--key", "ci.pem", "--accept-divergence", "mine"}).code, 0);
        QCOMPARE(lab_->verdict(), eu_diverges_);
        lab_->test({"--key", "ci.pem"});
        CHECK_CONTAINS(lab_->ask({"us"}).directive, "which you do not trust");
        QCOMPARE(lab_->run({"guard", "--routes", "us", "--trust", "ci.pem"}).code, 0);
    }

    void a_damaged_ledger_halts_it() {
        lab_->test();
        lab_->eu.vary();
        lab_->test();
        lab_->eu.serve("m1");
        lab_->test();
        const std::string ledger = read_file(ledger_path(lab_->suite()));
        for (const char* sql :
             {"DELETE FROM receipts WHERE link = 2", "DELETE FROM receipts WHERE link < 3",
              "UPDATE receipts SET link = NULL WHERE link = 2",
              "UPDATE receipts SET envelope = '{' WHERE link = 2",
              "UPDATE receipts SET envelope = json_set(envelope, '$.signatures[0].sig', '') WHERE link = 3",
              "DROP TABLE receipts", "PRAGMA user_version = 2"}) {
            lab_->write(".isoprobe/ledger.sqlite", ledger);
            lab_->tamper("", sql);
            QCOMPARE(lab_->ask().manifest_digest, not_covered_);
            CHECK_CONTAINS(lab_->ask().directive, "HALT: the ledger");
        }
        lab_->write(".isoprobe/ledger.sqlite", "not a database");
        QCOMPARE(lab_->run({"guard"}).code, 1);
        const Result run = lab_->run({"eval", "--out", "kept.isoprobe"});
        QCOMPARE(run.code, 0);
        CHECK_CONTAINS(run.err, "not in the ledger");
        QCOMPARE(lab_->run({"verify", "kept.isoprobe"}).code, 0);
    }

    void a_change_to_an_older_pass_or_to_the_index_cannot_help() {
        for (int count = 0; count < 4; ++count) lab_->test();
        const std::string ledger = read_file(ledger_path(lab_->suite()));
        lab_->tamper(
            "",
            "UPDATE receipts SET envelope = (SELECT envelope FROM receipts WHERE link = 3) WHERE link = 2");
        CHECK_CONTAINS(lab_->ask().directive, "the link before link 3 was dropped or changed");
        lab_->write(".isoprobe/ledger.sqlite", ledger);
        lab_->eu.refuse();
        lab_->test();
        lab_->tamper("", "UPDATE receipts SET test_us = NULL, signed_us = 0, suite = '' WHERE link > 2");
        QCOMPARE(lab_->ask().uncovered, Names{"eu"});
    }

    void routes_that_move_together_have_drifted() {
        lab_->test();
        serve_all("m2", "new");
        lab_->test();
        lab_->test();
        QCOMPARE(lab_->ask().manifest_digest, sha256_hex("DIVERGENT:3"));
        CHECK_CONTAINS(lab_->ask().reasons.at(0),
                       "as on case 2; its reported model went from \"m1\" to \"m2\"");
        serve_all("m1");
        lab_->test();
        QCOMPARE(lab_->verdict(), verified_);
        serve_all("m2", "new");
        lab_->test();
        QVERIFY(lab_->ask().test.value().record.drift.at(0).halts);
    }

    void of_two_routes_the_one_that_moved_is_divergent() {
        lab_->test();
        lab_->us.serve("m1", "silently another");
        lab_->test();
        QCOMPARE(lab_->verdict({"us", "eu"}), "DIVERGENCE_DETECTED eu");
        serve_all("m1", "silently another");
        lab_->test();
        QCOMPARE(lab_->verdict(), "DIVERGENCE_DETECTED");
    }

    void a_varying_route_drifts_only_beyond_its_noise() {
        lab_->write_suite("", "rollouts: 10");
        lab_->eu.vary();
        lab_->test();
        lab_->test();
        QVERIFY(lab_->ask().test.value().record.drift.empty());
        lab_->eu.behave([](const MockRequest& request) {
            return chat_reply("now " + std::to_string(request.repeat % 2), "m1");
        });
        lab_->test();
        const Drift drift = lab_->ask().test.value().record.drift.at(0);
        QVERIFY(drift.route == "eu" && drift.p && drift.p <= 0.001);
    }
};

ISOPROBE_TEST(GuardTest)
#include "guard_test.moc"
