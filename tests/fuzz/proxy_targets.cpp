#include "engine/base/json.h"
#include "engine/base/json_limits.h"
#include "engine/base/text.h"
#include "engine/providers/forwarding.h"
#include "engine/providers/protocol.h"
#include "engine/providers/raw_request.h"
#include "engine/providers/translated_reply.h"
#include "engine/store/request_delta.h"
#include "tests/fuzz/target.h"

namespace isoprobe::fuzz {
namespace {

void require_forwardable(const RawRequest& request, const std::string& api) {
    const Route route =
        route_for({.name = "r", .api = api, .url = "http://127.0.0.1/v1", .model = "m"}, request);
    if (!why_unforwardable(route, request).empty()) return;
    const HttpRequest sent = forward_request(route, request, forwarded_sampling(request, {}, route));
    require(Json::accept(sent.body), "a forwarded request is JSON");
}

/// What the proxy does with an app's request. Its first line is the app's protocol.
bool fuzz_proxy(std::string_view input) {
    const RawRequest request{std::string(take_part(input)), std::string(input)};
    if (request.api != "openai" && request.api != "openai-responses" && request.api != "anthropic")
        return false;
    if (!trim(request.body).starts_with('{') || !Json::accept(request.body) ||
        find_json_excess(request.body, most_json_depth, most_reply_values).kind != JsonExcess::Kind::None)
        return false;
    const RequestText text = request_text(request, {"temperature"});
    require(text.opening <= text.text.size(), "a request's opening is a part of it");
    for (const char* api : {"openai", "openai-responses", "anthropic", "gemini", "bedrock", "ollama"})
        require_forwardable(request, api);

    const HttpResponse response = translated_reply(request, {.text = "Done.", .finish_reason = "stop"});
    const auto read = parse_response({.api = request.api, .stream = is_streamed(request)}, response);
    require(std::holds_alternative<Reply>(read) && std::get<Reply>(read).text == "Done.",
            "a translated reply reads back");

    const std::string longer = with_text_around(request, "before", "after").body;
    require(apply_delta(encode_delta(longer, request.body, 0), request.body) == longer,
            "a stored turn reads back");
    return true;
}

}  // namespace

Targets proxy_targets() {
    return {{"proxy", fuzz_proxy}};
}

}  // namespace isoprobe::fuzz
