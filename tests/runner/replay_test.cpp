#include <cmath>

#include "engine/base/json.h"
#include "tests/runner/served.h"
#include "tests/support/test.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

/// Sends a request, and gives the line that `replay` reads.
Json record_of(const Served& server, const char* changes = "{}", const char* path = "/v1/chat/completions") {
    Json request = Json::parse(R"({"messages": [{"role": "user", "content": "Say it again"}],
                                   "temperature": 0, "max_tokens": 80, "logprobs": true})");
    request.merge_patch(Json::parse(changes));
    const std::string body = server.post(path, dump(request)).body;
    return {{"request", request}, {"response", try_parse_json(body).value_or(body)}};
}

Json edited(Json record, const std::string& pointer, const Json& value) {
    record.at(Json::json_pointer(pointer)) = value;
    return record;
}

}  // namespace

class ReplayTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::string model_ = write_tiny_model(scratch_.path("tiny"));
    Served server_{model_, {"--kernels=replay", "--arithmetic=hopper"}};
    int exit_code_ = 0;

    Exit run_replay(const std::string& lines, const QString& arithmetic = "hopper") {
        return run_serve(
            {"replay", "--json", "--model", QString::fromStdString(model_), "--arithmetic", arithmetic},
            lines);
    }

    std::vector<Json> verdicts(const std::vector<Json>& records, const QString& arithmetic = "hopper") {
        std::string lines;
        for (const Json& record : records) lines += dump(record) + "\n";
        const Exit exit = run_replay(lines, arithmetic);
        exit_code_ = exit.code;
        std::vector<Json> found;
        for (const QString& line : QString::fromStdString(exit.out).split('\n', Qt::SkipEmptyParts))
            found.push_back(Json::parse(line.toStdString()));
        if (found.size() != records.size()) throw std::runtime_error("replay stopped early: " + exit.errors);
        return found;
    }

