#include "engine/base/files.h"
#include "engine/providers/protocol.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class OpenAiTest : public QObject {
    Q_OBJECT
private slots:
    void writes_a_request() {
        const Sampling sampling{{{"temperature", "0.0"}, {"max_tokens", "16"}, {"logprobs", "2"}}};
        const HttpRequest request =
            make_request({.url = "http://127.0.0.1:1/v1/?v=2", .model = "m"}, {{"user", "é\n"}}, sampling);
        CHECK_TEXT(request.url, "http://127.0.0.1:1/v1/chat/completions?v=2");

        CHECK_TEXT(
            request.body,
            R"({"model":"m","messages":[{"role":"user","content":"é\n"}],"temperature":0.0,"max_tokens":16,"logprobs":true,"top_logprobs":2})");
        CHECK_CONTAINS(make_request({.url = "https://eu.api.openai.com/v1"}, {}, sampling).body,
                       "max_completion_tokens");
    }

    void reads_a_real_llama_server_reply() {
        const auto reply = std::get<Reply>(
            parse_response({}, {200, {}, read_file(source_path("tests/providers/llama-server-reply.json"))}));
        CHECK_TEXT(reply.text, "Hello!");
        CHECK_TEXT(reply.finish_reason, "length");
        QCOMPARE(reply.served, (Attributes{{"model", "smol.gguf"}, {"fingerprint", "b1-3c585b3"}}));
        QCOMPARE(reply.prompt_tokens.value(), 32);
        QCOMPARE(reply.logprobs.at(1).alternatives.at(1), (Candidate{",", -1.8744083642959595}));
    }

    void keeps_partial_characters_and_drops_call_ids() {
        const auto reply =
            std::get<Reply>(parse_response({}, {200, {{"x-ms-region", "Sweden Central"}}, R"({"choices": [{
            "message": {"content": null, "tool_calls": [{"id": "call_9", "function": {"name": "f", "arguments": "{}"}}]},
            "finish_reason": "tool_calls",
            "logprobs": {"content": [{"token": "?", "bytes": [240, 159], "logprob": -0.5, "top_logprobs": []}]}}]})"}));
        CHECK_TEXT(reply.tool_calls, R"([{"arguments":"{}","name":"f"}])");
        CHECK_TEXT(reply.logprobs.at(0).chosen.token, "\xf0\x9f");
        QCOMPARE(decode_logprobs(encode_logprobs(reply.logprobs)), reply.logprobs);
        QCOMPARE(reply.served, (Attributes{{"region", "Sweden Central"}}));
    }

    void a_refusal_is_a_reply() {
        const auto reply = std::get<Reply>(parse_response(
            {}, {200, {}, R"({"choices": [{"message": {"refusal": "No."}, "finish_reason": "stop"}]})"}));
        CHECK_TEXT(reply.text, "No.");
        CHECK_TEXT(reply.finish_reason, "refusal");
    }

    void a_providers_fault_is_never_a_reply_data() {
        QTest::addColumn<int>("status");
        QTest::addColumn<QString>("body");
        QTest::addColumn<int>("remedy");
        QTest::addColumn<QString>("message");
        const auto row = [](int status, const char* body, Remedy remedy, const char* message) {
            QTest::newRow(message) << status << body << static_cast<int>(remedy) << message;
        };
        row(200, "{\"choices\": [{\"mess", Remedy::Retry, "not a JSON object");
        row(200, R"({"error": {"code": 502, "message": "upstream"}})", Remedy::Retry, "status 200: upstream");
        row(200, R"({"choices": []})", Remedy::Retry, "no message");
        row(200, R"({"choices": [{"message": {"content": "Hal"}, "finish_reason": "error"}]})", Remedy::Retry,
            "broke off");
        row(200, R"({"choices": [{"message": {"content": null}}]})", Remedy::Retry, "neither content");
        row(429, R"({"error": {"message": "slow down"}})", Remedy::Retry, "HTTP 429: slow down");
        row(429, R"({"error": {"type": "insufficient_quota"}})", Remedy::GiveUpRoute, "quota is spent");
        row(503, "<html>", Remedy::Retry, "HTTP 503: <html>");
        row(400, R"({"object": "error", "message": "too long"})", Remedy::GiveUpRequest,
            "HTTP 400: too long");
        row(401, R"({"error": "bad key"})", Remedy::RenewKey, "bad key (check key_env");
        row(307, "", Remedy::GiveUpRoute, "HTTP 307 (check url");
    }
    void a_providers_fault_is_never_a_reply() {
        QFETCH(int, status);
        QFETCH(QString, body);
        QFETCH(int, remedy);
        QFETCH(QString, message);
        const auto parsed = parse_response({}, {status, {}, body.toStdString()});
        QVERIFY(std::holds_alternative<Failure>(parsed));
        QCOMPARE(static_cast<int>(std::get<Failure>(parsed).remedy), remedy);
        CHECK_CONTAINS(std::get<Failure>(parsed).message, message.toStdString());
    }

    void knows_a_gateways_replay() {
        CHECK_CONTAINS(replay_evidence({{"x-portkey-cache-status", "SEMANTIC HIT"}}), "portkey");
        CHECK_TEXT(replay_evidence({{"cf-aig-cache-status", "MISS"}}), "");
    }
};

ISOPROBE_TEST(OpenAiTest)
#include "openai_test.moc"
