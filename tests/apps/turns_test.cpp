#include "engine/analysis/episodes/episode_forms.h"
#include "engine/analysis/episodes/episode_tree.h"
#include "engine/base/json.h"
#include "engine/base/random.h"
#include "engine/providers/forwarding.h"
#include "engine/providers/raw_request.h"
#include "engine/store/episode_order.h"
#include "engine/store/request_delta.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

std::string random_text(Random& random, std::size_t pieces) {
    constexpr std::array alphabet{"a", "b", "\"", "é", "è", "🙂", "🙃", "\\", "{\"role\":\"user\"}"};
    std::string text;
    while (pieces-- > 0) text += alphabet.at(random.next() % alphabet.size());
    return text;
}

/// One case, with an episode for each list of turns.
Run run_with(const std::vector<std::vector<Turn>>& episodes) {
    Run run = blank_run(
        {.routes = {{"a"}},
         .evals = {{.rollouts = static_cast<int>(episodes.size()), .cases = {{"1"}}, .app = App()}}});
    run.texts.emplace_back("done");
    for (std::size_t rollout = 0; rollout < episodes.size(); ++rollout) {
        run.grids[0][0].cells[rollout] = {
            .attempts = 1, .status = Status::Ok, .text = 1, .episode = static_cast<int>(rollout) + 1};
        for (int call = 0; Turn & turn : run.episodes.emplace_back(Episode{0, episodes[rollout]}).turns)
            turn.call = call++;
    }
    align_episodes(run);
    return run;
}

std::string text_of_request(const char* api, const std::string& body, const ParameterNames& overridden = {}) {
    return request_text({api, body}, overridden).text;
}

}  // namespace

class TurnsTest : public QObject {
    Q_OBJECT
private slots:
    void a_delta_gives_the_request_back() {
        Random random(1);
        for (int trial = 0; trial < 2000; ++trial) {
            std::string base, request;
            std::size_t added = 0;
            for (int part = 0; part < 5; ++part) {
                const std::string shared = random_text(random, random.next() % 200),
                                  own = random_text(random, random.next() % 4);
                base += shared + random_text(random, random.next() % 4);
                request += shared + own;
                added += own.size();
            }
            const std::string delta = encode_delta(request, base, 3);
            QCOMPARE(apply_delta(delta, base), request);
            QVERIFY(delta.size() < 2 * added + 900);
        }
    }

    void parallel_calls_fork_only_where_a_reply_differs() {
        Random random(2);
        for (int trial = 0; trial < 300; ++trial) {
            std::vector<Turn> calls(2 + random.next() % 8);
            // Some ask the same, as when an app samples several answers at once.
            for (Turn& call : calls) call = {1 + random.next() % 6, 1 + random.next() % 3, 0, 0, true};
            std::vector<std::vector<Turn>> episodes(5, calls);
            const bool flips = trial % 2 == 1;
            if (flips) episodes[random.next() % 5][0].reply = 9;
            for (std::vector<Turn>& episode : episodes) random.shuffle(episode);
            const Run run = run_with(episodes);
            const EpisodeBranch root = episode_tree(run, episodes_of(run, 0, 0));
            QCOMPARE(root.branches.size(), flips ? 2U : 0U);
            QCOMPARE(root.has_model_fork(), flips);
            std::set<std::string> forms;
            for (const EpisodeRef& each : root.episodes)
                forms.insert(bytes_form_of_episode(run, *each.outcome, ""));
            QCOMPARE(forms.size(), flips ? 2U : 1U);
        }
    }

    void a_request_is_the_same_but_for_ids_and_delivery() {
        const auto body = [](const std::string& id, const std::string& result, const std::string& more) {
            const Json call{{"id", id}, {"function", {{"name", "f"}, {"arguments", "{}"}}}};
            const Json messages{
                {{"role", "assistant"}, {"content", "<think>" + id + "</think>"}, {"tool_calls", {call}}},
                {{"role", "tool"}, {"tool_call_id", id}, {"content", result}}};
            return "{" + more + "\"messages\":" + dump(messages) + "}";
        };
        const std::string usual = text_of_request("openai", body("a", "x", ""));
        QCOMPARE(
            text_of_request("openai", body("b", "x", R"("model":"m","user":"u","stream":true,"seed":null,)")),
            usual);
        QVERIFY(text_of_request("openai", body("a", "y", "")) != usual);
        QVERIFY(text_of_request("openai", body("a", "x", R"("seed":1,)")) != usual);
        QCOMPARE(text_of_request("openai", body("a", "x", R"("seed":1,)"), {"seed"}), usual);
        // A model follows the order of a schema.
        QVERIFY(text_of_request("openai", body("a", "x", R"("tools":[{"a":1,"b":2}],)")) !=
                text_of_request("openai", body("a", "x", R"("tools":[{"b":2,"a":1}],)")));
    }

    void forwarding_changes_only_the_model_and_the_suites_sampling() {
        const RawRequest request{
            "openai",
            R"({"max_completion_tokens":9,"top_p":0.5,"temperature":1,"model":"x","odd":{"z":1,"a":2},"messages":[]})"};
        const Route route{.url = "http://127.0.0.1:1/v1", .model = "m", .sampling = {{{"top_p", "null"}}}};
        const Sampling sampling = forwarded_sampling(request, {{{"temperature", "0"}, {"seed", "7"}}}, route);
        CHECK_TEXT(
            forward_request(route, request, sampling).body,
            R"({"max_completion_tokens":9,"temperature":0,"odd":{"z":1,"a":2},"seed":7,"model":"m","messages":[]})");
    }
};

ISOPROBE_TEST(TurnsTest)
#include "turns_test.moc"
