#include "engine/probe/app/recording_proxy.h"

#include "engine/base/digest.h"
#include "engine/base/json.h"
#include "engine/base/json_limits.h"
#include "engine/base/text.h"
#include "engine/providers/protocol.h"
#include "engine/store/request_delta.h"

namespace isoprobe {
namespace {

/// The SDKs of OpenAI and Anthropic both read this form.
std::string proxy_error(int /*status*/, const std::string& message) {
    return dump(Json{{"type", "error"},
                     {"error", {{"type", "invalid_request_error"}, {"message", "isoprobe: " + message}}}});
}

/// Empty for a path that is no call to a model. Programs differ in whether they add "/v1" to the address.
std::string api_at(std::string_view path) {
    while (path.starts_with("/v1/")) path.remove_prefix(3);
    if (path == "/chat/completions") return "openai";
    if (path == "/responses") return "openai-responses";
    return path == "/messages" ? "anthropic" : "";
}

bool is_json_request(const std::string& body) {
    return trim(body).starts_with('{') &&
           find_json_excess(body, most_json_depth, most_reply_values).kind == JsonExcess::Kind::None &&
           Json::accept(body);
}

}  // namespace

bool ProxiedCall::answer(HttpResponse response) {
    const std::lock_guard lock(mutex_);
    if (!has_hung_up_ || has_hung_up_()) return false;
    answer_ = std::move(response);
    answered_.notify_one();
    return true;
}

std::optional<HttpResponse> ProxiedCall::await_answer(const std::function<bool()>& is_wanted) {
    std::unique_lock lock(mutex_);
    while (!answer_ && !has_hung_up_() && is_wanted())
        answered_.wait_for(lock, std::chrono::milliseconds(50));
    has_hung_up_ = nullptr;
    return std::move(answer_);
}

RecordingProxy::RecordingProxy(std::function<void()> on_call)
    : on_call_(std::move(on_call)),
      server_({.purpose = "serve the app",
               .max_connections = 8192,
               .max_body_bytes = most_request_bytes,
               .error_body = proxy_error},
              std::bind_front(&RecordingProxy::serve, this)) {}

std::string RecordingProxy::open_episode() {
    const std::lock_guard lock(mutex_);
    return *open_episodes_.insert(random_hex(16)).first;
}

void RecordingProxy::close_episode(const std::string& token) {
    const std::lock_guard lock(mutex_);
    open_episodes_.erase(token);
}

bool RecordingProxy::is_open(const std::string& token) {
    const std::lock_guard lock(mutex_);
    return open_episodes_.contains(token);
}

std::string RecordingProxy::address_of(const std::string& token) const {
    return "http://127.0.0.1:" + std::to_string(server_.port()) + "/" + token;
}

std::vector<std::shared_ptr<ProxiedCall>> RecordingProxy::take_calls() {
    const std::lock_guard lock(mutex_);
    return std::exchange(calls_, {});
}

ServedResponse RecordingProxy::serve(const ServedRequest& request) {
    const std::size_t slash = std::min(request.path.find('/', 1), request.path.size());
    const std::string token = slash == 0 ? "" : request.path.substr(1, slash - 1),
                      path = request.path.substr(slash);
    if (!is_open(token)) return {403, proxy_error(403, "this proxy serves only the episodes that it runs")};
    const auto call = std::make_shared<ProxiedCall>(
        token,
        RawRequest{api_at(path), request.body, printable(header(request.headers, "anthropic-beta"), 1000)},
        request.client_has_left);
    const bool is_known = request.method == "POST" && !call->request.api.empty();
    if (!is_known) {
        // The rest of a path may name a user's file, and a redacted copy keeps this text.
        const std::string endpoint = path.substr(path.starts_with("/v1/") ? 3 : 0);
        call->refusal =
            printable(request.method + " " + endpoint.substr(0, endpoint.find_first_of("/?", 1)), 60) +
            " is not served";
    } else if (!is_json_request(request.body)) {
        call->refusal = "a request is not a JSON object in UTF-8";
    }
    {
        const std::lock_guard lock(mutex_);
        calls_.push_back(call);
    }
    on_call_();
    if (!call->refusal.empty()) return {is_known ? 400 : 404, proxy_error(0, call->refusal)};
    std::optional<HttpResponse> answer = call->await_answer([&] { return is_open(token); });
    if (!answer) return {410, proxy_error(410, "the episode has ended")};
    const std::string type = header(answer->headers, "content-type");
    return {answer->status,
            std::move(answer->body),
            {{"Content-Type", type.empty() ? "application/json" : type}}};
}

}  // namespace isoprobe
