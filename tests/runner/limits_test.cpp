#include <arpa/inet.h>
#include <sys/socket.h>

#include <future>

#include "engine/base/files.h"
#include "engine/base/http_server.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "tests/runner/served.h"
#include "tests/support/test.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

/// Sends what a well-behaved HTTP library would not.
class RawClient {
public:
    explicit RawClient(const auto& server) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
        const timeval patience{60, 0};
        setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        const sockaddr_in address{AF_INET, htons(server.port()), {htonl(INADDR_LOOPBACK)}};
        if (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
            throw std::runtime_error("cannot connect: " + system_error_text());
    }

    RawClient& say(const std::string& bytes) {
        send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        return *this;
    }
    RawClient& leave() {
        shutdown(socket_.get(), SHUT_WR);
        return *this;
    }
    bool has_answer() const {
        char byte = 0;
        return recv(socket_.get(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) >= 0;
    }
    /// Until the server closes the connection.
    std::string answer() const {
        std::string all, block(4096, '\0');
        for (ssize_t count = 0; (count = recv(socket_.get(), block.data(), block.size(), 0)) != 0;) {
            if (count < 0 || all.size() > 1U << 20U) return all + "(it stayed open)";
            all.append(block, 0, count);
        }
        return all;
    }

private:
    FileDescriptor socket_;
};

const std::string post_line = "POST /v1/completions HTTP/1.1\r\nHost: test\r\n";

const std::string closing = "Connection: close\r\n";

std::string plain_error(int /*status*/, const std::string& message) {
    return message;
}

std::string posting(const std::string& body, const std::string& headers = "") {
    return post_line + headers + "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
}

std::string repeated(const std::string& text, int times) {
    return join(std::vector(times, text), "");
}

}  // namespace

class LimitsTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::string model_ = write_tiny_model(scratch_.path("tiny"));
    Served server_{model_, {"--threads=1"}};
    const std::string short_request_ = R"({"prompt": "a", "max_tokens": 1})";

