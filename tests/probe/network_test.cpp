#include <curl/curl.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <QProcess>

#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/report/formats/ci_reports.h"
#include "tests/probe/probed.h"

using namespace isoprobe;
using namespace isoprobe::testing;
using namespace std::chrono_literals;

namespace {

/// A model that varies: a case's nth answer is fixed, and is wrong for some n.
std::string nth_answer(const std::string& prompt, int n) {
    return Random(std::hash<std::string>()(prompt) + n).uniform() < 0.15 ? "wrong" : prompt;
}

std::string as_stream(const std::string& text) {
    return fmt::format(
        "data: {{\"model\":\"m-2026\",\"choices\":[{{\"delta\":{{\"content\":\"{}\"}}}}]}}\n\n"
        "data: {{\"choices\":[{{\"delta\":{{\"content\":\"{}\"}},\"finish_reason\":\"stop\"}}]}}\n\ndata: "
        "[DONE]\n\n",
        text.substr(0, 1), text.substr(1));
}

RawReply spoil(const HttpResponse& whole, int kind) {
    const RawReply good = http_reply(whole);
    const std::string half_body = whole.body.substr(0, whole.body.size() / 2);
    switch (kind) {
        case 0: return http_reply({429, {{"retry-after-ms", "2"}}, "{}"});
        case 1: return http_reply({503, {}, "<html>busy"});
        case 2: return {good.bytes.substr(0, 20), RawReply::Then::Reset};
        case 3: return {good.bytes, RawReply::Then::Close, 1h};
        case 4: return {good.bytes.substr(0, good.bytes.size() - 9), RawReply::Then::Close};
        case 5: return {"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + half_body, RawReply::Then::Close};
        case 6: return http_reply({200, {}, half_body + "\xff}"});
        default: return http_reply({200, {}, "{\"error\":{\"message\":\"upstream\"}}"});
    }
}

}  // namespace

class NetworkTest : public QObject {
    Q_OBJECT
    Scratch scratch_;

    /// One case at a time to each of many routes, so that a case's nth whole answer is its nth rollout.
    Analysis probe_with_faults(double fault_rate) {
        Random random(5);
        std::map<std::string, int> answered;
        const RawServer server([&](const ReceivedRequest& request) {
            const std::string route = header(request.headers, "x-route");
            const std::string text =
                nth_answer(request.prompt(), answered[route + request.prompt()] + 100 * std::stoi(route));
            const HttpResponse whole = request.body.find("\"stream\":true") == std::string::npos
                                           ? chat_reply(text)
                                           : HttpResponse{200, {}, as_stream(text)};
            if (random.uniform() < fault_rate) return spoil(whole, static_cast<int>(random.next() % 8));
            ++answered[route + request.prompt()];
            return http_reply(whole);
        });
        std::string routes;
        for (int route = 0; route < 12; ++route)
            routes +=
                server.route(fmt::format("r{}", route),
                             fmt::format("concurrency: 1, timeout: 2, stream: {}, headers: {{x-route: {}}}",
                                         route % 2 == 0, route)) +
                ",";
        return probe_echo(scratch_, routes, 10, "rollouts: 6, pass_rate: 0.85");
    }

private slots:
    void a_fifth_of_faults_changes_no_statistic() {
        const Analysis clean = probe_with_faults(0);
        const Analysis faulty = probe_with_faults(0.2);
        int retries = 0;
        for (std::size_t route = 0; route < 12; ++route) {
            const RouteResult& expected = clean.evals[0].routes[route];
            const RouteResult& actual = faulty.evals[0].routes[route];
            QVERIFY(expected.passes < 60 && actual.ok == 60);
            QCOMPARE(actual.pass_rate.per_rollout, expected.pass_rate.per_rollout);
            QCOMPARE(actual.pass_hat, expected.pass_hat);
            QCOMPARE(actual.pairwise_agreement.values, expected.pairwise_agreement.values);
            QCOMPARE(actual.verdict, expected.verdict);
            retries += actual.retries;
        }
        CHECK_NEAR(retries / (720.0 + retries), 0.2, 0.04);
        CHECK_TEXT(csv_report(faulty), csv_report(clean));
    }

    void a_reply_that_lacks_the_routes_usual_finish_reason_is_asked_again() {
        const MockProvider provider([](const MockRequest& request) {
            return request.repeat == 1
                       ? HttpResponse{200,
                                      {},
                                      R"({"choices":[{"message":{"content":"c"},"finish_reason":null}]})"}
                       : echo(request);
        });
        QCOMPARE(probe_echo(scratch_, provider.route("a", "concurrency: 1"), 1, "rollouts: 3")
                     .evals[0]
                     .routes[0]
                     .stability,
                 Stability::Stable);
    }

    void a_change_of_weights_is_named_where_there_is_no_fingerprint() {
        const MockProvider provider([](const MockRequest& request) {
            HttpResponse reply = chat_reply(request.repeat % 2 == 0 ? "old" : "new");
            reply.body.insert(1,
                              fmt::format(R"("metadata":{{"weight_version":"v{}"}},)", request.repeat % 2));
            return reply;
        });
        CHECK_CONTAINS(
            probe_echo(scratch_, provider.route("a"), 20, "rollouts: 10").evals[0].causes.at(0).evidence,
            "weights v");
    }

