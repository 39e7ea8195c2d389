#include <filesystem>

#include "engine/base/text.h"
#include "engine/providers/catalog.h"
#include "engine/store/format.h"
#include "engine/suite/starter.h"
#include "engine/suite/suite_file.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class RoutesTest : public QObject {
    Q_OBJECT
    Scratch scratch_;

    Suite with_route(const std::string& route, const std::string& more = "") {
        scratch_.write("d.csv", "prompt\nhi\n");
        return load_suite(scratch_.write(
            "s.yml", "function: f\nevals: [{dataset: d.csv}]\nroutes: [{model: m, " + route + "}]\n" + more));
    }

private slots:
    void regions_become_routes() {
        const std::vector<Route> routes =
            with_route(
                "name: b, api: bedrock, share: 0.5, regions: [us-east-1, {region: eu-west-1, model: eu.m}]")
                .routes;
        CHECK_TEXT(routes.at(0).name + " " + routes[0].url,
                   "b-us-east-1 https://bedrock-runtime.us-east-1.amazonaws.com");
        CHECK_TEXT(routes.at(1).region + " " + routes[1].model, "eu-west-1 eu.m");
        QCOMPARE(routes[1].share, 0.25);
        const Route own =
            with_route(
                "url: 'https://{region}.example.com/v1', key_env: 'KEY_{region}', regions: [us-1, eu-1]")
                .routes.at(1);
        CHECK_TEXT(own.name + " " + own.url + " " + own.key_env, "eu-1 https://eu-1.example.com/v1 KEY_EU_1");
        const std::vector<Route> vertex =
            with_route("api: vertex, project: p, regions: [global, eu, us-east4]").routes;
        CHECK_TEXT(vertex.at(0).url, "https://aiplatform.googleapis.com/v1/projects/p/locations/global");
        CHECK_TEXT(vertex.at(1).url, "https://aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu");
        CHECK_TEXT(vertex.at(2).url,
                   "https://us-east4-aiplatform.googleapis.com/v1/projects/p/locations/us-east4");
    }

    void the_usual_key_goes_only_to_its_own_provider() {
        CHECK_TEXT(with_route("name: a, api: anthropic").routes[0].key_env, "ANTHROPIC_API_KEY");
        for (const char* url :
             {"https://api.anthropic.com.example.com", "https://api.openai.com", "http://127.0.0.1:1"})
            CHECK_TEXT(with_route(std::string("name: a, api: anthropic, url: ") + url).routes[0].key_env, "");
        QVERIFY(is_providers_host("bedrock-runtime.us-gov-west-1.amazonaws.com") &&
                is_providers_host("eu.api.openai.com"));
        QVERIFY(!is_providers_host("bedrock-runtime.s3-us-west-2.amazonaws.com") &&
                !is_providers_host("notapi.openai.com"));
    }

    void an_engine_is_launched_in_its_repeatable_mode() {
        const Launch launch =
            with_route("name: a, api: vllm, url: 'http://127.0.0.1:9/v1', launch: {args: [--dtype, half]}")
                .routes[0]
                .launch.value();
        CHECK_TEXT(join(launch.command, " "),
                   "vllm serve m --host 127.0.0.1 --port 9 --generation-config vllm --dtype half");
        CHECK_TEXT(launch.env.at("VLLM_BATCH_INVARIANT"), "1");
    }

    void tools_and_formats_take_both_spellings() {
        const auto values = [&](const std::string& keys) {
            return with_route("name: a, api: openai", keys).evals[0].sampling.values;
        };
        QCOMPARE(values("tools: [{name: t}]\ntool_choice: {name: t}\nresponse_format: json"),
                 values("sampling: {tools: [{type: function, function: {name: t}}], tool_choice: {type: "
                        "function, function: {name: t}}, response_format: {type: json_object}}"));
        CHECK_CONTAINS(values("response_format: {schema: {z: 1, a: 2}}").at("response_format"),
                       "{\"z\":1,\"a\":2}");
    }

    void a_secret_written_into_the_suite_is_not_stored() {
        const std::string stored =
            encode_suite(with_route("name: a, api: vllm, url: 'http://127.0.0.1:9/v1?v=1&api-key=hush1', "
                                    "headers: {Authorization: Bearer hush2, X-Team: red}, "
                                    "launch: {args: [--api-key, hush3, --hf-token=hush4, --max-tokens, '5'], "
                                    "env: {HF_TOKEN: hush5}}"));
        QVERIFY2(stored.find("hush") == std::string::npos, stored.c_str());
        for (const char* kept : {"v=1&", "red", "\"--max-tokens\",\"5\""}) CHECK_CONTAINS(stored, kept);
    }

    void a_secret_under_any_name_is_not_stored_while_what_is_harmless_stays() {
        const std::string stored = encode_suite(with_route(
            "name: a, api: vllm, url: 'http://127.0.0.1:9/v1?code=hush1&api-version=2026-01-01', "
            "headers: {X-Gate: hush2, User-Agent: sk-hush3-abcdefghijk, Accept: text/event-stream}, "
            "launch: {args: [--gate, hush4Zq81Lm0pXv7, --mirror=http://me:hush5@h/, 'Authorization: Bearer "
            "hush6', "
            "--dtype, bfloat16, --tokenizer, meta-llama/Llama-3.1-405B-Instruct-FP8], env: {GATE: hush7}}"));
        QVERIFY2(stored.find("hush") == std::string::npos, stored.c_str());
        for (const char* kept :
             {"2026-01-01", "text/event-stream", "bfloat16", "Instruct-FP8", "INVARIANT\":\"1"})
            CHECK_CONTAINS(stored, kept);
        CHECK_TEXT(encode_suite(decode_suite(stored)), stored);
    }

    void a_fault_names_its_remedy() {
        for (const auto& [route, message] : std::initializer_list<std::pair<std::string, std::string>>{
                 {"name: a", "has no url"},
                 {"name: a, api: bedrock", "needs a region"},
                 {"name: a, api: bedrock, region: 'example.com/x'", "cannot be part of an address"},
                 {"name: a, api: vertex, region: eu", "has no project"},
                 {"api: anthropic, regions: [us, eu]", "the same endpoint as another"},
                 {"name: a, api: groq, launch: true", "runs on this machine"},
                 {"name: a, url: 'http://127.0.0.1:9', launch: true", "launch has no command"},
                 {"name: a, api: groq, key_command: echo x", "must be a list"},
                 {"name: a, api: groq, body: {extra: [{api_key: x}]}", "the body holds a key"},
                 {"name: a, api: gemini, body: {generationConfig: {temperature: 1}}",
                  "Set it under `sampling`"},
                 {"name: a, api: groq, body: {n: 8}", "only one reply"},
                 {"api: bedrock, url: 'https://h', key_env: K, regions: [a, b]", "the same endpoint"},
                 {"name: a, api: groq, headers: {a: \"b\\r\\nc: d\"}", "control character"},
                 {"name: a, api: groq, proxy: 'http://me:pw@h'", "proxy holds a password"},
                 {"name: a, api: groq, price: {input: 1}", "has no output"},
                 {"name: a, api: groq, tools: [{description: x}]", "a tool has no name"}})
            CHECK_CONTAINS(input_error_of([&, keys = route] { with_route(keys); }), message);
    }

    void there_is_a_valid_starter_for_every_api() {
        for (const std::string& api : starter_names()) {
            const std::string path = scratch_.path(api + "/isoprobe.yml");
            StarterChoice choice{api};
            if (api.starts_with("azure") || api.starts_with("vertex") || api == "llama-server" ||
                api == "openai-completions") {
                CHECK_CONTAINS(input_error_of([&] { write_starter(path, choice); }), "needs --");
                QVERIFY(!std::filesystem::exists(path));
                choice = {api, "it's", api.starts_with("azure") ? "https://r.openai.azure.com" : "",
                          api.starts_with("vertex") ? "p" : ""};
            }
            write_starter(path, choice);
            const Suite suite = load_suite(path);
            CHECK_TEXT(suite.routes[0].local.empty() ? suite.routes[0].api : "local", api);
            QCOMPARE(std::ssize(suite.evals[0].cases), suite.determinism.min_cases);
            CHECK_CONTAINS(input_error_of([&] { write_starter(path, choice); }), "this file exists");
        }
    }

    void a_starter_sets_a_temperature_only_where_it_works_and_leaves_room_to_reason() {
        const auto sampling = [&](const std::string& api, const std::string& model) {
            const std::string path = scratch_.path("sampling-" + api + model + "/isoprobe.yml");
            write_starter(path, {api, model});
            return load_suite(path).evals[0].sampling;
        };
        const Sampling usual = sampling("groq", "");
        QCOMPARE(usual.number("temperature"), 0);
        QCOMPARE(usual.number("max_tokens"), 1024);
        QVERIFY(!sampling("anthropic", "claude-opus-5").number("temperature"));
        for (const Api& api : all_apis())
            QVERIFY2(!ignores_temperature(api.suggestion.model), api.name.c_str());
    }
};

ISOPROBE_TEST(RoutesTest)
#include "routes_test.moc"
