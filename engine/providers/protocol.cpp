#include "engine/providers/protocol.h"

#include <fmt/format.h>

#include "engine/base/json_limits.h"
#include "engine/base/text.h"
#include "engine/providers/failures.h"
#include "engine/providers/streams.h"
#include "engine/providers/thinking.h"
#include "engine/providers/wire.h"

namespace isoprobe {
namespace {

const wire::Protocol& protocol_of(const Route& route) {
    return wire::protocol_of(api_named(route.api).wire);
}

/// People give the address with none, some or all of the path, so what both have is written once.
std::string join_overlapping(const std::string& base, const std::string& path) {
    const std::size_t own_path = base.size() - std::min(base.find('/', base.find("//") + 2), base.size());
    for (std::size_t shared = std::min(own_path, path.size()); shared > 0; --shared) {
        const bool whole_segments = shared == path.size() || path[shared] == '/' || path[shared] == '?';
        if (whole_segments && base.ends_with(path.substr(0, shared))) return base + path.substr(shared);
    }
    return base + path;
}

std::string endpoint_url(const Route& route) {
    if (route.is_plain_http()) return route.url;
    const std::size_t mark = std::min(route.url.find('?'), route.url.size());
    std::string base = route.url.substr(0, mark);
    std::string query = route.url.substr(std::min(mark + 1, route.url.size()));
    while (base.ends_with('/')) base.pop_back();
    std::string path = protocol_of(route).path(route);
    if (route.api == "gemini" && base.find("/v1") == std::string::npos) path = "/v1beta" + path;
    if (cloud_of(route.api) == Cloud::Azure) {
        const bool versioned = !route.api_version.empty();
        const std::string classic =
            route.api == "azure" ? "/openai/deployments/" + percent_encode(route.model) : "/openai";
        if (base.find("/openai/") == std::string::npos) path = (versioned ? classic : "/openai/v1") + path;
        if (versioned)
            query += (query.empty() ? "api-version=" : "&api-version=") + percent_encode(route.api_version);
    }
    const std::string url = join_overlapping(base, path);
    return query.empty() ? url : url + (url.find('?') == std::string::npos ? "?" : "&") + query;
}

void read_stream(const Route& route, const HttpResponse& response,
                 const std::function<void(const Json&)>& take) {
    const Wire kind = api_named(route.api).wire;
    const auto on_event = [&](const StreamEvent& event) {
        if (event.data == "[DONE]") return take("[DONE]");
        const std::optional<Json> data = try_parse_json(event.data);
        if (event.is_error)
            throw wire::BadReply(
                "the stream ended in an error: " + wire::error_message(data.value_or(Json()), event.data),
                std::string(event.data));
        if (!data)
            throw wire::BadReply("an event of the stream is cut or not JSON: " + in_quotes(event.data));
        wire::require_no_error(*data);
        kind == Wire::Converse ? take(Json::object({{event.name, *data}})) : take(*data);
    };
    if (kind == Wire::Converse) return read_aws_frames(response.body, on_event);
    kind == Wire::OllamaChat ? read_json_lines(response.body, on_event)
                             : read_server_events(response.body, on_event);
}

Reply read_body(const Route& route, const HttpResponse& response) try {
    const wire::Protocol& protocol = protocol_of(route);
    std::optional<Json> body = try_parse_json(response.body);
    // A server may ignore the wish for a stream, or stream unasked.
    const std::string type = header(response.headers, "content-type");
    if (!body && (route.stream || type.starts_with("text/event-stream") || type.ends_with("ndjson")))
        body = protocol.join([&](const auto& take) { read_stream(route, response, take); });
    if (!body || !body->is_object())
        throw wire::BadReply("the reply is not a JSON object: " + in_quotes(response.body));
    wire::require_no_error(*body);
    Reply reply = protocol.read(*body);
    if (reply.text.empty() && reply.tool_calls.empty() && reply.finish_reason.empty())
        throw wire::BadReply("the reply has neither content nor a finish reason");
    if (is_broken_off(lower_case(reply.finish_reason)))
        throw wire::BadReply("the provider broke off the reply: " + reply.finish_reason);
    return reply;
} catch (const wire::BadReply& bad) {
    if (std::optional<Reply> outcome = outcome_in_error(bad.error)) return std::move(*outcome);
    throw;
}

/// What a service or a gateway says of its backend in headers wins over what the body says.
void add_header_facts(const Headers& headers, Reply& reply) {
    for (const auto& [name, attribute] : {std::pair{"x-groq-region", "region"},
                                          {"x-ms-region", "region"},
                                          {"x-ms-served-model", "model"},
                                          {"x-litellm-model-id", "upstream"},
                                          {"x-ms-spillover-from-deployment", "upstream"}}) {
        if (headers.contains(name)) reply.served[attribute] = header(headers, name);
    }
    std::erase_if(reply.served, [](const auto& attribute) { return attribute.second.empty(); });
    if (reply.id.empty()) reply.id = header(headers, "x-amzn-requestid");
}

std::optional<Failure> excess_of(const Route& route, std::string_view body) {
    std::optional<Failure> failure;
    std::size_t left = most_reply_values;
    const auto check = [&](const StreamEvent& part) {
        const JsonExcess excess = find_json_excess(part.data, most_json_depth, left);
        left -= std::min(left, excess.values);
        if (excess.kind == JsonExcess::Kind::Depth)
            failure = {fmt::format("the reply is nested over {} deep", most_json_depth),
                       Remedy::GiveUpRequest};
        if (excess.kind == JsonExcess::Kind::Values)
            failure = {fmt::format("the reply has over {} JSON values", most_reply_values),
                       Remedy::GiveUpRequest};
    };
    // Frames and comments hold stray quotes and brackets, so a stream is judged by its events.
    const std::string_view start = trim(body).substr(0, 1);
    if (start.empty() || start == "{" || start == "[") {
        check({{}, body});
    } else if (route.api != "bedrock") {
        read_server_events(body, check);
    } else if (body[0] == '\0') {
        read_aws_frames(body, check);
    }
    return failure;
}

}  // namespace

const wire::Protocol& wire::protocol_of(Wire wire) {
    static const std::map<Wire, const Protocol*> protocols{{Wire::Chat, &chat},
                                                           {Wire::Responses, &responses},
                                                           {Wire::Completions, &completions},
                                                           {Wire::Messages, &messages},
                                                           {Wire::GenerateContent, &generate_content},
                                                           {Wire::Converse, &converse},
                                                           {Wire::OllamaChat, &ollama_chat}};
    return *protocols.at(wire);
}

HttpRequest address_request(const Route& route) {
    std::map<std::string, std::string> headers{{"content-type", "application/json"}};
    if (route.api == "anthropic")
        headers["anthropic-version"] = route.api_version.empty() ? "2023-06-01" : route.api_version;
    for (const auto& [name, value] : api_named(route.api).headers) headers[name] = value;
    for (const auto& [name, value] : route.headers) headers[lower_case(name)] = value;
    HttpRequest request{endpoint_url(route)};
    for (const auto& [name, value] : headers) request.headers.push_back(fmt::format("{}: {}", name, value));
    return request;
}

HttpRequest make_request(const Route& route, const std::vector<Message>& messages, const Sampling& sampling) {
    wire::Question question{route, messages, OrderedJson::object()};
    for (const auto& [name, text] : sampling.values) question.parameters[name] = OrderedJson::parse(text);
    for (const std::string& name : unsendable_parameters(route, sampling)) question.parameters.erase(name);
    OrderedJson body = protocol_of(route).write(question);
    if (!route.body.empty()) body.merge_patch(OrderedJson::parse(route.body));
    HttpRequest request = address_request(route);
    request.body = dump(body);
    return request;
}

std::variant<Reply, Failure> parse_response(const Route& route, const HttpResponse& response,
                                            const Sampling& sent) try {
    if (auto failure = excess_of(route, response.body)) return std::move(*failure);
    if (route.is_plain_http() && response.status == 202)
        return Failure{"the service accepted the request (HTTP 202), and gave no result",
                       Remedy::GiveUpRequest};
    if (route.is_plain_http())
        return response.status / 100 == 2 ? wire::read_plain_json(route, response.body)
                                          : http_failure(route, response, sent);
    const bool is_refused = response.status == 400 || response.status == 403;
    const std::optional<Reply> outcome = is_refused ? outcome_in_error(response.body) : std::nullopt;
    if (response.status != 200 && !outcome) return http_failure(route, response, sent);
    Reply reply = outcome ? *outcome : read_body(route, response);
    reply.finish_reason = common_finish_reason(reply.finish_reason);
    reply.reasoning += take_thinking(reply.text);
    add_header_facts(response.headers, reply);
    return reply;
} catch (const wire::BadReply& bad) {
    return failure_after_200(bad.what(), bad.error);
} catch (const BrokenStream& error) {
    return Failure{error.what()};
} catch (const Json::exception& error) {
    return Failure{"the reply is not shaped as its protocol says: " + printable(error.what())};
}

}  // namespace isoprobe
