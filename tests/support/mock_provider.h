#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "engine/providers/reply.h"

namespace httplib {
class Server;
}

namespace isoprobe::testing {

struct MockRequest {
    std::string prompt;  ///< the last message
    std::string authorization;
    int repeat = 0;  ///< how often this prompt came before
};

HttpResponse chat_reply(const std::string& text, const std::string& model = "m-2026");

/// A reply that ends for this reason, such as "length", and that may have an id.
HttpResponse ended_reply(const std::string& text, const std::string& finish_reason,
                         const std::string& id = "");

/// An OpenAI-compatible endpoint on a free loopback port.
class MockProvider {
public:
    using Handler = std::function<HttpResponse(const MockRequest&)>;
    /// With a certificate and its key, it speaks HTTPS.
    explicit MockProvider(Handler handler, const std::string& certificate = "", const std::string& key = "");
    ~MockProvider();

    std::string url() const { return scheme_ + "://127.0.0.1:" + std::to_string(port_) + "/v1"; }
    /// A suite's entry for it; `more` is added inside the braces.
    std::string route(const std::string& name, const std::string& more = "") const;
    int requests() const { return requests_; }
    int most_at_once() const { return most_at_once_; }

private:
    std::unique_ptr<httplib::Server> server_;
    std::string scheme_;
    std::mutex mutex_;
    std::map<std::string, int> repeats_;
    int at_once_ = 0;
    std::atomic<int> requests_ = 0, most_at_once_ = 0;
    int port_ = 0;
    std::thread thread_;
};

/// Answers with the prompt.
HttpResponse echo(const MockRequest& request);

/// Answers "wrong" to everything.
HttpResponse wrong(const MockRequest& request);

class Scratch;
/// Writes a suite of `cases` cases whose prompt is also their right answer ("c1", "c2", ...), and returns its
/// path.
std::string write_echo_suite(const Scratch& scratch, const std::string& routes, int cases,
                             const std::string& eval_keys, const std::string& suite_keys = "");

}  // namespace isoprobe::testing