    void an_endless_reply_on_every_connection_is_refused() {
        const RawServer flood([](const ReceivedRequest&) {
            return RawReply{"HTTP/1.1 200 OK\r\n\r\n" + std::string(1U << 16U, ' '),
                            RawReply::Then::RepeatForever};
        });
        const RouteResult route =
            probe_echo(scratch_, flood.route("a", "concurrency: 6"), 6, "rollouts: 1").evals[0].routes[0];
        QCOMPARE(route.error_messages, (std::map<std::string, int>{{"the reply is larger than 32 MiB", 6}}));
        std::string head = "HTTP/1.1 200 OK\r\n";
        for (int line = 0; line < 300; ++line) head += fmt::format("h{}: x\r\n", line);
        const RawServer chatty([&](const ReceivedRequest&) { return RawReply{head}; });
        CHECK_CONTAINS(probe_echo(scratch_, chatty.route("a"), 1, "rollouts: 1")
                           .evals[0]
                           .routes[0]
                           .error_messages.begin()
                           ->first,
                       "over 256 headers");
    }

    void large_replies_at_once_all_arrive() {
        const RawServer large([](const ReceivedRequest& request) {
            return http_reply({200, {}, std::string(3U << 20U, ' ') + chat_reply(request.prompt()).body});
        });
        QCOMPARE(probe_echo(scratch_, large.route("a", "concurrency: 12"), 12, "rollouts: 1")
                     .evals[0]
                     .routes[0]
                     .passes,
                 12);
    }

    void goes_through_a_proxy() {
        const MockProvider direct(echo);
        const RawServer proxy([&](const ReceivedRequest& request) {
            return http_reply(
                chat_reply(request.line.starts_with("POST " + direct.url()) ? request.prompt() : ""));
        });
        QCOMPARE(probe_echo(scratch_, direct.route("a", "proxy: '" + proxy.origin() + "'"), 2, "rollouts: 1")
                     .evals[0]
                     .routes[0]
                     .passes,
                 2);
        QCOMPARE(direct.requests(), 0);
    }

    void verifies_tls_against_a_private_authority() {
        QProcess openssl;
        openssl.setWorkingDirectory(QString::fromStdString(scratch_.path()));
        openssl.start("openssl", QString("req -x509 -newkey ed25519 -nodes -keyout key.pem -out ca.pem -subj "
                                         "/CN=test -addext subjectAltName=IP:127.0.0.1")
                                     .split(' '));
        QVERIFY(openssl.waitForFinished() && openssl.exitCode() == 0);
        const MockProvider secure(echo, scratch_.path("ca.pem"), scratch_.path("key.pem"));
        const auto outcome = [&](const std::string& route) {
            return probe_echo(scratch_, route, 2, "rollouts: 1").evals[0].routes[0];
        };
        CHECK_CONTAINS(outcome(secure.route("a")).stopped, "name that in ca_file");
        CHECK_CONTAINS(
            outcome(replace_all(secure.route("a", "ca_file: ca.pem"), "127.0.0.1", "localhost")).stopped,
            "localhost");
        QCOMPARE(secure.requests(), 0);
        QCOMPARE(outcome(secure.route("a", "ca_file: ca.pem")).passes, 2);
    }

    void reports_a_parameter_that_could_not_be_sent_and_scores_a_tool_call() {
        const RawServer claude([](const ReceivedRequest& request) {
            return http_reply({200,
                               {},
                               "{\"stop_reason\":\"tool_use\",\"content\":[{\"type\":\"tool_use\",\"input\":{"
                               "},\"name\":\"" +
                                   request.prompt() + "\"}]}"});
        });
        const RouteResult route =
            probe_echo(scratch_,
                       claude.route("a", "api: anthropic, sampling: {seed: 1}, tools: [{name: c1}]"), 2,
                       "rollouts: 2, extract: /0/name")
                .evals[0]
                .routes[0];
        QCOMPARE(route.notes,
                 std::vector<std::string>{"was not sent seed, which anthropic has no field for"});
        QCOMPARE(route.passes, 4);
        QCOMPARE(route.unmatched, 0);
    }

    void a_judge_is_sent_a_temperature_only_if_its_model_takes_one() {
        const Scratch scratch;
        const MockProvider route(echo);
        const RawServer judge([](const ReceivedRequest& request) {
            const bool has_temperature = request.body.find("temperature") != std::string::npos;
            return http_reply(chat_reply(has_temperature ? "PASS" : "FAIL"));
        });
        for (const auto& [model, passes] : {std::pair{"m", 1}, {"claude-opus-5", 0}}) {
            const std::string keys = fmt::format(
                "rollouts: 1, scorer: {{type: judge, rubric: r, repeats: 1, route: {{model: {}, url: "
                "'{}'}}}}",
                model, judge.origin());
            const RouteResult result = probe_echo(scratch, route.route("a"), 1, keys).evals[0].routes[0];
            QCOMPARE(result.unscored, 0);
            QCOMPARE(result.passes, passes);
        }
    }

    void a_silent_connection_is_kept_alive() {
        const RawServer server([](const ReceivedRequest&) { return http_reply({200, {}, ""}); });
        const CurlHandle curl(server.origin(), {});
        curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDS, "{}");
        QCOMPARE(curl_easy_perform(curl.get()), CURLE_OK);
        curl_socket_t connection = CURL_SOCKET_BAD;
        curl_easy_getinfo(curl.get(), CURLINFO_ACTIVESOCKET, &connection);
        int is_on = 0;
        socklen_t size = sizeof is_on;
        QCOMPARE(getsockopt(connection, SOL_SOCKET, SO_KEEPALIVE, &is_on, &size), 0);
        QCOMPARE(is_on, 1);
    }
};

ISOPROBE_TEST(NetworkTest)
#include "network_test.moc"
