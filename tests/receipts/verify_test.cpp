#include "engine/receipts/verify.h"

#include <sys/stat.h>

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/receipts/run_evidence.h"
#include "engine/receipts/suite_digest.h"
#include "engine/suite/suite_file.h"
#include "tests/receipts/loopback.h"
#include "tests/receipts/regions.h"
#include "tests/support/raw_server.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class VerifyTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Regions> lab_;
    std::string run_;  // the second of three, and divergent

    static QJsonObject envelope_in(const std::string& file) {
        return QJsonDocument::fromJson(QByteArray::fromStdString(read_file(file))).object();
    }
    static std::string decoded(const QJsonValue& text) {
        return QByteArray::fromBase64(text.toString().toUtf8()).toStdString();
    }
    static QString encoded(const std::string& bytes) { return QByteArray::fromStdString(bytes).toBase64(); }
    static void save(const std::string& file, const QJsonObject& envelope) {
        write_file(file, QJsonDocument(envelope).toJson().toStdString());
    }
    static std::string to_sign(const std::string& payload) {
        return "DSSEv1 28 application/vnd.in-toto+json " + std::to_string(payload.size()) + " " + payload;
    }
    static std::string problems_in(const std::string& path) {
        std::string text;
        for (const Problem& problem : verify({path}, find_trust()).problems)
            text += problem.kind + ": " + problem.text + "\n";
        return text;
    }
    std::string export_of(const std::string& source) {
        std::filesystem::remove_all(lab_->path("out"));
        lab_->run({"receipts", qt(source), "--out", "out"});
        return lab_->path("out");
    }
    std::string edited_copy(const std::string& file, const std::string& sql) {
        std::string copy =
            lab_->write("copy/" + std::filesystem::path(file).filename().string(), read_file(file));
        lab_->tamper(copy, sql);
        return copy;
    }