private slots:
    // None of these requests is ever finished, so an answer cannot have waited for its end.
    void a_request_over_a_limit_is_refused_at_once() {
        const std::string chunk = "100000\r\n" + std::string(1U << 20U, ' ') + "\r\n";
        const std::vector<std::pair<std::string, const char*>> refusals{
            {post_line + "Content-Length: 4194305\r\n\r\n", "HTTP/1.1 413"},
            {post_line + "Transfer-Encoding: chunked\r\n\r\n" + repeated(chunk, 5), "HTTP/1.1 413"},
            {post_line + "\r\n", "HTTP/1.1 411"},
            {post_line + "Content-Length: 9\r\nContent-Encoding: gzip\r\n\r\n", "HTTP/1.1 415"}};
        for (const auto& [request, status] : refusals) {
            const std::string answer = RawClient(server_).say(request).answer();
            CHECK_TEXT(answer.substr(0, 12), status);
            QVERIFY(Json::parse(answer.substr(answer.find("\r\n\r\n")))["error"]["message"].is_string());
        }
        // The HTTP library refuses these itself, with a body that is not JSON.
        const std::vector<std::pair<std::string, const char*>> unreadable{
            {post_line + "Content-Length: 99999999999999999999999\r\n\r\n", "HTTP/1.1 413"},
            {post_line + repeated("A: b\r\n", 12'000), "HTTP/1.1 431"},
            {"GET /" + std::string(70'000, 'a'), "HTTP/1.1 414"}};
        for (const auto& [request, status] : unreadable)
            CHECK_TEXT(RawClient(server_).say(request).answer().substr(0, 12), status);
        // An unknown framing gets 400 from libmicrohttpd 1.0, and otherwise 411 from us.
        QVERIFY(RawClient(server_)
                    .say(post_line + "Transfer-Encoding: gzip\r\n\r\n")
                    .answer()
                    .starts_with("HTTP/1.1 4"));
        CHECK_CONTAINS(server_.post("/v1/completions", std::string(200, '[')).body, "nested over 128 deep");
        CHECK_CONTAINS(server_.post("/v1/completions", dump(Json{{"prompt", repeated("b ", 40'000)}})).body,
                       "exceed the context of 1024");
    }

    void one_connection_takes_several_requests_and_chunks() {
        const std::string chunked = post_line +
                                    "Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n20\r\n" +
                                    short_request_ + "\r\n0\r\n\r\n";
        const std::string answers = RawClient(server_).say(posting(short_request_) + chunked).answer();
        QCOMPARE(QString::fromStdString(answers).count("HTTP/1.1 200"), 2);
    }

    void a_client_that_drips_its_request_is_cut_off() {
        const Served impatient(model_, {"--threads=1", "--client-timeout=0.2"});
        RawClient client(impatient);
        client.say(post_line + "Content-Length: 100000\r\n\r\n");
        QTRY_VERIFY_WITH_TIMEOUT(client.say(" ").has_answer(), 60'000);
        CHECK_CONTAINS(client.answer(), "HTTP/1.1 408");
    }

    void a_connection_too_many_is_told_to_come_back() {
        const Served small(model_, {"--threads=1", "--max-connections=1", "--client-timeout=3600"});
        RawClient first(small);
        first.say(post_line);
        const std::string answer = RawClient(small).say(posting(short_request_)).answer();
        CHECK_CONTAINS(answer, "HTTP/1.1 503");
        CHECK_CONTAINS(answer, "Retry-After: 1");
        first.leave();
        QTRY_VERIFY_WITH_TIMEOUT(small.get("/health").status == 200, 60'000);
    }

    void bodies_share_one_budget_until_they_are_answered() {
        std::promise<void> arrived, released;
        const HttpServer server({.max_total_body_bytes = 10, .error_body = plain_error},
                                [&](const ServedRequest& request) {
                                    if (request.body == "held one") {
                                        arrived.set_value();
                                        released.get_future().wait();
                                    }
                                    return ServedResponse{};
                                });
        const auto status_for = [&](const std::string& body) {
            return RawClient(server).say(posting(body, closing)).answer().substr(0, 12);
        };
        auto held = std::async(std::launch::async, status_for, "held one");
        QVERIFY(arrived.get_future().wait_for(std::chrono::minutes(1)) == std::future_status::ready);
        const std::string meanwhile = status_for("eight ok");
        released.set_value();
        CHECK_TEXT(meanwhile, "HTTP/1.1 503");
        CHECK_TEXT(held.get(), "HTTP/1.1 200");
        for (int round = 0; round < 200; ++round) {  // a refusal must not overtake the return of its bytes
            CHECK_TEXT(status_for("twelve bytes"), "HTTP/1.1 503");
            CHECK_TEXT(status_for("all of ten"), "HTTP/1.1 200");
        }
    }

    void a_client_that_takes_nothing_of_a_stream_is_cut_off() {
        const auto token = std::make_shared<int>();
        std::atomic<bool> streamed = false;
        const HttpServer server({.client_timeout_seconds = 1, .error_body = plain_error},
                                [&](const ServedRequest&) {
                                    return ServedResponse{.stream = [token, &streamed](std::string& piece) {
                                        piece.assign(1U << 20U, 'a');
                                        return streamed = true;
                                    }};
                                });
        RawClient client(server);
        client.say("GET / HTTP/1.1\r\nHost: test\r\n\r\n");
        QTRY_VERIFY_WITH_TIMEOUT(streamed && token.use_count() == 1, 60'000);
    }

    void a_handler_that_throws_gives_status_500() {
        const HttpServer server({.error_body = plain_error}, [](const ServedRequest&) -> ServedResponse {
            throw std::runtime_error("broken");
        });
        CHECK_CONTAINS(RawClient(server).say(posting("a")).answer(), "HTTP/1.1 500");
    }

    // The abandoned reply has no stop token and would take hours, in the only slot there is.
    void a_client_that_leaves_frees_its_slot() {
        const std::string folder = write_tiny_model(scratch_.path("endless"));
        Json config = Json::parse(read_file(folder + "/config.json"));
        config.merge_patch({{"max_position_embeddings", 1 << 18}, {"eos_token_id", nullptr}});
        write_file(folder + "/config.json", dump(config));
        const Served single(folder, {"--device=cpu", "--threads=1", "--instructions=portable",
                                     "--max-batch=1", "--context=262144", "--cache-tokens=262144"});
        for (const bool stream : {false, true}) {
            const std::string endless =
                dump(Json{{"prompt", "a"}, {"max_tokens", 262'000}, {"stream", stream}});
            QVERIFY(!RawClient(single).say(posting(endless)).leave().answer().ends_with("(it stayed open)"));
            QCOMPARE(single.post("/v1/completions", short_request_).status, 200);
        }
    }
};

ISOPROBE_TEST(LimitsTest)
#include "limits_test.moc"
