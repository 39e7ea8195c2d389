// Which of a suite's parameters reach a route.
#include <fmt/format.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/providers/catalog.h"
#include "engine/providers/protocol.h"

namespace isoprobe {
namespace {

std::string region_note(const Route& route) {
    const std::string prefix = route.model.substr(0, route.model.find('.'));
    const bool is_profile =
        std::ranges::count(std::vector<std::string>{"us", "us-gov", "eu", "apac", "jp", "au", "ca", "global"},
                           prefix) > 0;
    if (cloud_of(route.api) == Cloud::Aws && is_profile)
        return "uses a cross-region profile, so AWS picks the region that serves and does not say which";
    if (cloud_of(route.api) == Cloud::Vertex && route.region == "global")
        return "uses the global endpoint, so any region may serve";
    return "";
}

std::string seed_note(const Route& route, const Sampling& sampling) {
    constexpr double random_llama_seed = 4294967295;
    const std::optional<double> seed = sampling.number("seed");
    if (route.api == "llama-server" && seed && (*seed < 0 || *seed >= random_llama_seed))
        return "cuts its seed to 32 bits, and takes -1 and 4294967295 as random";
    const bool is_greedy = sampling.number("temperature") == 0 || sampling.number("top_k") == 1;
    const bool may_be_deterministic =
        !route.launch || std::ranges::count(route.launch->command, "--enable-deterministic-inference") > 0;
    if (route.api == "sglang" && !seed && !is_greedy && may_be_deterministic)
        return "is sent no seed, which SGLang's deterministic mode takes as 42, so in that mode all rollouts "
               "of a case are one draw";
    return "";
}

}  // namespace

std::vector<std::string> unsendable_parameters(const Route& route, const Sampling& sampling) {
    const Api& api = api_named(route.api);
    std::vector<std::string> names = api.lacks;
    if (route.api == "anthropic" && route.api_version >= "2026-10-21")
        names.insert(names.end(), {"temperature", "top_p", "top_k"});
    const auto is = [&](const char* name, const char* value) {
        return sampling.values.contains(name) && sampling.values.at(name) == value;
    };
    const bool needs_schema = api.wire == Wire::Messages || api.wire == Wire::Converse;
    if (needs_schema && is("response_format", "{}")) names.emplace_back("response_format");
    if (api.wire == Wire::Converse && is("tool_choice", R"("none")")) names.emplace_back("tool_choice");
    std::erase_if(names, [&](const std::string& name) { return !sampling.values.contains(name); });
    return names;
}

std::vector<std::string> sending_notes(const Route& route, const Sampling& sampling) {
    if (route.is_plain_http()) return {};  // its body says all that it is sent
    std::vector<std::string> notes;
    const std::vector<std::string> unsent = unsendable_parameters(route, sampling);
    for (const std::string& name : unsent) {
        if (name != "tools" && name != "tool_choice" && name != "response_format") continue;
        throw InputError(fmt::format(
            "route {0} speaks {1}, which cannot take this {2}. {3} the route `sampling: {{{2}: null}}`.",
            route.name, route.api, name,
            name == "response_format" && route.api != "openai-completions" ? "Add a schema, or give"
                                                                           : "Give"));
    }
    if (!unsent.empty())
        notes.push_back(
            fmt::format("was not sent {}, which {} has no field for", list_in_words(unsent), route.api));
    if (api_named(route.api).wire == Wire::Messages && !sampling.values.contains("max_tokens"))
        notes.push_back(
            fmt::format("was sent max_tokens {}, since {} requires one", usual_anthropic_cap, route.api));
    if (ignores_temperature(route.model))
        notes.emplace_back("runs a model on which temperature has no effect, so it cannot be made greedy");
    if (const std::string note = seed_note(route, sampling); !note.empty()) notes.push_back(note);
    if (const std::string note = region_note(route); !note.empty()) notes.push_back(note);
    return notes;
}

}  // namespace isoprobe
