#pragma once

#include <condition_variable>
#include <mutex>
#include <set>

#include "engine/base/http_server.h"
#include "engine/providers/reply.h"
#include "engine/providers/route.h"

namespace isoprobe {

/// A call from an app, whose connection waits for the answer on a thread of its own.
class ProxiedCall {
public:
    ProxiedCall(std::string episode_token, RawRequest asked, std::function<bool()> has_hung_up)
        : episode(std::move(episode_token)),
          request(std::move(asked)),
          has_hung_up_(std::move(has_hung_up)) {}

    /// False if the app has stopped waiting.
    bool answer(HttpResponse response);
    /// Nothing if the app hangs up first, or `is_wanted` turns false.
    std::optional<HttpResponse> await_answer(const std::function<bool()>& is_wanted);

    std::string episode;
    RawRequest request;
    std::string refusal;  ///< why the proxy itself refused it; then it needs no answer

private:
    std::mutex mutex_;
    std::condition_variable answered_;
    std::function<bool()> has_hung_up_;  // empty once its connection no longer waits
    std::optional<HttpResponse> answer_;
};

/// Takes the calls of apps on loopback. Each episode has a secret path, so no other program can spend a key.
class RecordingProxy {
public:
    /// `on_call` is run on a thread of the server.
    explicit RecordingProxy(std::function<void()> on_call);

    /// Gives the episode's token.
    std::string open_episode();
    void close_episode(const std::string& token);
    /// Without "/v1".
    std::string address_of(const std::string& token) const;

    /// Those that came since the last time.
    std::vector<std::shared_ptr<ProxiedCall>> take_calls();

private:
    ServedResponse serve(const ServedRequest& request);
    bool is_open(const std::string& token);

    std::function<void()> on_call_;
    std::mutex mutex_;
    std::set<std::string> open_episodes_;
    std::vector<std::shared_ptr<ProxiedCall>> calls_;
    HttpServer server_;  // last, so that its threads end first
};

}  // namespace isoprobe
