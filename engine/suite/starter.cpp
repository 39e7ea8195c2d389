#include "engine/suite/starter.h"

#include <fmt/format.h>

#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/export_file.h"
#include "engine/base/files.h"
#include "engine/base/http.h"
#include "engine/base/text.h"
#include "engine/providers/catalog.h"
#include "engine/suite/suite_file.h"

namespace isoprobe {

const Suggestion& suggestion_for(const std::string& api) {
    static const Suggestion local{"HuggingFaceTB/SmolLM2-135M-Instruct"};
    return api == "local" ? local : api_named(api).suggestion;
}

namespace {

std::string yaml_text(const std::string& text) {
    return "'" + replace_all(text, "'", "''") + "'";
}

void require_given(const std::string& value, const std::string& api, const std::string& flag) {
    if (value.empty()) throw InputError(fmt::format("a suite for {} needs {}.", api, flag));
}

std::string chosen_model(const StarterChoice& choice) {
    std::string model = choice.model.empty() ? suggestion_for(choice.api).model : choice.model;
    const std::string kind = cloud_of(choice.api) == Cloud::Azure ? "DEPLOYMENT" : "NAME";
    require_given(model, choice.api, "--model " + (choice.api == "llama-server" ? "FILE.gguf" : kind));
    return model;
}

std::string sampling_text(const StarterChoice& choice) {
    // Many hosted models reason first, and that counts against the cap.
    const bool is_hosted = choice.api != "local" && !api_named(choice.api).is_engine();
    return fmt::format("{{{}max_tokens: {}}}",
                       ignores_temperature(chosen_model(choice)) ? "" : "temperature: 0, ",
                       is_hosted ? 1024 : 256);
}

std::string route_text(const StarterChoice& choice) {
    const Suggestion& usual = suggestion_for(choice.api);
    std::string model = chosen_model(choice);
    // The suite may be written elsewhere, and its paths start from its own folder.
    if (std::error_code unknown; std::filesystem::exists(model, unknown))
        model = std::filesystem::absolute(model).lexically_normal();
    std::string text = "  - name: " + choice.api + "\n";
    if (choice.api == "local") {
        if (!choice.url.empty())
            throw InputError(
                "a local route has no url. Name the server's protocol, as in `isoprobe init openai --url "
                "URL`.");
        return text + "    local: {model: " + yaml_text(model) + ", kernels: invariant}\n";
    }
    const Api& api = api_named(choice.api);
    const auto add = [&](const char* key, const std::string& value) {
        text += fmt::format("    {}: {}\n", key, value);
    };
    add("api", api.name);
    add("model", yaml_text(model));
    if (api.url.empty()) require_given(choice.url, api.name, "--url https://RESOURCE.openai.azure.com");
    if (!choice.url.empty()) add("url", yaml_text(choice.url));
    if (api.cloud == Cloud::Vertex) require_given(choice.project, api.name, "--project PROJECT_ID");
    if (!choice.project.empty()) add("project", yaml_text(choice.project));
    std::vector<std::string> regions;
    for (const std::string& region : choice.regions.empty() ? usual.regions : choice.regions)
        regions.push_back(yaml_text(region));
    if (!regions.empty()) add("regions", "[" + join(regions) + "]");
    if (api.is_engine() && choice.url.empty())
        add("launch", "true    # started in its most repeatable mode, and stopped afterwards");
    if (!api.is_engine())
        text +=
            "    # price: {input: 0.4, output: 1.6}    # for a million tokens; --dry-run and --max-cost use "
            "it\n";
    return text;
}

std::string suite_text(const StarterChoice& choice) {
    return fmt::format(R"(function: multiply
version: v1
prompt:
  system: Answer with the number alone.
  user: "{{{{question}}}}"
sampling: {}
routes:
{}evals:
  - dataset: questions.csv
    expected: answer
    extract: '(\d[\d,]*)'
    scorer: number
    rollouts: 5
    # limit: 100        # a fixed subset of a large dataset
    # pass_rate: 0.9    # `isoprobe calibrate RUN --write SUITE` sets this from a run of 50 rollouts
)",
                       sampling_text(choice), route_text(choice));
}

std::string dataset_text() {
    std::string rows = "question,answer\n";
    for (int row = 0; row < 30; ++row) {
        const int a = 2 + row * 3;
        const int b = 3 + row * 7 % 23;
        rows += fmt::format("What is {} times {}?,{}\n", a, b, a * b);
    }
    return rows;
}

}  // namespace

std::vector<std::string> starter_names() {
    std::vector<std::string> names = api_names();
    std::erase(names, "http");  // only its owner knows what it takes
    names.insert(names.begin(), "local");
    return names;
}

std::vector<std::string> write_starter(const std::string& path, const StarterChoice& choice) {
    namespace fs = std::filesystem;
    if (choice.api != "local") api_named(choice.api);
    const std::string text = suite_text(choice);
    const std::string dataset = fs::path(path).parent_path() / "questions.csv";
    const bool has_dataset = is_name_taken(dataset);
    if (is_name_taken(path))
        throw InputError({path}, "this file exists", "Name another with --out, or delete it");
    if (has_dataset && read_file(dataset) != dataset_text())
        throw InputError({dataset}, "this file exists", "Put the suite in another folder with --out");
    std::error_code reported_by_the_write;
    fs::create_directories(fs::path(path).parent_path(), reported_by_the_write);
    try {
        if (!has_dataset) write_file(dataset, dataset_text());
        write_file(path, text);
        const Route route = load_suite(path).routes[0];
        std::vector<std::string> needs;
        if (!route.key_env.empty()) needs.push_back("Export your key as " + route.key_env + ".");
        if (choice.url.empty() && !suggestion_for(choice.api).needs.empty())
            needs.push_back(suggestion_for(choice.api).needs);
        std::string consent = route.launch || !route.key_command.empty() ? " --allow-launch" : "";
        const std::string host = parse_url(route.url).value_or(UrlParts{}).host;
        if (!route.key_env.empty() && !is_loopback(host) && !is_providers_host(host))
            consent += " --allow-host " + host;
        needs.push_back(
            fmt::format("Check it with `isoprobe doctor {0}{1}`, and run it with `isoprobe eval {0}{1}`.",
                        path, consent));
        return needs;
    } catch (const InputError&) {
        fs::remove(path, reported_by_the_write);
        if (!has_dataset) fs::remove(dataset, reported_by_the_write);
        throw;
    }
}

}  // namespace isoprobe
