#include <future>
#include <set>

#include "engine/base/json.h"
#include "tests/runner/served.h"
#include "tests/support/test.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

Json hello(const char* changes = "{}") {
    Json request = Json::parse(R"({"messages": [{"role": "user", "content": "Hello there"}],
                                   "temperature": 0, "max_tokens": 24, "logprobs": true})");
    request.merge_patch(Json::parse(changes));
    return request;
}

Json first_choice(const Json& reply) {
    return reply.at("choices").at(0);
}

std::vector<std::string> events_of(const std::string& stream) {
    std::vector<std::string> events;
    for (const QString& event : QString::fromStdString(stream).split("\n\n", Qt::SkipEmptyParts))
        events.push_back(event.startsWith("data: ") ? event.mid(6).toStdString() : "");
    return events;
}

}  // namespace

class ApiTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::string model_ = write_tiny_model(scratch_.path("tiny"));
    Served server_{model_, {"--threads=2"}};

private slots:
    void echo_scores_a_tokenized_chat_as_decoding_did() {
        const Json decoded = first_choice(server_.chat(hello("{}")));
        Json tokens = Json::parse(server_.post("/tokenize", dump(hello("{}"))).body)["tokens"];
        const std::size_t first = tokens.size();
        tokens.insert(tokens.end(), decoded["token_ids"].begin(), decoded["token_ids"].end());
        const Json request{{"prompt", tokens}, {"echo", true}, {"logprobs", 1}, {"max_tokens", 1}};
        const Json echoed = first_choice(Json::parse(server_.post("/v1/completions", dump(request)).body));
        const Json& logprobs = echoed["logprobs"]["token_logprobs"];
        QVERIFY(logprobs.size() == tokens.size() + 1 && logprobs[0].is_null() && logprobs[1].is_number());
        for (std::size_t at = first; at < tokens.size(); ++at)
            CHECK_JSON(logprobs[at], decoded["logprobs"]["content"][at - first]["logprob"]);
        CHECK_CONTAINS(as_text(echoed["text"]), "user\nHello there<|im_end|>");
    }

    void echo_can_score_a_prompt_and_generate_nothing() {
        Json request{{"prompt", {5, 6, 7}}, {"echo", true}, {"logprobs", 0}, {"max_tokens", 0}};
        const Json reply = Json::parse(server_.post("/v1/completions", dump(request)).body);
        CHECK_JSON(reply["usage"]["completion_tokens"], 0);
        CHECK_TEXT(as_text(first_choice(reply)["finish_reason"]), "length");
        QCOMPARE(first_choice(reply)["logprobs"]["token_logprobs"].size(), 3U);
        request["echo"] = false;
        QCOMPARE(server_.post("/v1/completions", dump(request)).status, 400);
    }

    void a_reply_has_openais_shape() {
        const Json reply = server_.chat(hello(R"({"top_logprobs": 3})"));
        const Json choice = first_choice(reply);
        CHECK_TEXT(as_text(reply["object"]), "chat.completion");
        CHECK_TEXT(as_text(reply["model"]), "tiny");
        CHECK_TEXT(as_text(choice["message"]["role"]), "assistant");
        CHECK_TEXT(as_text(choice["finish_reason"]), "length");
        CHECK_JSON(reply["usage"]["completion_tokens"], 24);
        QCOMPARE(choice["logprobs"]["content"].size(), 24U);
        for (const Json& token : choice["logprobs"]["content"]) {
            QCOMPARE(token["top_logprobs"].size(), 3U);
            CHECK_JSON(token["top_logprobs"][0]["logprob"], token["logprob"]);
            QVERIFY(token["logprob"] < 0);
        }
        CHECK_JSON(reply["system_fingerprint"], Json::parse(server_.get("/health").body)["fingerprint"]);
        CHECK_CONTAINS(server_.get("/v1/models").body, R"("id":"tiny")");
    }

    void a_stream_adds_up_to_the_whole_reply() {
        const Json request = hello(R"({"stream": true, "stream_options": {"include_usage": true}})");
        const auto events = events_of(server_.post("/v1/chat/completions", dump(request)).body);
        QVERIFY(events.size() >= 3);
        CHECK_TEXT(events.back(), "[DONE]");
        CHECK_JSON(Json::parse(events[events.size() - 2])["usage"]["completion_tokens"], 24);
        std::string text;
        Json tokens;
        for (std::size_t index = 0; index + 2 < events.size(); ++index) {
            const Json choice = first_choice(Json::parse(events[index]));
            QCOMPARE(choice["delta"].contains("role"), index == 0);
            QCOMPARE(choice["finish_reason"].is_null(), index + 3 < events.size());
            text += as_text(choice["delta"]["content"]);
            for (const Json& token : choice["logprobs"]["content"]) tokens.push_back(token);
        }
        const Json whole = first_choice(server_.chat(hello()));
        CHECK_TEXT(text, as_text(whole["message"]["content"]));
        CHECK_JSON(tokens, whole["logprobs"]["content"]);
    }

    void completions_take_text_or_token_ids() {
        const auto complete = [&](const std::string& prompt) {
            const std::string body = R"({"temperature": 0, "logprobs": 2, "prompt": )" + prompt + "}";
            return first_choice(Json::parse(server_.post("/v1/completions", body).body));
        };
        CHECK_JSON(complete(R"("AB")"), complete("[68, 69]"));
        QCOMPARE(complete(R"("AB")")["logprobs"]["token_logprobs"].size(), 16U);
    }

    void only_the_seed_decides_a_sampled_reply() {
        const auto sample = [&](const char* changes) { return first_choice(server_.chat(hello(changes))); };
        CHECK_JSON(sample(R"({"temperature": 1, "seed": -7})"), sample(R"({"temperature": 1, "seed": -7})"));
        QVERIFY(sample(R"({"temperature": 1, "seed": 7})") != sample(R"({"temperature": 1, "seed": 8})"));
        QVERIFY(sample(R"({"temperature": 1})") != sample(R"({"temperature": 1})"));
    }

    void what_cannot_be_served_is_refused_by_name() {
        const std::vector<std::pair<const char*, const char*>> refusals{
            {R"({"messages": []})", "messages"},
            {R"({"messages": [{"role": "judge", "content": "x"}]})", "messages"},
            {R"({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]})", "messages"},
            {R"({"n": 2})", "n"},
            {R"({"frequency_penalty": 0.5})", "frequency_penalty"},
            {R"({"response_format": {"type": "json_object"}})", "response_format"},
            {R"({"temperature": -1})", "temperature"},
            {R"({"top_p": "high"})", "top_p"},
            {R"({"seed": 1.5})", "seed"},
            {R"({"max_tokens": 0})", "max_tokens"},
            {R"({"max_tokens": 1020})", "max_tokens"},
            {R"({"max_tokens": 18446744073709551615})", "max_tokens"},
            {R"({"top_logprobs": 21})", "top_logprobs"},
            {R"({"top_logprobs": 1, "logprobs": false})", "top_logprobs"},
            {R"({"stop": [""]})", "stop"},
            {R"({"stop": {"at": "x"}})", "stop"},
            {R"({"stream": 1})", "stream"}};
        for (const auto& [changes, parameter] : refusals) {
            const HttpReply reply = server_.post("/v1/chat/completions", dump(hello(changes)));
            QVERIFY2(reply.status == 400, changes);
            CHECK_TEXT(as_text(Json::parse(reply.body)["error"]["param"]), parameter);
        }
        for (const char* body : {"{", "[]", R"({"prompt": ""})", R"({"prompt": [272]})",
                                 R"({"prompt": [-1]})", R"({"prompt": [18446744073709551615]})"}) {
            QVERIFY2(server_.post("/v1/completions", body).status == 400, body);
        }
        CHECK_CONTAINS(server_.get("/v2").body, "there is no route GET /v2");
        QCOMPARE(server_.post("/v1/completions", std::string(5 << 20, ' ')).status, 413);
    }

    void a_reply_may_fill_the_context() {
        const Served small(model_, {"--context=40", "--cache-tokens=40"});
        CHECK_JSON(small.chat(hello(R"({"max_tokens": null})"))["usage"]["total_tokens"], 40);
    }

    void three_hundred_clients_at_once_get_one_reply() {
        std::vector<std::future<Json>> replies(300);
        for (auto& reply : replies) reply = std::async([&] { return first_choice(server_.chat(hello())); });
        std::set<Json> distinct{first_choice(server_.chat(hello()))};
        for (auto& reply : replies) distinct.insert(reply.get());
        QCOMPARE(distinct.size(), 1U);
    }

    void the_fingerprint_follows_what_the_bits_depend_on() {
        const auto fingerprint = [&](const QStringList& arguments) {
            return as_text(Served(model_, arguments).chat(hello())["system_fingerprint"]);
        };
        const std::string usual = fingerprint({"--device=cpu"});
        CHECK_TEXT(
            fingerprint({"--device=cpu", "--threads=3", "--instructions=portable", "--prefix-cache=off"}),
            usual);
        QVERIFY(fingerprint({"--device=cpu", "--weights=int8"}) != usual);
        QVERIFY(fingerprint({"--device=cpu", "--kernels=standard"}) != usual);
    }

    void a_dropped_parameter_takes_the_models_default() {
        const Served gateway(model_, {"--drop-params=temperature"});
        CHECK_JSON(first_choice(gateway.chat(hello(R"({"seed": 3})"))),
                   first_choice(server_.chat(hello(R"({"seed": 3, "temperature": 1})"))));
    }

    void a_port_in_use_is_bad_input() {
        const Exit exit =
            run_serve({"--model", QString::fromStdString(model_), "--port", QString::number(server_.port())});
        QCOMPARE(exit.code, 2);
        CHECK_CONTAINS(exit.errors, "Address already in use");
    }
};

ISOPROBE_TEST(ApiTest)
#include "api_test.moc"
