#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/receipts/run_evidence.h"
#include "engine/store/notes.h"
#include "engine/workflows/redacted_copy.h"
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

    void no_field_that_a_user_or_a_server_fills_is_left_in_it() {
        Program program;
        const MockProvider judge([](const MockRequest&) { return chat_reply("MARK-verdict.\nPASS"); });
        const MockProvider provider([](const MockRequest& request) {
            if (request.prompt.ends_with("MARK-b") && request.repeat == 1)
                return HttpResponse{400, {}, "MARK-error"};
            Json body = Json::parse(
                chat_reply("<think>MARK-thought</think>MARK-reply " + std::to_string(request.repeat)).body);
            body["MARK-key"] = "MARK-value";
            Json& choice = body["choices"][0];
            choice["message"]["reasoning_content"] = "MARK-reasoning";
            choice["message"]["tool_calls"] = {
                {{"id", "MARK-id"}, {"function", {{"name", "MARK-call"}, {"arguments", "MARK-arguments"}}}}};
            choice["logprobs"]["content"] = {
                {{"token", "MARK-token"}, {"logprob", -1}, {"top_logprobs", Json::array()}}};
            return HttpResponse{200, {{"x-note", "MARK-header"}}, dump(body)};
        });
        const MockProvider stopped([](const MockRequest&) { return HttpResponse{401, {}, "MARK-refusal"}; });
        program.write(
            "MARK-file.csv",
            "id,text,MARK-column,other\nMARK-name one,MARK-a,MARK-label,MARK-cell\n2,MARK-b,MARK-label,x\n");
        const auto write_suite = [&](const std::string& system, const std::string& scorer) {
            program.write(
                "isoprobe.yml",
                "function: f\ndescription: MARK-description\nprompt: {system: " + system +
                    ", examples: [{user: MARK-u, assistant: MARK-as}], user: 'MARK-user {{text}}'}\n"
                    "sampling: {temperature: 0, stop: [MARK-stop]}\ntools: [{name: MARK-tool, description: "
                    "MARK-use}]\ntool_choice: {name: MARK-tool}\n"
                    "response_format: {schema: {title: MARK-schema}}\nroutes: [" +
                    provider.route("us",
                                   "headers: {x-team: MARK-team}, body: {user: MARK-body}, sampling: {stop: "
                                   "[MARK-own]}") +
                    "," + provider.route("ap") + "," + stopped.route("eu") +
                    "]\nevals: [{name: e, dataset: MARK-file.csv, rollouts: 6, case_floor: 1, extract: "
                    "'(MARK-reply.*)', " +
                    scorer + "}]\n");
        };
        const std::string judged =
            "expected: MARK-column, extract_expected: '(MARK.*)', scorer: {type: judge, rubric: MARK-rubric, "
            "route: {url: '" +
            judge.url() + "', model: MARK-judge}}";
        write_suite("MARK-old", judged);
        program.run({"eval", "--out", "MARK-base.isoprobe"});
        for (const std::string& scorer :
             {judged,
              std::string(
                  "scorer: {type: command, value: MARK-wanted, command: [sh, -c, 'echo 0 # MARK-command']}"),
              std::string("scorer: {type: json-schema, schema: {title: MARK-shape}}"),
              std::string("scorer: {type: json-field, field: MARK-field, value: MARK-wanted}")}) {
            write_suite("MARK-system", scorer);
            for (const char* name : {"run.isoprobe", "copy.isoprobe"})
                std::filesystem::remove(program.path(name));
            const Result ran = program.run({"eval", "--allow-launch", "--dataset", "MARK-file.csv",
                                            "--baseline", "MARK-base.isoprobe", "--out", "run.isoprobe"});
            QVERIFY2(ran.code == 1 || ran.code == 3, ran.err.c_str());
            const int code = program.run({"score", "run.isoprobe", "isoprobe.yml", "--allow-launch"}).code;
            add_note(program.path("run.isoprobe"), "MARK-note");
            sqlite::Database(program.path("run.isoprobe"))
                .execute(
                    "CREATE TABLE later AS SELECT 'MARK-table'; INSERT INTO meta VALUES ('later', "
                    "'MARK-meta')");
            QCOMPARE(program.run({"redact", "run.isoprobe", "--out", "copy.isoprobe"}).code, 0);

            std::string copy = read_file(program.path("copy.isoprobe"));
            for (const std::string& envelope : RunEvidence(program.path("copy.isoprobe")).envelopes())
                copy += read_receipt(envelope).payload;
            CHECK_TEXT(copy.substr(std::min(copy.size(), copy.find("MARK")), 40), "");
            QCOMPARE(program.run({"verify", "copy.isoprobe"}).code, 0);
            QCOMPARE(program.run({"report", "copy.isoprobe"}).code, code);
        }
    }

    void a_blank_reply_is_still_no_evidence_in_the_copy() {
        Program program;
        const MockProvider provider(
            [](const MockRequest& request) { return chat_reply(request.prompt == "c1" ? " \n" : "a"); });
        write_echo_suite(program, provider.route("us"), 2, "rollouts: 2", "determinism: {required: true}");
        QCOMPARE(program.run({"eval", "--out", "run.isoprobe"}).code, 3);
        write_redacted_copy(program.path("run.isoprobe"), program.path("copy.isoprobe"));
        QCOMPARE(program.run({"report", "copy.isoprobe"}).code, 3);
    }

    void an_import_loses_its_other_columns_and_wordy_case_names() {
        Program program;
        program.write("log.csv", "case,output,mood\nis SECRET so,a,SECRET\nis SECRET so,b,SECRET\n");
        QCOMPARE(program.run({"import", "log.csv", "--out", "run.isoprobe"}).code, 0);
        write_redacted_copy(program.path("run.isoprobe"), program.path("copy.isoprobe"));
        QCOMPARE(read_file(program.path("copy.isoprobe")).find("SECRET"), std::string::npos);
        const std::string report = program.run({"report", "copy.isoprobe", "--format", "full"}).out;
        CHECK_CONTAINS(report, "2 variants");
        QCOMPARE(report.find("diverges at"), std::string::npos);
    }
};

ISOPROBE_TEST(RedactedTest)
#include "redacted_test.moc"
