// The files in written/ come from the tools themselves: see tools/write. In each, four cases were asked three
// times, and one reply of the twelve is wrong.
#include <QDir>
#include <QFileInfo>

#include "engine/base/files.h"
#include "tests/import/importing.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class LogFormatsTest : public QObject {
    Q_OBJECT
    Importing cli_;

    static QStringList written(const QString& name) {
        const QFileInfo place(QString::fromStdString(source_path("tests/import/written/")) + name);
        QStringList paths;
        for (const QFileInfo& file :
             place.isDir() ? QDir(place.filePath()).entryInfoList(QDir::Files) : QFileInfoList{place})
            paths << file.filePath();
        return paths;
    }

    static Json chat_body(const std::string& text) {
        return {{"created", 1'700'000'000},
                {"model", "m-1"},
                {"choices", Json::array({{{"finish_reason", "stop"},
                                          {"message", {{"role", "assistant"}, {"content", text}}}}})}};
    }

    static Json promptfoo_result(int number, const std::string& provider, int question, bool passed) {
        return {{"testIdx", number},
                {"promptIdx", 0},
                {"provider", {{"id", provider}}},
                {"vars", {{"n", question}}},
                {"response", {{"output", std::to_string(2 * question)}}},
                {"success", passed}};
    }
    void write_promptfoo(const std::string& name, const Json& results) {
        cli_.write(name, Json{{"results", {{"results", results}}}}.dump());
    }

private slots:
    void reads_what_each_tool_wrote_data() {
        QTest::addColumn<bool>("is_scored");
        QTest::addColumn<int>("cases");
        for (const char* name : {"inspect/numbers.json.gz", "inspect/numbers.eval", "lm-eval/numbers",
                                 "deepeval/results", "deepeval/latest_test_run", "offline/openpyxl.xlsx"})
            QTest::newRow(name) << true << 4;
        QTest::newRow("offline/langfuse-observations.json") << false << 4;
        // These also have a request that failed, and one that got a tool call twice.
        for (const char* name :
             {"litellm/litellm.jsonl.gz", "otel/otlp.jsonl", "otel/otlp-protojson.jsonl", "otel/console.txt"})
            QTest::newRow(name) << false << 6;
    }
    void reads_what_each_tool_wrote() {
        QFETCH(bool, is_scored);
        QFETCH(int, cases);
        const Json routes = cli_.routes_of(written(QTest::currentDataTag()));
        QCOMPARE(routes.size(), 1U);
        const Json& route = routes[0];
        QVERIFY(route["cases"] == cases && route["rollouts"] == 3 && route["stability"] == "varying");
        QVERIFY(route["ok"] == (cases == 4 ? 12 : 14) && route["errors"] == int{cases == 6});
        QVERIFY(route["identical"]["bytes"] == (cases == 4 ? 0.75 : 0.8));
        QVERIFY(!is_scored || route["pass_rate"]["mean"] == 11.0 / 12);
        QVERIFY(cases == 4 || route["served"]["fingerprint"]["fp_1"] == 14);
    }

    void the_harness_has_filters_repeats_and_choices() {
        CHECK_CONTAINS(cli_.import(written("lm-eval/filters")).err,
                       "Pass --where filter=NAME, with one of: as-is, lower");
        const Json lower = cli_.routes_of(written("lm-eval/filters") << "--where"
                                                                     << "filter=lower")[0];
        QVERIFY(lower["ok"] == 4 && lower["pass_rate"]["mean"] == 0);
        QVERIFY(cli_.routes_of(written("lm-eval/repeats"))[0]["stability"] == "varying");
        QCOMPARE(cli_.import(written("lm-eval/repeats") << "--pass-rate"
                                                        << "0.9")
                     .code,
                 3);  // it scores one repeat in three
        QVERIFY(cli_.routes_of(written("lm-eval/choice"))[0]["pass_rate"]["mean"] == 1);
    }

    void a_gateways_other_columns_stay_out_of_the_run() {
        cli_.import(written("litellm/litellm.jsonl.gz"));
        QVERIFY(read_file(cli_.path(cli_.last_run.toStdString())).find("user_api_key") == std::string::npos);
    }

    void batch_files_are_joined_on_their_ids() {
        std::vector<Json> requests, replies;
        for (const std::string id : {"a", "b", "c"}) {
            requests.push_back(
                {{"custom_id", id},
                 {"url", "/v1/chat/completions"},
                 {"body",
                  {{"model", "m"}, {"messages", Json::array({{{"role", "user"}, {"content", "Hi"}}})}}}});
            replies.push_back({{"custom_id", id},
                               {"error", nullptr},
                               {"response", {{"body", chat_body(id == "c" ? "Hey" : "Hello")}}}});
        }
        cli_.write_lines("in.jsonl", requests);
        cli_.write_lines("out.jsonl", replies);
        const Json joined = cli_.routes_of({"out.jsonl", "in.jsonl"})[0];
        QVERIFY(joined["cases"] == 1 && joined["stability"] == "varying");
        QVERIFY(cli_.routes_of({"out.jsonl"})[0]["cases"] == 3);
    }

    void bedrock_has_each_vendors_bodies() {
        const auto record = [](const Json& body, const char* region) {
            return Json{{"schemaType", "ModelInvocationLog"},
                        {"timestamp", "2026-01-02T03:04:05Z"},
                        {"modelId", "arn:aws:bedrock:r:1:inference-profile/m"},
                        {"inferenceRegion", region},
                        {"input", {{"inputBodyJson", {{"prompt", "Hi"}}}}},
                        {"output", {{"outputBodyJson", body}}}};
        };
        const Json text = Json::array({{{"type", "text"}, {"text", "Hello"}}});
        cli_.write_lines(
            "bedrock.jsonl",
            {record({{"stopReason", "end_turn"}, {"output", {{"message", {{"content", text}}}}}}, "east"),
             record({{"stop_reason", "end_turn"}, {"content", text}}, "east"),
             record({{"generation", "Hello"}, {"stop_reason", "stop"}}, "west"), record(nullptr, "west")});
        const Json route = cli_.routes_of({"bedrock.jsonl"})[0];
        QVERIFY(route["cases"] == 1 && route["ok"] == 3 && route["errors"] == 1 &&
                route["identical"]["bytes"] == 1);
        QVERIFY(route["served"]["region"]["east"] == 2);
    }

    void promptfoos_tests_are_matched_by_what_they_ask() {
        Json us, eu;
        for (int number = 0; number < 12; ++number) {
            us.push_back(promptfoo_result(number, "us", number / 4, true));
            eu.push_back(promptfoo_result(number, "eu", 2 - number / 4, true));
        }
        write_promptfoo("us.json", us);
        write_promptfoo("eu.json", eu);
        QVERIFY(Json::parse(cli_.import({"us.json", "eu.json"}).out).at("varying_cases").empty());
    }

    void promptfoos_grader_errors_are_missing_scores() {
        Json results;
        for (int number = 0; number < 10; ++number)
            results.push_back(promptfoo_result(number, "us", 1, number > 1));
        const Json outage{{"pass", false}, {"metadata", {{"graderError", true}}}};
        results[0]["gradingResult"]["componentResults"] = results[1]["gradingResult"]["componentResults"] =
            Json::array({outage});
        write_promptfoo("graded.json", results);
        QCOMPARE(cli_.import({"graded.json", "--pass-rate", "0.95"}).code, 3);
        results[0]["gradingResult"]["componentResults"].push_back({{"pass", false}});
        write_promptfoo("graded.json", results);
        QCOMPARE(cli_.import({"graded.json", "--pass-rate", "0.95"}).code, 1);
    }

    void promptfoos_other_assertions_and_columns_are_refused_by_name() {
        cli_.write("isoprobe.yml",
                   "function: f\nroutes: [{name: a, local: {model: o/m}}]\nevals: [{dataset: tests.csv}]\n");
        for (const auto& [sheet, name] : {std::pair{"prompt,__expected\nHi,g-eval: polite\n", "g-eval"},
                                          {"prompt,__expected,__prefix\nHi,Hello,Say\n", "__prefix"}}) {
            cli_.write("tests.csv", sheet);
            CHECK_CONTAINS(cli_.run({"eval", "--dry-run"}).err, std::string(name) + "\" is not supported");
        }
    }
};

ISOPROBE_TEST(LogFormatsTest)
#include "log_formats_test.moc"
