#include "tests/support/mock_provider.h"

#include <fmt/format.h>
#include <httplib.h>

#include "engine/base/json.h"
#include "tests/support/test.h"

namespace isoprobe::testing {

HttpResponse chat_reply(const std::string& text, const std::string& model) {
    const Json choice = {{"message", {{"role", "assistant"}, {"content", text}}}, {"finish_reason", "stop"}};
    return {200, {}, dump(Json{{"model", model}, {"choices", Json::array({choice})}})};
}

HttpResponse ended_reply(const std::string& text, const std::string& finish_reason, const std::string& id) {
    Json body = Json::parse(chat_reply(text).body);
    body["choices"][0]["finish_reason"] = finish_reason;
    if (!id.empty()) body["id"] = id;
    return {200, {}, dump(body)};
}

HttpResponse wrong(const MockRequest& /*request*/) {
    return chat_reply("wrong");
}

HttpResponse echo(const MockRequest& request) {
    return chat_reply(request.prompt);
}

MockProvider::MockProvider(Handler handler, const std::string& certificate, const std::string& key)
    : server_(certificate.empty() ? std::make_unique<httplib::Server>()
                                  : std::make_unique<httplib::SSLServer>(certificate.c_str(), key.c_str())),
      scheme_(certificate.empty() ? "http" : "https") {
    server_->new_task_queue = [] { return new httplib::ThreadPool(16); };
    server_->set_tcp_nodelay(true);
    server_->set_keep_alive_timeout(1);
    server_->Post("/v1/chat/completions", [this, handler = std::move(handler)](
                                              const httplib::Request& request, httplib::Response& response) {
        MockRequest seen{Json::parse(request.body)["messages"].back()["content"],
                         request.get_header_value("Authorization")};
        {
            const std::lock_guard lock(mutex_);
            seen.repeat = repeats_[seen.prompt]++;
            most_at_once_ = std::max(most_at_once_.load(), ++at_once_);
            ++requests_;
        }
        const HttpResponse reply = handler(seen);
        response.status = reply.status;
        for (const auto& [name, value] : reply.headers) response.set_header(name, value);
        response.set_content(reply.body, "application/octet-stream");
        const std::lock_guard lock(mutex_);
        --at_once_;
    });
    port_ = server_->bind_to_any_port("127.0.0.1");
    thread_ = std::thread([this] { server_->listen_after_bind(); });
    while (!server_->is_running()) std::this_thread::yield();
}

MockProvider::~MockProvider() {
    server_->stop();
    thread_.join();
}

std::string MockProvider::route(const std::string& name, const std::string& more) const {
    return fmt::format("{{name: {}, url: '{}', model: m, {}}}", name, url(), more);
}

std::string write_echo_suite(const Scratch& scratch, const std::string& routes, int cases,
                             const std::string& eval_keys, const std::string& suite_keys) {
    std::string rows = "text\n";
    for (int number = 1; number <= cases; ++number) rows += fmt::format("c{}\n", number);
    scratch.write("cases.csv", rows);
    return scratch.write(
        "isoprobe.yml",
        fmt::format("function: f\nprompt: '{{{{text}}}}'\nsampling: {{temperature: 0, max_tokens: 8}}\n"
                    "routes: [{}]\nevals: [{{dataset: cases.csv, expected: text, {}}}]\n{}\n",
                    routes, eval_keys, suite_keys));
}

}  // namespace isoprobe::testing
