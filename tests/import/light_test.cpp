#include "engine/base/json.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class LightTest : public QObject {
    Q_OBJECT

    static HttpResponse with_logprobs(const std::string& text, double second) {
        HttpResponse response = chat_reply(text);
        Json body = Json::parse(response.body);
        const Json top =
            Json::array({{{"token", "a"}, {"logprob", -0.5}}, {{"token", "b"}, {"logprob", second}}});
        body["choices"][0]["logprobs"]["content"] =
            Json::array({{{"token", "a"}, {"logprob", -0.5}, {"top_logprobs", top}}});
        response.body = body.dump();
        return response;
    }

private slots:
    void a_silent_change_raises_one_alarm_and_a_full_test() {
        Program cli;
        std::atomic<double> second = -1;
        const MockProvider provider(
            [&](const MockRequest& request) { return with_logprobs(request.prompt, second); });
        write_echo_suite(cli, provider.route("us", "price: {input: 1, output: 2}"), 30, "rollouts: 5");
        CHECK_CONTAINS(cli.run({"watch", "--light", "--dry-run"}).out, "70080");
        QCOMPARE(provider.requests(), 0);
        // Nothing listens at the webhook, so what it should get stays queued.
        const QStringList round{"watch", "--light", "--once", "--webhook",
                                QString::fromStdString(provider.url() + "/none")};
        for (int calm = 0; calm < 2; ++calm) QCOMPARE(cli.run(round).code, 0);
        QCOMPARE(provider.requests(), 48 + 8);
        second = -1.4;
        for (int unsure = 0; unsure < 2; ++unsure) QCOMPARE(cli.run(round).code, 0);
        const Result alarm = cli.run(round);
        QCOMPARE(alarm.code, 1);
        CHECK_CONTAINS(alarm.out, "ALARM us changed");
        CHECK_CONTAINS(alarm.err, "the webhook failed");
        QCOMPARE(provider.requests(), 48 + 4 * 8 + 150);
        const Result later = cli.run(round);
        QCOMPARE(later.code, 0);
        CHECK_CONTAINS(later.err, "the webhook failed");
        QCOMPARE(cli.json({"changes"})["changes"].size(), 1U);
    }

    void a_route_that_gives_no_reply_is_no_pass() {
        Program cli;
        const MockProvider provider([](const MockRequest&) { return HttpResponse{404, {}, "gone"}; });
        write_echo_suite(cli, provider.route("us"), 30, "rollouts: 5");
        QCOMPARE(cli.run({"watch", "--light", "--once"}).code, 3);
    }
};

ISOPROBE_TEST(LightTest)
#include "light_test.moc"
