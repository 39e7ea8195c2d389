#include "engine/providers/catalog.h"

#include <algorithm>
#include <array>

#include "engine/base/error.h"
#include "engine/base/regex.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr const char* openai_url = "https://api.openai.com/v1";
constexpr const char* vertex_url = "https://{region}-aiplatform.googleapis.com/v1";
// Anyone can get a name under amazonaws.com or azure.com, so each pattern is one service's alone.
constexpr const char* openai_hosts = R"((?:[a-z]+\.)?api\.openai\.com)";
constexpr const char* azure_hosts = R"([a-z0-9-]+\.(?:openai|services\.ai|cognitiveservices)\.azure\.com)";
constexpr const char* vertex_hosts =
    R"((?:(?:[a-z0-9-]+-)?aiplatform|aiplatform\.[a-z]+\.rep)\.googleapis\.com)";
constexpr const char* gcloud_login = "Sign in with `gcloud auth login`.";
constexpr const char* small_model = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// Patterns for the start of a model's name. OpenRouter writes a version with a dot, and may put it first.
/// OpenAI's models that take a temperature once reasoning is turned off do not belong here.
constexpr std::array models_without_temperature{R"(claude-opus-4[.-][7-9](?!\d))",
                                                R"(claude-4[.-][7-9]-opus)",
                                                R"(claude-(?:(?:opus|sonnet|haiku)-)?[5-9](?!\d))",
                                                R"(claude-(?:opus|sonnet|haiku)-latest)",
                                                R"(claude-(?:fable|mythos))",
                                                R"(gemini-3\.5-flash-lite)",
                                                R"(gemini-(?:3\.[6-9]|[4-9])(?!\d))",
                                                R"(gemini-flash(?:-lite)?-latest)",
                                                R"((?:o[134]|gpt-5)(?:-mini|-nano|-pro)?(?:-[\d-]+)?\z)",
                                                R"(gpt-5\.\d-pro)",
                                                R"(gpt-6(?:\.\d)?-astra)",
                                                R"(gpt-6\.[12]-sol)"};

}  // namespace

