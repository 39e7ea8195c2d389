#include "engine/providers/apis.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/regex.h"
#include "engine/base/text.h"

namespace isoprobe {

const std::vector<Api>& all_apis() {
    static const std::string openai = "https://api.openai.com/v1";
    static const std::string vertex = "https://{region}-aiplatform.googleapis.com/v1";
    static const std::vector<Api> apis{
        {"openai", Wire::Chat, openai, "OPENAI_API_KEY"},
        {"openai-responses", Wire::Responses, openai, "OPENAI_API_KEY", "", {"seed", "stop", "top_k"}},
        {"openai-completions", Wire::Completions, openai, "OPENAI_API_KEY", "", {"tools", "response_format"}},
        {"azure", Wire::Chat, "", "AZURE_OPENAI_API_KEY", "api-key", {"top_k"}},
        {"azure-responses",
         Wire::Responses,
         "",
         "AZURE_OPENAI_API_KEY",
         "api-key",
         {"seed", "stop", "top_k"}},
        {"anthropic",
         Wire::Messages,
         "https://api.anthropic.com/v1",
         "ANTHROPIC_API_KEY",
         "x-api-key",
         {"seed", "logprobs"}},
        {"gemini", Wire::GenerateContent, "https://generativelanguage.googleapis.com/v1beta",
         "GEMINI_API_KEY", "x-goog-api-key"},
        {"vertex", Wire::GenerateContent, vertex},
        {"vertex-anthropic", Wire::Messages, vertex, "", "", {"seed", "logprobs"}},
        {"bedrock",
         Wire::Converse,
         "https://bedrock-runtime.{region}.amazonaws.com",
         "",
         "",
         {"seed", "logprobs", "top_k"}},
        {"groq", Wire::Chat, "https://api.groq.com/openai/v1", "GROQ_API_KEY", "", {"logprobs", "top_k"}},
        {"openrouter", Wire::Chat, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"},
        {.name = "vllm",
         .wire = Wire::Chat,
         .url = "http://127.0.0.1:8000/v1",
         .command = {"vllm", "serve", "{model}", "--host", "127.0.0.1", "--port", "{port}",
                     "--generation-config", "vllm"},
         .env = {{"VLLM_BATCH_INVARIANT", "1"}}},
        {.name = "sglang",
         .wire = Wire::Chat,
         .url = "http://127.0.0.1:30000/v1",
         .command = {"python3", "-m", "sglang.launch_server", "--model-path", "{model}", "--host",
                     "127.0.0.1", "--port", "{port}", "--enable-deterministic-inference"}},
        {.name = "llama-server",
         .wire = Wire::Chat,
         .url = "http://127.0.0.1:8080/v1",
         .command = {"llama-server", "-m", "{model}", "--host", "127.0.0.1", "--port", "{port}", "--parallel",
                     "1", "--no-cache-prompt"}},
        {.name = "ollama",
         .wire = Wire::OllamaChat,
         .url = "http://127.0.0.1:11434",
         .lacks = {"tool_choice"},
         .command = {"ollama", "serve"},
         .env = {{"OLLAMA_HOST", "127.0.0.1:{port}"},
                 {"OLLAMA_NUM_PARALLEL", "1"},
                 {"OLLAMA_KEEP_ALIVE", "-1"}}}};
    return apis;
}

std::vector<std::string> api_names() {
    std::vector<std::string> names;
    for (const Api& api : all_apis()) names.push_back(api.name);
    return names;
}

const Api& api_named(std::string_view name) {
    const auto found = std::ranges::find(all_apis(), name, &Api::name);
    if (found == all_apis().end())
        throw InputError("there is no api " + in_quotes(name) + ". " + suggest(name, api_names()) + ".");
    return *found;
}

bool is_providers_host(const std::string& host) {
    // Anyone can get a name under amazonaws.com or azure.com, so each pattern is one service's alone.
    static const Regex own(
        R"(\A(?:(?:[a-z]+\.)?api\.openai\.com|api\.anthropic\.com|api\.groq\.com|openrouter\.ai)"
        R"(|[a-z0-9-]+\.(?:openai|services\.ai|cognitiveservices)\.azure\.com)"
        R"(|(?:generativelanguage|(?:[a-z0-9-]+-)?aiplatform|aiplatform\.[a-z]+\.rep)\.googleapis\.com)"
        R"(|bedrock-runtime(?:-fips)?\.[a-z]+(?:-[a-z]+)+-\d+\.amazonaws\.com)\z)");
    const auto found = own.find_all(host);
    return found && !found->empty();
}

}  // namespace isoprobe
