// The bodies themselves are checked against the vendors' SDKs, in tests/vendors.
#include <QProcess>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/providers/aws_profile.h"
#include "engine/providers/catalog.h"
#include "engine/providers/curl_command.h"
#include "engine/providers/protocol.h"
#include "engine/providers/signing.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class RequestsTest : public QObject {
    Q_OBJECT
    static Route route(const std::string& api, const std::string& url, const std::string& model = "m") {
        return {.name = "a", .region = "us-east-1", .api = api, .url = url, .model = model};
    }

private slots:
    void an_aws_profile_may_have_quotes_and_any_line_ends() {
        const auto settings =
            read_aws_profile("[a]\raws_session_token = 'b=='\rcredential_process = 'c d'\r", "a");
        CHECK_TEXT(settings.at("aws_session_token"), "b==");
        CHECK_TEXT(settings.at("credential_process"), "'c d'");
    }

    void signs_as_botocore_does() {
        for (const auto& [model, signature] :
             {std::pair{"us.vendor.model-v1:0",
                        "7f1915f0245d543042e028bb8934dfb4de6a5351f75ed30b5583492317ae1ef3"},
              {"arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc123",
               "a2d3cefaac65a06ef54a8ec5c518495b513f533b1bf6e558e0629fc33f512147"}}) {
            const Route bedrock = route("bedrock", "https://bedrock-runtime.us-east-1.amazonaws.com", model);
            HttpRequest request = address_request(bedrock);
            request.body = "{}";
            authorise(request, bedrock, {.aws = {"id", "testsecret"}},
                      parse_time("2026-01-01T00:00:00Z").value());
            CHECK_TEXT(
                request.headers.back(),
                std::string(
                    "Authorization: AWS4-HMAC-SHA256 Credential=id/20260101/us-east-1/bedrock/aws4_request, "
                    "SignedHeaders=content-type;host;x-amz-date, Signature=") +
                    signature);
        }
    }

    void takes_an_address_with_any_part_of_its_path() {
        for (const char* url : {"http://h", "http://h/", "http://h/v1", "http://h/v1/messages"})
            CHECK_TEXT(address_request(route("anthropic", url)).url, "http://h/v1/messages");
        CHECK_TEXT(address_request(route("ollama", "http://api")).url, "http://api/api/chat");
        CHECK_TEXT(address_request(route("gemini", "http://h/v1", "models/g")).url,
                   "http://h/v1/models/g:generateContent");
        CHECK_TEXT(address_request(route("azure", "http://h")).url, "http://h/openai/v1/chat/completions");
        CHECK_TEXT(address_request(route("azure", "http://h/openai/deployments/d?api-version=1")).url,
                   "http://h/openai/deployments/d/chat/completions?api-version=1");
    }

    void merges_extra_fields_and_keeps_a_schemas_order() {
        Route router = route("openrouter", "http://h");
        router.body = R"({"provider":{"only":["x"]},"seed":null})";
        const std::string body =
            make_request(router, {},
                         {{{"seed", "1"}, {"response_format", R"({"name":"n","schema":{"z":1,"a":2}})"}}})
                .body;
        CHECK_CONTAINS(body, R"("provider":{"require_parameters":true,"only":["x"]})");
        CHECK_CONTAINS(body, R"({"z":1,"a":2})");
        QVERIFY(body.find("seed") == std::string::npos);
    }

    void says_what_it_cannot_send() {
        const Sampling sampling{{{"temperature", "0.0"}, {"seed", "7"}, {"max_tokens", "9"}}};
        Route claude = route("anthropic", "http://h");
        QCOMPARE(sending_notes(claude, sampling),
                 std::vector<std::string>{"was not sent seed, which anthropic has no field for"});
        claude.api_version = "2026-10-21";
        CHECK_CONTAINS(sending_notes(claude, sampling).at(0), "seed and temperature");
        QVERIFY(make_request(claude, {}, sampling).body.find("temperature") == std::string::npos);
        CHECK_CONTAINS(input_error_of([&] {
                           sending_notes(claude, {{{"response_format", "{}"}}});
                       }),
                       "Add a schema");
        CHECK_CONTAINS(sending_notes(route("bedrock", "http://h", "eu.vendor.m"), {}).at(0),
                       "AWS picks the region");
        QVERIFY(sending_notes(route("openai", "http://h"), sampling).empty());
    }

    void knows_the_models_that_ignore_temperature_by_any_hosts_name() {
        for (const char* model :
             {"claude-opus-4-7", "claude-opus-4-8@default", "us.anthropic.claude-opus-4-7",
              "arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-sonnet-5-5",
              "anthropic/claude-opus-4.7", "anthropic/claude-4.7-opus-20260416", "claude-haiku-5-5",
              "claude-fable-5", "gemini-3.5-flash-lite", "models/gemini-3.6-flash", "google/gemini-3.8-flash",
              "gemini-flash-latest", "o3", "openai/gpt-5-mini-2025-08-07", "us.openai.gpt-6-astra"})
            QVERIFY2(ignores_temperature(model), model);
        for (const char* model :
             {"", "claude-opus-4-6", "claude-opus-4-20250514", "claude-3-7-sonnet-latest", "claude-3-5-haiku",
              "anthropic/claude-haiku-4.5", "eu.anthropic.claude-sonnet-4-6", "gemini-3.5-flash",
              "gemini-3.1-flash-lite", "gpt-5.4-mini", "gpt-5-chat-latest", "openai.gpt-oss-20b-1:0",
              "someone/Qwen3-8B-Claude-Opus-4.7-Distilled", "O1-OPEN/OpenO1"})
            QVERIFY2(!ignores_temperature(model), model);
    }

    void a_curl_command_gives_a_shell_only_text() {
        Route hostile = route("openai", "http://h/v1?key=written-secret");
        hostile.name = "a";
        hostile.key_env = "MY_KEY";
        hostile.header_env = {{"x-a", "A$(echo ran)"}};
        const std::string body = "it's `echo ran` $(echo ran) \x1b[2J\né\\";
        const std::string command = curl_command(hostile, body);
        QVERIFY(command.find('\x1b') == std::string::npos);
        QProcess shell;
        shell.start(
            "bash",
            {"-c", QString::fromStdString(
                       "MY_KEY=k; KEY=other; ISOPROBE_HIDDEN_A_KEY=q; curl() { printf '%s|' \"$@\"; }; " +
                       command)});
        QVERIFY(shell.waitForFinished());
        CHECK_CONTAINS(shell.readAllStandardOutput().toStdString(),
                       "completions?key=q|-H|content-type: application/json|-H|x-a: "
                       "other|-H|Authorization: Bearer k|--data-raw|" +
                           body + "|");
    }

    void notes_a_model_without_temperature_and_sglangs_one_draw() {
        CHECK_CONTAINS(join(sending_notes(route("gemini", "http://h", "gemini-3.8-flash"), {})),
                       "temperature has no effect");
        Route engine = route("sglang", "http://h");
        const Sampling sampled{{{"temperature", "1"}}};
        CHECK_CONTAINS(join(sending_notes(engine, sampled)), "one draw");
        QVERIFY(sending_notes(engine, sampled.with({{{"seed", "1"}}})).empty());
        QVERIFY(sending_notes(engine, {{{"temperature", "0"}}}).empty());
        engine.launch = Launch{api_named("sglang").engine.command};
        CHECK_CONTAINS(join(engine.launch->command, " "), "--sampling-defaults openai");
        CHECK_CONTAINS(join(sending_notes(engine, sampled)), "one draw");
        engine.launch = Launch{{"my-sglang"}};
        QVERIFY(sending_notes(engine, sampled).empty());
    }

    void openrouter_may_not_shorten_a_prompt() {
        const Json body = Json::parse(make_request(route("openrouter", "http://h"), {}, {}).body);
        QVERIFY(body["plugins"] == Json::array({{{"id", "context-compression"}, {"enabled", false}}}));
    }

    void mistral_gets_the_seed_under_its_own_name_and_nothing_that_it_refuses() {
        Route mistral = route("openai", "https://api.mistral.ai/v1");
        mistral.stream = true;
        const Json body = Json::parse(make_request(mistral, {}, {{{"seed", "7"}}}).body);
        QVERIFY(body["random_seed"] == 7 && !body.contains("seed") && !body.contains("stream_options"));
    }
};

ISOPROBE_TEST(RequestsTest)
#include "requests_test.moc"
