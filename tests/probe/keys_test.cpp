#include <fmt/format.h>

#include <filesystem>

#include "engine/base/text.h"
#include "engine/probe/aws_credentials.h"
#include "engine/probe/consent.h"
#include "tests/probe/probed.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class KeysTest : public QObject {
    Q_OBJECT
    Scratch scratch_;
    const std::string key_ = "sk-0123456789/abcdefghijklmnop+";
    const std::atomic<bool> never_ = false;

    /// It reads the suite and contacts nothing.
    std::string refusal_of(const std::string& route, const ProbeOptions& options = {}) {
        const Suite suite =
            load_suite(write_echo_suite(scratch_, "{name: a, model: m, " + route + "}", 1, ""));
        return input_error_of([&] { require_consent(routes_in_use(suite, options), options); });
    }

private slots:
    void initTestCase() {
        qputenv("TEST_KEY", key_.c_str());
        qputenv("TEST_COOKIE", ("session=" + key_ + "; lang=en").c_str());
        for (const char* name : {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
                                 "AWS_PROFILE", "AWS_BEARER_TOKEN_BEDROCK", "ISOPROBE_ALLOW_HOSTS"})
            qunsetenv(name);
    }

    void an_echoed_key_is_hidden_however_it_is_spelt() {
        const auto piece = [](const std::string& text, const char* more) {
            return fmt::format("data: {{\"choices\":[{{\"delta\":{{\"content\":\"{}\"}}{}}}]}}\n\n", text,
                               more);
        };
        const std::string escaped = replace_all(replace_all(key_, "5", "\\u0035"), "k", "\\u006b");
        for (const HttpResponse& echoed : std::vector<HttpResponse>{
                 {401, {{"x-got", percent_encode(key_)}}, "bad key " + key_},
                 {200, {}, piece(key_.substr(0, 14), "") + piece(key_.substr(14), "")},
                 {400, {}, std::string(100, '.') + key_},
                 {400, {}, "{\"error\":\"" + escaped + "\"}"},
                 {200, {}, replace_all(chat_reply("KEY", "KEY").body, "KEY", escaped)},
                 {200,
                  {},
                  piece(key_.substr(0, 14), "") + piece(key_.substr(14), ",\"finish_reason\":\"stop\"") +
                      "data: [DONE]\n\n"}}) {
            const MockProvider telltale([&](const MockRequest&) { return echoed; });
            for (const char* source : {"key_env: TEST_KEY", "header_env: {Cookie: TEST_COOKIE}",
                                       "key_command: [printenv, TEST_KEY]"}) {
                const std::string stored = read_file(
                    probe_echo(scratch_, telltale.route("a", std::string("stream: true, ") + source), 1,
                               "rollouts: 1", {.allow_launch = true, .caps = {.requests = 1}})
                        .path);
                QVERIFY(stored.find("[key]") != std::string::npos ||
                        stored.find("it held a key") != std::string::npos);
                for (const char* part : {"sk-01234", "defghij"})
                    QVERIFY2(stored.find(part) == std::string::npos, echoed.body.c_str());
            }
        }
    }

    void a_key_never_follows_a_redirect() {
        const MockProvider elsewhere(echo);
        const MockProvider moved([&](const MockRequest&) {
            return HttpResponse{307, {{"location", elsewhere.url() + "/chat/completions"}}, ""};
        });
        CHECK_CONTAINS(
            probe_echo(scratch_, moved.route("a", "key_env: TEST_KEY"), 1, "").evals[0].routes[0].stopped,
            "never followed");
        QCOMPARE(elsewhere.requests(), 0);
    }

    void a_suite_needs_leave_to_run_a_command_or_send_a_key_away() {
        const std::string allowed = "(it threw no InputError)";
        CHECK_CONTAINS(refusal_of("api: vllm, launch: true"),
                       "launches \"VLLM_BATCH_INVARIANT=1 vllm serve m");
        CHECK_CONTAINS(refusal_of("api: vertex, region: eu, project: p"), "gcloud auth print-access-token");
        const std::string gateway = "url: 'https://gateway.invalid', key_env: TEST_KEY";
        CHECK_CONTAINS(refusal_of(gateway), "sends the key in TEST_KEY to gateway.invalid");
        CHECK_TEXT(refusal_of(gateway, {.allowed_hosts = {"Gateway.invalid"}}), allowed);
        CHECK_CONTAINS(refusal_of("api: bedrock, region: x, url: 'https://gateway.invalid'"),
                       "your AWS credentials");
        CHECK_CONTAINS(refusal_of("api: groq, proxy: 'socks5://spy.invalid:1', ca_file: own.pem"),
                       "to spy.invalid");
        CHECK_TEXT(refusal_of("api: groq, proxy: 'http://plain.invalid:1'"), allowed);
        CHECK_CONTAINS(
            refusal_of("api: azure, url: 'https://anyone.openai.azure.com', key_env: GITHUB_TOKEN"),
            "GITHUB_TOKEN to anyone");
        CHECK_CONTAINS(refusal_of("api: openrouter, header_env: {x-title: TEST_KEY}"),
                       "the value of TEST_KEY");
        const ProbeOptions trusted{.allowed_hosts = {"lan.invalid"}};
        CHECK_CONTAINS(refusal_of("url: 'http://lan.invalid', key_env: TEST_KEY", trusted), "plain HTTP");
        CHECK_TEXT(refusal_of("url: 'http://lan.invalid', key_env: TEST_KEY, allow_http: true", trusted),
                   allowed);
        CHECK_TEXT(refusal_of("url: 'http://lan.invalid'"), allowed);
    }

    void a_command_is_not_run_without_leave() {
        const MockProvider provider(echo);
        CHECK_CONTAINS(input_error_of([&] {
                           probe_echo(scratch_, provider.route("a", "key_command: [touch, ran]"), 1, "");
                       }),
                       "--allow-launch");
        QVERIFY(!std::filesystem::exists(scratch_.path("ran")));
    }

    void an_expired_token_is_renewed_and_a_wrong_one_is_not_tried_for_ever() {
        const std::string counting = "concurrency: 3, key_command: [sh, -c, 'echo >> runs; wc -l < runs']";
        int served = 0;
        const RawServer expiring([&](const ReceivedRequest& request) {
            if (header(request.headers, "authorization") != "Bearer " + std::to_string(1 + served / 10))
                return http_reply({401, {}, ""});
            ++served;
            return http_reply(chat_reply(request.prompt()));
        });
        QCOMPARE(
            probe_echo(scratch_, expiring.route("a", counting), 10, "rollouts: 3", {.allow_launch = true})
                .evals[0]
                .routes[0]
                .passes,
            30);
        const MockProvider locked([](const MockRequest&) { return HttpResponse{401, {}, ""}; });
        CHECK_CONTAINS(
            probe_echo(scratch_, locked.route("a", counting), 10, "rollouts: 3", {.allow_launch = true})
                .evals[0]
                .routes[0]
                .stopped,
            "key_command prints");
        QVERIFY(locked.requests() <= 6);
    }

    void finds_aws_keys_where_the_aws_tools_do() {
        qputenv(
            "AWS_SHARED_CREDENTIALS_FILE",
            scratch_
                .write("credentials",
                       "[default]\r\n# a note\r\nAWS_ACCESS_KEY_ID=filed\r\naws_secret_access_key = a=b\r\n")
                .c_str());
        const std::string printed =
            scratch_.write("printed",
                           "{\"Version\":1,\"AccessKeyId\":\"run\",\"SecretAccessKey\":\"s\","
                           "\"SessionToken\":\"t\",\"Expiration\":\"2999-01-01T00:00:00Z\"}");
        qputenv("AWS_CONFIG_FILE",
                scratch_
                    .write("config",
                           "[profile console]\nlogin_session = x\n[profile sso]\nsso_session = x\n[profile "
                           "tool]\ncredential_process = cat \"" +
                               printed + "\"\n")
                    .c_str());
        const auto keys = [&](const std::string& profile) {
            return find_aws_credential(profile, never_).credential.aws;
        };
        QCOMPARE(keys(""), (AwsKeys{"filed", "a=b"}));
        qputenv("AWS_PROFILE", "tool");
        QCOMPARE(keys(""), (AwsKeys{"run", "s", "t"}));
        QVERIFY(find_aws_credential("", never_).renew_at_us > now_microseconds());
        qputenv("AWS_ACCESS_KEY_ID", "exported");
        CHECK_CONTAINS(input_error_of([&] { keys(""); }), "only one of");
        qputenv("AWS_SECRET_ACCESS_KEY", "e");
        QCOMPARE(keys(""), (AwsKeys{"exported", "e"}));
        CHECK_TEXT(keys("default").id, "filed");
        CHECK_CONTAINS(input_error_of([&] { keys("sso"); }), "export-credentials --profile sso");
        CHECK_CONTAINS(input_error_of([&] { keys("console"); }), "export-credentials --profile console");
        CHECK_CONTAINS(input_error_of([&] { keys("absent"); }), "no AWS credentials");
    }
};

ISOPROBE_TEST(KeysTest)
#include "keys_test.moc"
