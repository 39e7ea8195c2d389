#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/json.h"
#include "engine/store/run_tables.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class RunReplayTest : public QObject {
    Q_OBJECT
    Program cli_;

    /// Forges one stored text, and its hash, of the route `gpu`, in a copy of the run.
    Json replay_edited(const std::string& column, const std::function<std::string(std::string)>& edit) {
        const std::string copy = cli_.path("edited.isoprobe");
        std::filesystem::copy_file(cli_.path("r.isoprobe"), copy,
                                   std::filesystem::copy_options::overwrite_existing);
        {
            const sqlite::Database database = open_run_file(copy);
            const std::int64_t id = database.integer("SELECT " + column +
                                                     " FROM observations WHERE route = 0 AND case_index = 1 "
                                                     "AND rollout = 2 AND purpose = 'measure'");
            sqlite::Statement text = database.prepare("SELECT content FROM bodies WHERE id = ?");
            text.with(id).next();
            const std::string edited = edit(std::string(text.text(0)));
            database.prepare("UPDATE bodies SET content = ?, sha256 = ? WHERE id = ?")
                .run(edited, sqlite::Blob{Digest().add(edited).finish()}, id);
        }
        return cli_.json({"replay", "edited.isoprobe", "--routes", "gpu"});
    }

private slots:
    void initTestCase() {
        write_tiny_model(cli_.path("tiny"));
        const MockProvider hosted(echo);
        write_echo_suite(cli_,
                         "{name: gpu, sampling: {logprobs: 2}, local: {model: tiny, device: cpu, kernels: "
                         "replay, arithmetic: hopper}},"
                         "{name: sampled, stream: true, sampling: {temperature: 1}, local: {model: tiny, "
                         "device: cpu, weights: int8}},"
                         "{name: standard, local: {model: tiny, device: cpu, kernels: standard}}," +
                             hosted.route("hosted"),
                         3, "rollouts: 3");
        QCOMPARE(cli_.run({"eval", "--out", "r.isoprobe"}).code, 0);
    }

    void recomputes_each_local_route_in_its_own_arithmetic() {
        const Json replay = cli_.json({"replay", "r.isoprobe"});
        const Json& routes = replay["routes"];
        QCOMPARE(routes.size(), 3U);
        CHECK_TEXT(dump(Json{routes[0]["arithmetic"][0], routes[0]["equal_in_logprobs"], routes[1]["equal"],
                             routes[2]["unverifiable"]}),
                   "[\"hopper\",9,9,9]");
        CHECK_TEXT(replay["verdict"], "inconclusive");
        const Result chosen = cli_.run({"replay", "r.isoprobe", "--routes", "gpu,sampled"});
        QCOMPARE(chosen.code, 0);
        CHECK_CONTAINS(chosen.out, "only their tokens were compared");
        QCOMPARE(cli_.run({"replay", "r.isoprobe", "--routes", "hosted"}).code, 3);
    }

    void names_the_first_token_that_differs() {
        const Json route = replay_edited("response", [](const std::string& text) {
            Json response = Json::parse(text);
            Json& token = response["choices"][0]["token_ids"][3];
            token = token == 20 ? 21 : 20;
            return dump(response);
        })["routes"][0];
        const Json& finding = route["findings"].at(0);
        CHECK_TEXT(dump(Json{route["equal"], route["differs"], finding["case"], finding["rollout"],
                             finding["token"]}),
                   "[8,1,\"2\",2,3]");
    }

    void an_edited_output_is_not_vouched_for_by_its_response() {
        CHECK_TEXT(replay_edited("output", [](const std::string& text) { return text + "!"; })["verdict"],
                   "fail");
    }

    void finds_the_weights_where_it_is_told() {
        std::filesystem::rename(cli_.path("tiny"), cli_.path("moved"));
        CHECK_CONTAINS(cli_.run({"replay", "r.isoprobe", "--routes", "gpu"}).err, "pass --model");
        QCOMPARE(cli_.run({"replay", "r.isoprobe", "--routes", "gpu", "--model", "moved"}).code, 0);
    }
};

ISOPROBE_TEST(RunReplayTest)
#include "replay_test.moc"