const std::vector<Api>& all_apis() {
    static const std::vector<Api> apis{
        {.name = "openai",
         .wire = Wire::Chat,
         .url = openai_url,
         .hosts = openai_hosts,
         .key_env = "OPENAI_API_KEY",
         .is_generic = true,
         .suggestion = {"gpt-5.4-mini"}},
        {.name = "openai-responses",
         .wire = Wire::Responses,
         .url = openai_url,
         .hosts = openai_hosts,
         .key_env = "OPENAI_API_KEY",
         .lacks = {"seed", "stop", "top_k"},
         .is_generic = true,
         .suggestion = {"gpt-5.4-mini"}},
        {.name = "openai-completions",
         .wire = Wire::Completions,
         .url = openai_url,
         .hosts = openai_hosts,
         .key_env = "OPENAI_API_KEY",
         .lacks = {"tools", "response_format"},
         .is_generic = true},
        {.name = "azure",
         .wire = Wire::Chat,
         .cloud = Cloud::Azure,
         .hosts = azure_hosts,
         .key_env = "AZURE_OPENAI_API_KEY",
         .key_header = "api-key",
         .lacks = {"top_k"}},
        {.name = "azure-responses",
         .wire = Wire::Responses,
         .cloud = Cloud::Azure,
         .hosts = azure_hosts,
         .key_env = "AZURE_OPENAI_API_KEY",
         .key_header = "api-key",
         .lacks = {"seed", "stop", "top_k"}},
        {.name = "anthropic",
         .wire = Wire::Messages,
         .url = "https://api.anthropic.com/v1",
         .hosts = R"(api\.anthropic\.com)",
         .key_env = "ANTHROPIC_API_KEY",
         .key_header = "x-api-key",
         .lacks = {"seed", "logprobs"},
         .suggestion = {"claude-haiku-4-5"}},
        {.name = "gemini",
         .wire = Wire::GenerateContent,
         .url = "https://generativelanguage.googleapis.com/v1beta",
         .hosts = R"(generativelanguage\.googleapis\.com)",
         .key_env = "GEMINI_API_KEY",
         .key_header = "x-goog-api-key",
         .suggestion = {"gemini-3.5-flash"}},
        {.name = "vertex",
         .wire = Wire::GenerateContent,
         .cloud = Cloud::Vertex,
         .url = vertex_url,
         .hosts = vertex_hosts,
         .suggestion = {"gemini-3.5-flash", {"us", "eu"}, gcloud_login}},
        {.name = "vertex-anthropic",
         .wire = Wire::Messages,
         .cloud = Cloud::Vertex,
         .url = vertex_url,
         .hosts = vertex_hosts,
         .lacks = {"seed", "logprobs"},
         .suggestion = {"claude-sonnet-4-6", {"us-east5", "europe-west1"}, gcloud_login}},
        {.name = "bedrock",
         .wire = Wire::Converse,
         .cloud = Cloud::Aws,
         .url = "https://bedrock-runtime.{region}.amazonaws.com",
         .hosts = R"(bedrock-runtime(?:-fips)?\.[a-z]+(?:-[a-z]+)+-\d+\.amazonaws\.com)",
         .lacks = {"seed", "logprobs", "top_k"},
         .suggestion = {"openai.gpt-oss-20b-1:0",
                        {"us-east-1", "us-west-2"},
                        "Have AWS credentials in the environment or a profile."}},
        {.name = "groq",
         .wire = Wire::Chat,
         .url = "https://api.groq.com/openai/v1",
         .hosts = R"(api\.groq\.com)",
         .key_env = "GROQ_API_KEY",
         .lacks = {"logprobs", "top_k"},
         .wants_max_completion_tokens = true,
         .takes_stream_options = false,
         .suggestion = {"openai/gpt-oss-20b"}},
        {.name = "openrouter",
         .wire = Wire::Chat,
         .url = "https://openrouter.ai/api/v1",
         .hosts = R"(openrouter\.ai)",
         .key_env = "OPENROUTER_API_KEY",
         .headers = {{"x-openrouter-metadata", "enabled"}},
         .suggestion = {"meta-llama/llama-3.1-8b-instruct"}},
        {.name = "vllm",
         .wire = Wire::Chat,
         .url = "http://127.0.0.1:8000/v1",
         .suggestion = {small_model,
                        {},
                        "Install vLLM 0.21 or later; its batch-invariant mode needs compute capability 8.0."},
         .engine = {.command = {"vllm", "serve", "{model}", "--host", "127.0.0.1", "--port", "{port}",
                                "--generation-config", "vllm"},
                    .env = {{"VLLM_BATCH_INVARIANT", "1"}},
                    .version_paths = {"/version"}}},
        {.name = "sglang",
         .wire = Wire::Chat,
         .url = "http://127.0.0.1:30000/v1",
         .suggestion = {small_model, {}, "Install SGLang."},
         .engine = {.command = {"python3", "-m", "sglang.launch_server", "--model-path", "{model}", "--host",
                                "127.0.0.1", "--port", "{port}", "--enable-deterministic-inference",
                                "--sampling-defaults", "openai"},
                    .version_paths = {"/server_info", "/get_server_info"}}},
        {.name = "llama-server",
         .wire = Wire::Chat,
         .url = "http://127.0.0.1:8080/v1",
         .suggestion = {"", {}, "Have llama-server on the PATH."},
         .engine = {.command = {"llama-server", "-m", "{model}", "--host", "127.0.0.1", "--port", "{port}",
                                "--parallel", "1", "--no-cache-prompt"},
                    .version_paths = {"/props"}}},
        {.name = "ollama",
         .wire = Wire::OllamaChat,
         .url = "http://127.0.0.1:11434",
         .lacks = {"tool_choice"},
         .suggestion = {"smollm2:135m",
                        {},
                        "Install Ollama, and pull the model. If it is running already, remove `launch`."},
         .engine = {.command = {"ollama", "serve"},
                    .env = {{"OLLAMA_HOST", "127.0.0.1:{port}"},
                            {"OLLAMA_NUM_PARALLEL", "1"},
                            {"OLLAMA_KEEP_ALIVE", "-1"}},
                    .version_paths = {"/api/version"},
                    .health_path = "/"}},
        {.name = "http",
         .wire = Wire::PlainJson,
         .lacks = {"temperature", "top_p", "top_k", "seed", "max_tokens", "stop", "logprobs", "tools",
                   "tool_choice", "response_format"},
         .is_generic = true}};
    return apis;
}

std::vector<std::string> api_names() {
    std::vector<std::string> names;
    for (const Api& api : all_apis()) names.push_back(api.name);
    return names;
}

const Api* find_api(std::string_view name) {
    const auto found = std::ranges::find(all_apis(), name, &Api::name);
    return found == all_apis().end() ? nullptr : &*found;
}

const Api& api_named(std::string_view name) {
    if (const Api* api = find_api(name)) return *api;
    throw InputError("there is no api " + in_quotes(name) + ". " + suggest(name, api_names()) + ".");
}

Cloud cloud_of(std::string_view api) {
    const Api* found = find_api(api);
    return found == nullptr ? Cloud::None : found->cloud;
}

bool ignores_temperature(std::string_view model) {
    // The name may follow a path or a vendor, as in "us.anthropic.". After a dash it is an imitation's.
    static const Regex listed(
        "(?i)(?:\\A|[/.])(?:" +
        join({models_without_temperature.begin(), models_without_temperature.end()}, "|") + ")");
    return listed.is_found_in(repair_utf8(model));
}

bool is_providers_host(const std::string& host) {
    static const Regex own = [] {
        std::vector<std::string> patterns;
        for (const Api& api : all_apis()) {
            if (!api.hosts.empty()) patterns.push_back(api.hosts);
        }
        return Regex("\\A(?:" + join(patterns, "|") + ")\\z");
    }();
    return own.is_found_in(host);
}

bool is_hosted_service(const std::string& host) {
    constexpr std::array others{"api.cerebras.ai",  "api.deepinfra.com", "api.deepseek.com",
                                "api.fireworks.ai", "api.mistral.ai",    "api.together.xyz",
                                "api.x.ai"};
    return is_providers_host(host) || std::ranges::count(others, host) > 0;
}

}  // namespace isoprobe