private slots:
    void every_kind_of_reply_is_recomputed() {
        const std::vector<Json> records{
            record_of(server_, R"({"top_logprobs": 3})"),
            record_of(server_, R"({"temperature": 0.7, "top_p": 0.9, "top_k": -1, "seed": -5})"),
            record_of(server_, R"({"temperature": null, "max_tokens": null, "logprobs": null})"),
            record_of(server_, R"({"temperature": 1, "seed": 1, "stop": ["a", "b", "c", "d", "e"]})"),
            record_of(server_, R"({"stream": true, "top_logprobs": 2})"),
            record_of(server_, R"({"prompt": "x", "logprobs": 2, "stream": true})", "/v1/completions")};
        const std::vector<Json> found = verdicts(records);
        for (const Json& verdict : found) {
            QVERIFY2(verdict["result"] == "equal" && verdict["first_difference"].is_null(),
                     dump(verdict).c_str());
        }
        CHECK_JSON(found[0]["tokens"], records[0]["response"]["usage"]["completion_tokens"]);
        CHECK_JSON(found[1]["reason"], "every token and logprob is equal");
        CHECK_JSON(records[3]["response"]["choices"][0]["finish_reason"], "stop");
        CHECK_CONTAINS(as_text(records[0]["response"]["system_fingerprint"]), "-bf16-invariant-hopper");
        QCOMPARE(exit_code_, 0);
    }

    void the_first_changed_token_or_logprob_is_named() {
        const Json record = record_of(server_);
        const Json choice = record["response"]["choices"][0];
        const int token = choice["token_ids"].at(5);
        const float logprob = choice["logprobs"]["content"].at(2)["logprob"];
        const float nudged = std::nextafter(logprob, 0.0F);
        const auto found =
            verdicts({edited(record, "/response/choices/0/token_ids/5", token ^ 1),
                      edited(record, "/response/choices/0/logprobs/content/2/logprob", nudged)});
        CHECK_JSON(found[0]["first_difference"],
                   (Json{{"index", 5}, {"recorded", token ^ 1}, {"computed", token}, {"what", "token"}}));
        CHECK_JSON(found[1]["first_difference"],
                   (Json{{"index", 2}, {"recorded", nudged}, {"computed", logprob}, {"what", "logprob"}}));
        QCOMPARE(exit_code_, 1);
    }

    void a_reply_that_its_tokens_do_not_explain_differs() {
        const Json record = record_of(server_);
        const std::vector<int> ids = record["response"]["choices"][0]["token_ids"];
        std::vector<int> longer = ids;
        longer.resize(2000, 7);
        for (const Json& verdict :
             verdicts({edited(record, "/response/choices/0/message/content", "Approved."),
                       edited(record, "/response/choices/0/token_ids", std::vector{ids[0], ids[1]}),
                       edited(record, "/response/choices/0/token_ids", longer),
                       edited(record, "/response/choices/0/logprobs", nullptr),
                       edited(record, "/request/messages/0/content", "Say it aloud")})) {
            QVERIFY2(verdict["result"] == "differs", dump(verdict).c_str());
        }
    }

    void the_arithmetics_really_differ() {
        const Json record = record_of(Served(model_, {"--device=cpu"}));
        CHECK_JSON(verdicts({record}, "fma")[0]["result"], "equal");
        const Json claimed = Json::parse(server_.get("/health").body)["fingerprint"];
        CHECK_JSON(verdicts({edited(record, "/response/system_fingerprint", claimed)})[0]["result"],
                   "differs");
    }

    void a_parameter_that_the_runner_dropped_is_pointed_out() {
        const Json record = record_of(Served(model_, {"--device=cpu", "--drop-params=temperature"}));
        const Json verdict = verdicts({record}, "fma")[0];
        CHECK_JSON(verdict["result"], "equal");
        CHECK_CONTAINS(as_text(verdict["reason"]), "the runner used temperature 1.0, not the 0 requested");
    }

    void what_cannot_be_checked_is_never_called_equal_or_different() {
        const Json sampled = record_of(server_, R"({"temperature": 1, "max_tokens": 4})");
        const std::vector<std::pair<Json, const char*>> cases{
            {record_of(Served(model_, {"--device=cpu"})), "the arithmetic fma, not hopper"},
            {record_of(Served(model_, {"--device=cpu", "--kernels=standard"})), "standard kernels"},
            {record_of(Served(model_, {"--device=cpu", "--weights=int8"})), "other weights"},
            {record_of(server_, R"({"n": 2})"), "not a reply of isoprobe-serve"},
            {edited(sampled, "/response/sampling/seed", nullptr), "seed is not known"},
            {edited(sampled, "/response/choices/0/token_ids/0", 272), "no valid token_ids"},
            {edited(sampled, "/response/choices/0/finish_reason", nullptr), "not complete"},
            {edited(sampled, "/request/messages/0/content", "?"), "its prompt had"},
            {edited(sampled, "/request/messages", 1), "the request cannot run here"}};
        for (const auto& [record, reason] : cases) {
            const Json verdict = verdicts({record})[0];
            CHECK_JSON(verdict["result"], "unverifiable");
            CHECK_CONTAINS(as_text(verdict["reason"]), reason);
            QCOMPARE(exit_code_, 3);
        }
    }

    void bad_input_exits_with_2() {
        CHECK_CONTAINS(run_replay("\n{}\n").errors, "stdin:2: a request or a response is missing");
        QCOMPARE(run_replay("").code, 2);
        const QString model = QString::fromStdString("--model=" + model_);
        QCOMPARE(run_serve({model, "--kernels=replay"}).code, 2);
        QCOMPARE(run_serve({model, "--arithmetic=hopper"}).code, 2);

        const std::string steps = scratch_.write("steps", "3f80 3f80 00000000 3f800000\n");
        const Exit exit = run_serve({"selftest", "--arithmetic=ampere", "--vectors", steps.c_str()});
        CHECK_CONTAINS(exit.errors, "steps:1: it has 1 products, and a step of ampere takes 8");
        QCOMPARE(exit.code, 2);
    }
};

ISOPROBE_TEST(ReplayTest)
#include "replay_test.moc"
