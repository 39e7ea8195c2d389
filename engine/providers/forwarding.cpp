#include "engine/providers/forwarding.h"

#include <algorithm>

#include "engine/base/json_text.h"
#include "engine/base/text.h"
#include "engine/providers/raw_request.h"
#include "engine/providers/wire.h"

namespace isoprobe {
namespace {

Sampling without_tools(Sampling sampling) {
    std::erase_if(sampling.values,
                  [](const auto& entry) { return fields_of_parameter(entry.first).empty(); });
    return sampling;
}

/// A parameter that stays as the app had it keeps its field, and its place in the body.
void put_sampling(const Route& route, const Sampling& own, const Sampling& wanted, OrderedJson& body) {
    const std::vector<Message> no_messages;
    wire::Question question{route, no_messages, OrderedJson::object()};
    std::vector<std::string> changed;
    for (const auto& [name, value] : own.values) {
        if (!wanted.values.contains(name)) changed.push_back(name);
    }
    const std::vector<std::string> lacking = unsendable_parameters(route, wanted);
    for (const auto& [name, value] : wanted.values) {
        if ((own.values.contains(name) && own.values.at(name) == value) ||
            std::ranges::count(lacking, name) > 0)
            continue;
        changed.push_back(name);
        question.parameters[name] = OrderedJson::parse(value);
    }
    const OrderedJson ours = wire::protocol_of(api_named(route.api).wire).write(question);
    for (const std::string& name : changed) {
        for (const std::string& field : fields_of_parameter(name))
            ours.contains(field) ? void(body[field] = ours[field]) : void(body.erase(field));
    }
    if (ours.contains("include") && (body["include"].is_null() || body["include"].is_array()))
        body["include"].push_back(ours["include"][0]);
    body.erase("model");
    for (const char* field : {"model", "anthropic_version", "provider", "plugins"}) {
        if (ours.contains(field) && !body.contains(field)) body[field] = ours[field];
    }
}

}  // namespace

Route route_for(Route route, const RawRequest& request) {
    if (route.is_plain_http()) return route;
    route.stream = is_streamed(request);
    const Wire asked = api_named(request.api).wire, spoken = api_named(route.api).wire;
    const auto is_openais = [](Wire wire) { return wire == Wire::Chat || wire == Wire::Responses; };
    if (asked != spoken && is_openais(asked) && is_openais(spoken) && route.local.empty()) {
        const bool is_azure = cloud_of(route.api) == Cloud::Azure;
        route.api = is_azure ? (asked == Wire::Chat ? "azure" : "azure-responses") : request.api;
        for (const std::string_view path : {"/chat/completions", "/responses"}) {
            if (route.url.ends_with(path)) route.url.erase(route.url.rfind(path));
        }
    }
    if (!request.beta.empty() && spoken == Wire::Messages)
        route.headers.try_emplace("anthropic-beta", request.beta);
    return route;
}

bool needs_translation(const Route& route, const RawRequest& request) {
    return api_named(request.api).wire != api_named(route.api).wire;
}

std::string why_unforwardable(const Route& route, const RawRequest& request) {
    if (route.is_plain_http()) return "";
    // The app would act on replies that were not recorded.
    if (parse_number(json_member(trim(request.body), "n")) > 1)
        return "the app asks for several replies with `n`, and isoprobe records one for each call";
    if (json_member(trim(request.body), "background") == "true")
        return "the app asks for a reply in the background, which the proxy cannot record";
    if (!needs_translation(route, request)) return "";
    std::string lost = untranslatable_in(request);
    if (const auto lacking = unsendable_parameters(route, tools_in(request)); !lacking.empty())
        lost = "its " + lacking[0];
    return lost.empty() ? ""
                        : "the app speaks " + request.api + ", and " + lost + " cannot be translated to " +
                              route.api + " (use a route that speaks the app's protocol)";
}

HttpRequest forward_request(const Route& route, const RawRequest& request, const Sampling& sampling) {
    if (needs_translation(route, request))
        return make_request(route, conversation_in(request).messages,
                            without_tools(sampling).with(tools_in(request)));
    HttpRequest forwarded = address_request(route);
    if (route.is_plain_http()) {
        forwarded.body = request.body;
        return forwarded;
    }
    // The conversation is nearly all of the body, and is passed on without being parsed.
    OrderedJson body = OrderedJson::object();
    std::string conversation;
    each_json_member(trim(request.body), [&](const std::string& name, std::string_view value) {
        if ((name != "messages" && name != "input") ||
            route.body.find('"' + name + '"') != std::string::npos) {
            body[name] = OrderedJson::parse(value);
        } else {
            conversation.append(",\"" + name + "\":").append(value);
        }
    });
    put_sampling(route, sampling_in(request), without_tools(sampling), body);
    if (!route.body.empty()) body.merge_patch(OrderedJson::parse(route.body));
    forwarded.body = dump(body);
    if (body.empty()) conversation.erase(0, 1);
    forwarded.body.insert(forwarded.body.size() - 1, conversation);
    return forwarded;
}

Sampling forwarded_sampling(const RawRequest& request, const Sampling& of_eval, const Route& route) {
    return without_tools(sampling_in(request).with(of_eval).with(route.sampling));
}

}  // namespace isoprobe