private slots:
    void initTestCase() {
        lab_ = std::make_unique<Regions>();
        lab_->test();
        lab_->eu.behave(
            [](const MockRequest& request) { return chat_reply(request.prompt + " \"\n\xc3\xa9", "m2"); });
        run_ = lab_->test();
        lab_->eu.serve("m1");
        lab_->test();
    }

    void a_run_holds_four_receipts_under_a_private_key() {
        struct stat key {};
        QCOMPARE(stat(own_key_path().c_str(), &key), 0);
        QCOMPARE(key.st_mode & 0777U, 0600U);
        const Verification found = verify({run_}, find_trust());
        QVERIFY(found.trusted());
        QCOMPARE(found.receipts.size(), 4U);
        CHECK_CONTAINS(found.receipts[0].summary, "temperature 0");
        QCOMPARE(found.receipts[1].summary, "us and ap sample alike; eu repeats under a seed");
        QCOMPARE(found.receipts[2].summary, "eu: model-version");
        QCOMPARE(
            found.receipts[3].test.value().link.previous,
            verify({lab_->path(".isoprobe/runs/1.isoprobe")}, {}).receipts.back().receipt.value().digest);
        CHECK_CONTAINS(lab_->run({"verify", qt(export_of(run_))}).out, "cut before link 2");
        CHECK_CONTAINS(lab_->run({"verify", "isoprobe.yml"}).out, "holds from its start: links 1 to 3");
    }

    void the_sampling_signature_goes_with_every_request() {
        Program cli;
        Recorder server(chat_reply("same").body);
        const std::string route = "url: '" + server.url() + "', model: m}";
        const std::string suite =
            write_echo_suite(cli, "{name: a, " + route + ", {name: b, " + route, 1, "rollouts: 2");
        cli.run({"eval", "--out", "r.isoprobe"});
        const std::string signature =
            sha256_hex("{\"evals\":[{\"max_tokens\":8,\"temperature\":0.0}],\"routes\":{}}");
        CHECK_CONTAINS(read_receipt(RunEvidence(cli.path("r.isoprobe")).envelopes().at(0)).payload,
                       signature);
        QCOMPARE(server.requests().size(), 2U * (2 + 4));
        for (const std::string& request : server.requests())
            CHECK_CONTAINS(lower_case(request), "x-isoprobe-sampling-signature: " + signature);
    }

    void a_model_that_reasons_first_gets_a_canary_digest() {
        Program cli;
        const RawServer server([](const ReceivedRequest& request) {
            const bool has_room = Json::parse(request.body)["max_tokens"] > 200;
            return http_reply(has_room ? chat_reply(request.prompt()) : ended_reply("", "length"));
        });
        const std::string routes = server.route("a", "sampling: {max_tokens: 1024}") + "," +
                                   server.route("b", "sampling: {max_tokens: 1024}");
        write_echo_suite(cli, routes, 1, "rollouts: 2, pass_rate: 1");
        QCOMPARE(cli.run({"eval", "--out", "r.isoprobe"}).code, 0);
        const CanaryReplies canaries = RunEvidence(cli.path("r.isoprobe")).canaries(0);
        QVERIFY(!canaries.digest.empty() && canaries.repeats == true);
        QCOMPARE(server.requests(), 2 * (2 + 4 + 4));
    }

    void the_openssl_command_verifies_them_and_makes_keys_that_we_use() {
        const std::string openssl = find_tool("openssl");
        if (openssl.empty()) SKIP_TEST("openssl is not installed");
        export_of(run_);
        for (const char* kind : {receipt_kind::sampling, receipt_kind::fingerprint, receipt_kind::test,
                                 receipt_kind::attribution}) {
            const QJsonObject envelope = envelope_in(lab_->exported("out", kind));
            lab_->write("signature", decoded(envelope["signatures"][0]["sig"]));
            for (const std::string change : {"", " "}) {
                lab_->write("message", to_sign(decoded(envelope["payload"]) + change));
                const QString line =
                    "pkeyutl -verify -pubin -inkey out/signer.pem -rawin -in message -sigfile signature";
                QCOMPARE(run_tool(openssl, line.split(' '), lab_->path()).code == 0, change.empty());
            }
        }
        run_tool(openssl, {"genpkey", "-algorithm", "ed25519", "-out", "made.pem"}, lab_->path());
        QCOMPARE(SigningKey::read(lab_->path("made.pem")).public_key().pem(),
                 run_tool(openssl, {"pkey", "-in", "made.pem", "-pubout"}, lab_->path()).out);
        run_tool(openssl, {"genpkey", "-algorithm", "x25519", "-out", "wrong.pem"}, lab_->path());
        const int requests = lab_->us.provider.requests();
        CHECK_CONTAINS(lab_->run({"eval", "--key", "wrong.pem"}).err, "not an Ed25519 key");
        CHECK_CONTAINS(lab_->run({"eval", "--key", "out/signer.pem"}).err, "a public key");
        QCOMPARE(lab_->us.provider.requests(), requests);
    }

    void securesystemslib_verifies_them() {
        if (readers_python().empty()) SKIP_TEST("run tests/receipts/install-tools for securesystemslib");
        const QStringList arguments{qt(source_path("tests/receipts/readers.py")), "receipts",
                                    qt(export_of(run_))};
        const Result result = run_tool(readers_python(), arguments, lab_->path());
        QCOMPARE(result.out + result.err, join({receipt_kind::test, receipt_kind::fingerprint,
                                                receipt_kind::sampling, receipt_kind::attribution, ""},
                                               "\n"));
        write_file(lab_->path("out/signer.pem"), SigningKey::generate().public_key().pem());
        CHECK_CONTAINS(run_tool(readers_python(), arguments, lab_->path()).err, "VerificationError");
    }

    void any_changed_byte_of_a_payload_is_caught() {
        export_of(run_);
        const std::string file = lab_->exported("out", receipt_kind::test);
        QJsonObject envelope = envelope_in(file);
        const std::string payload = decoded(envelope["payload"]);
        for (std::size_t place = 0; place < payload.size(); ++place) {
            std::string changed = payload;
            changed[place] = static_cast<char>(changed[place] ^ (1U << place % 8));
            envelope["payload"] = encoded(changed);
            save(file, envelope);
            const Verification found = verify({file}, {});
            QCOMPARE(found.problems.size(), 1U);
            CHECK_CONTAINS(found.problems[0].text, "payload");
        }
        const Result result = lab_->run({"verify", "out"});
        QCOMPARE(result.code, 1);
        CHECK_CONTAINS(result.out, std::filesystem::path(file).filename());
    }

    void an_envelope_may_be_url_safe_and_lack_its_keyid() {
        export_of(run_);
        const std::string file = lab_->exported("out", receipt_kind::test);
        QJsonObject envelope = envelope_in(file);
        const std::string payload = decoded(envelope["payload"]);
        const std::string signature = decoded(envelope.value("signatures")[0]["sig"]);
        for (const auto padding : {QByteArray::KeepTrailingEquals, QByteArray::OmitTrailingEquals}) {
            const auto url_safe = [&](const std::string& bytes) {
                return QString(
                    QByteArray::fromStdString(bytes).toBase64(QByteArray::Base64UrlEncoding | padding));
            };
            envelope["payload"] = url_safe(payload);
            // The first is no signature, but has both of the letters that differ.
            envelope["signatures"] =
                QJsonArray{QJsonObject{{"sig", "-_-_"}}, QJsonObject{{"sig", url_safe(signature)}}};
            save(file, envelope);
            QVERIFY(verify({file}, find_trust()).trusted());
        }
    }

    void an_edited_or_deleted_observation_is_named() {
        const std::string one = " WHERE id = (SELECT min(id) FROM observations WHERE route = 1)";
        const std::pair<std::string, std::string> edits[] = {
            {"DELETE FROM observations" + one, "1 observation of route eu deleted"},
            {"DELETE FROM observations WHERE id = (SELECT max(id) FROM observations)", "deleted"},
            {"UPDATE observations SET output = request" + one, "edited on route eu\n"},
            {"UPDATE observations SET started_us = started_us + 1" + one, "edited on route eu\n"},
            {"UPDATE observations SET status = 'error'" + one, "edited on route eu\n"},
            {"UPDATE bodies SET content = 'c9' WHERE content = CAST('c2' AS BLOB)",
             "was edited: it does not match its hash"},
            {"INSERT INTO observations (eval, route, case_index, rollout, purpose, arm, attempt, status) "
             "VALUES (0, 0, 0, 0, 'measure', '', 2, 'ok')",
             "1 observation added"},
            {"UPDATE meta SET value = replace(value, '\"eu\"', '\"xx\"')", "renamed or edited"},
            {"UPDATE cases SET messages = fields", "renamed or edited"},
            {"UPDATE meta SET value = 'x' WHERE key = 'run_id'", "nothing vouches"},
            {"DELETE FROM receipts WHERE kind LIKE '%attribution%'", "attribution_receipt is missing"},
            {"DROP TABLE receipts", "nothing vouches"}};
        for (const auto& [sql, naming] : edits) CHECK_CONTAINS(problems_in(edited_copy(run_, sql)), naming);
    }

    void scoring_again_and_redacting_leave_it_intact() {
        const std::string copy = edited_copy(run_, "");
        const int code = lab_->run({"score", qt(copy), "--scorer", "contains", "--extract", "c."}).code;
        QVERIFY(code == 0 || code == 1 || code == 3);
        QCOMPARE(problems_in(copy), "");
        lab_->tamper(copy, "UPDATE bodies SET content = NULL");
        const Result result = lab_->run({"verify", qt(copy)});
        QCOMPARE(result.code, 0);
        CHECK_CONTAINS(result.out, "redacted");
    }

    void a_changed_score_or_gate_is_named() {
        Program cli;
        const MockProvider provider(wrong);
        write_echo_suite(cli, provider.route("us"), 2, "rollouts: 2, pass_rate: 0.9");
        cli.run({"eval", "--out", "base.isoprobe"});
        QCOMPARE(cli.run({"eval", "--baseline", "base.isoprobe", "--out", "run.isoprobe"}).code, 1);
        cli.run({"redact", "run.isoprobe", "--out", "copy.isoprobe"});
        for (const char* original : {"run.isoprobe", "copy.isoprobe"}) {
            QCOMPARE(cli.run({"verify", original}).code, 0);
            for (const char* edit :
                 {"UPDATE scores SET score = 1", "DELETE FROM scores",
                  "UPDATE meta SET value = replace(value, '0.9', '0.0') WHERE key = 'suite'",
                  "UPDATE meta SET value = replace(value, '0.8', '0.0') WHERE key = 'suite'",
                  "UPDATE cases SET expected = (SELECT min(output) FROM observations)",
                  "UPDATE events SET detail = replace(detail, 'pass_rate', 'baseline') WHERE kind = 'checks'",
                  "UPDATE events SET detail = json_set(detail, '$.verdict', 'fail') WHERE kind = 'baseline'",
                  "INSERT INTO events VALUES (NULL, 0, 0, 'route-skipped', '')",
                  "INSERT INTO meta VALUES ('shard', '1/2')"}) {
                const std::string edited = cli.write("edited.isoprobe", read_file(cli.path(original)));
                lab_->tamper(edited, edit);
                const Verification found = verify({edited}, find_trust());
                QVERIFY2(!found.problems.empty() && found.problems[0].kind == "scores", edit);
            }
        }

        QCOMPARE(cli.run({"score", "base.isoprobe", "--pass-rate", "0"}).code, 0);
        const Result verified = cli.run({"verify", "base.isoprobe"});
        QCOMPARE(verified.code, 0);
        CHECK_CONTAINS(verified.out, "gate failed");
        CHECK_CONTAINS(verified.out, "It was scored again");
        CHECK_CONTAINS(cli.run({"report", "base.isoprobe"}).out, "This run was scored again");
        CHECK_CONTAINS(cli.run({"repro", "base.isoprobe", "1"}).out, "x-isoprobe-sampling-signature");
        lab_->tamper(cli.path("base.isoprobe"), "DELETE FROM receipts WHERE kind = 'scoring_receipt'");
        QCOMPARE(cli.run({"verify", "base.isoprobe"}).code, 1);
        cli.run({"score", "base.isoprobe"});  // it must not sign what was done to the file
        QCOMPARE(cli.run({"verify", "base.isoprobe"}).code, 1);
    }

    void a_stranger_fails_unless_only_integrity_is_asked_for() {
        Program cli;
        const std::string run =
            cli.write("run.isoprobe", read_file(source_path("tests/receipts/format-1/run.isoprobe")));
        QCOMPARE(cli.run({"verify", "run.isoprobe"}).code, 1);
        QCOMPARE(cli.run({"verify", "run.isoprobe", "--integrity-only"}).code, 0);
        lab_->tamper(run, "UPDATE scores SET score = 0");
        const Result edited = cli.run({"verify", "run.isoprobe", "--integrity-only"});
        QCOMPARE(edited.code, 1);
        CHECK_CONTAINS(edited.out, "us passes 0.0%, and its receipt says 100.0%");
    }

    void a_dropped_link_is_named() {
        const std::string ledger = ledger_path(lab_->suite());
        const auto without_run = [&](int number) {
            return edited_copy(ledger, "DELETE FROM receipts WHERE run_path = 'runs/" +
                                           std::to_string(number) + ".isoprobe'");
        };
        CHECK_CONTAINS(problems_in(without_run(1)), "link 1 dropped");
        CHECK_CONTAINS(problems_in(without_run(2)), "link 2 dropped");
        std::filesystem::copy(lab_->path(".isoprobe/runs"), lab_->path("copy/runs"));
        CHECK_CONTAINS(problems_in(without_run(3)), "cut short: 3.isoprobe holds link 3");
        CHECK_CONTAINS(problems_in(edited_copy(ledger, "UPDATE receipts SET link = NULL WHERE link = 3")),
                       "hidden");

        QCOMPARE(problems_in(export_of(lab_->suite())), "");
        for (const CheckedReceipt& each : verify({lab_->path("out")}, {}).receipts) {
            if (each.test && each.test->link.number == 2) std::filesystem::remove(each.place);
        }
        CHECK_CONTAINS(problems_in(lab_->path("out")), "link 2 dropped");
    }

    void signing_again_with_another_key_is_named() {
        export_of(run_);
        const SigningKey other = SigningKey::generate();
        const std::string file = lab_->exported("out", receipt_kind::test);
        QJsonObject envelope = envelope_in(file);
        std::string payload = decoded(envelope["payload"]);
        const auto sign = [&] {
            envelope["payload"] = encoded(payload);
            envelope["signatures"] = QJsonArray{QJsonObject{{"keyid", qt(other.public_key().id())},
                                                            {"sig", encoded(other.sign(to_sign(payload)))}}};
            save(file, envelope);
        };
        sign();
        CHECK_CONTAINS(problems_in(lab_->path("out")),
                       "signed again with another key, " + short_id(other.public_key().id()));

        // A forger who also rewrites the payload leaves it intact, and only trust can tell.
        const PublicKey own = read_public_key(own_key_path());
        payload =
            replace_all(replace_all(payload, own.id(), other.public_key().id()),
                        encoded(own.bytes).toStdString(), encoded(other.public_key().bytes).toStdString());
        sign();
        CHECK_CONTAINS(lab_->run({"verify", "out", "--json"}).out, "{\"intact\":true,\"trusted\":false");
        const Result result = lab_->run({"verify", "out", "--trust", qt(own_key_path())});
        QCOMPARE(result.code, 1);
        CHECK_CONTAINS(result.out, "NOT signed by a key you trust: key " + short_id(other.public_key().id()));
        CHECK_CONTAINS(lab_->run({"verify", "out", "isoprobe.yml"}).out, "the chain forks");
    }

    void a_run_needs_no_home_and_an_import_can_be_signed_later() {
        Program cli;
        write_echo_suite(cli, lab_->us.provider.route("us"), 1, "rollouts: 2");
        const QByteArray home = qgetenv("XDG_CONFIG_HOME");
        qputenv("XDG_CONFIG_HOME", cli.write("a-file", "").c_str());
        const Result homeless = cli.run({"eval", "--out", "r.isoprobe"});
        qputenv("XDG_CONFIG_HOME", home);
        QCOMPARE(homeless.code, 0);
        CHECK_CONTAINS(homeless.err, "throwaway key");
        CHECK_CONTAINS(cli.run({"verify", "r.isoprobe"}).out, "NOT signed by a key you trust");

        cli.write("old.isoprobe", read_file(source_path("tests/store/format-1.isoprobe")));
        QCOMPARE(cli.run({"verify", "old.isoprobe"}).code, 1);
        CHECK_CONTAINS(cli.run({"receipts", "old.isoprobe", "--out", "out"}).err, "holds no receipts");
        QCOMPARE(cli.run({"receipts", "old.isoprobe", "--out", "out", "--sign"}).code, 0);
        CHECK_CONTAINS(cli.run({"verify", "old.isoprobe"}).out, "not a complete test");
    }

    void runs_at_the_same_time_form_one_chain() {
        Program cli;
        write_echo_suite(cli, lab_->us.provider.route("us"), 1, "rollouts: 2");
        std::vector<std::unique_ptr<QProcess>> running;
        for (int count = 0; count < 6; ++count) {
            cli.start({"eval"});
            running.push_back(std::move(cli.process));
        }
        for (const auto& process : running) QVERIFY(process->waitForFinished());
        CHECK_CONTAINS(cli.run({"verify"}).out, "holds from its start: links 1 to 6");
    }

    // Never rewrite these files: users hold others like them.
    void the_first_format_still_verifies_and_guards() {
        const Scratch scratch;
        std::filesystem::copy(source_path("tests/receipts/format-1"), scratch.path());
        scratch.write(".isoprobe/ledger.sqlite", read_file(scratch.path("ledger.sqlite")));
        const Trust trust = find_trust({scratch.path("signer.pem")});
        for (const char* name : {"", "ledger.sqlite", "run.isoprobe"})
            QVERIFY2(verify({scratch.path(name)}, trust).trusted(), name);
        const Receipt test = verify({scratch.path("run.isoprobe")}, trust).receipts.back().receipt.value();
        QCOMPARE(suite_digest(load_suite(scratch.path("isoprobe.yml"))), test.heading.suite_digest);
        const GuardAnswer answer =
            SuiteGuard(scratch.path("isoprobe.yml"), trust).ask(test.heading.signed_epoch + 60);
        QCOMPARE(answer.groups.divergent, Names{"eu"});
        QCOMPARE(answer.accepted.value().reason, "a canary release");
    }
};

ISOPROBE_TEST(VerifyTest)
#include "engine/base/digest.h"
#include "verify_test.moc"
