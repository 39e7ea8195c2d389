#include <filesystem>

#include "engine/base/json.h"
#include "tests/cli/program.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class ImportTest : public QObject {
    Q_OBJECT
    Program cli_;
    int runs_ = 0;

    QString fresh_run() { return QString("r%1.isoprobe").arg(++runs_); }

    /// What `report` says after the import.
    Json imported(const QStringList& arguments) {
        const QString run = fresh_run();
        const Result result = cli_.run(QStringList{"import", "--out", run} + arguments);
        if (result.code == 2) qWarning("%s", result.err.c_str());
        return cli_.json({"report", run});
    }

    static QString data(const std::string& file) { return QString::fromStdString(public_data(file)); }

    static std::vector<int> variant_counts(const Json& report, const std::string& name,
                                           const std::string& route) {
        std::vector<int> counts;
        for (const Json& each : report["varying_cases"]) {
            for (const Json& variant : each["case"] == name ? each["variants"] : Json()) {
                if (variant["counts"].contains(route)) counts.push_back(variant["counts"][route]);
            }
        }
        std::ranges::sort(counts, std::greater{});
        return counts;
    }

    static std::vector<long> right_by_rollout(const Json& route) {
        std::vector<long> counts;
        for (const double rate : route["pass_rate"]["per_rollout"])
            counts.push_back(std::lround(rate * route["cases"].get<int>()));
        return counts;
    }

private slots:
    void init() {
        if (QString(QTest::currentTestFunction()).contains("published") && data("llm-stability").isEmpty())
            SKIP_TEST("the public data is not here");
    }

    // Atil et al., "LLM Stability".
    void published_gpt35_on_navigate() {
        const Json route = imported({data("llm-stability/gpt35-navigate-10runs.csv"), "--map",
                                     "case=rubric_id,rollout=run,expected=gt,output=response", "--extract",
                                     "answer is (Yes|No)"})["routes"][0];
        QVERIFY(route["cases"] == 250 && route["rollouts"] == 10);
        QVERIFY(route["identical"]["bytes"] == 217.0 / 250 && route["identical"]["answer"] == 1);
        QVERIFY(route["pass_hat"][9] == 240.0 / 250);
        QVERIFY(route["pass_rate"]["p10"] == 0.96 && route["budget"]["pass_rate"] == 0.94);
    }

    void published_gpt4o_on_navigate() {
        const Json route = imported({data("llm-stability/gpt4o-json-7tasks-5runs.csv"), "--map",
                                     "case=rubric_id,rollout=run,expected=gt,output=response", "--extract",
                                     "/Answer", "--where", "task=navigate"})["routes"][0];
        QVERIFY(route["cases"] == 250 && route["identical"]["bytes"] == 150.0 / 250);
        QCOMPARE(right_by_rollout(route), (std::vector<long>{186, 187, 184, 183, 191}));
        CHECK_NEAR(route["pass_rate"]["p10"], 0.7336, 1e-12);
        QVERIFY(route["budget"]["pass_rate"] == 0.71);
    }

    void published_gpt4o_on_mathematics_from_its_native_files_too() {
        // Some replies write "(C)" for "C", and the authors count both.
        const QStringList reading{"--map",
                                  "case=rubric_id,rollout=run,expected=gt,output=response",
                                  "--extract",
                                  ":\\s*\"\\(?(\\w)",
                                  "--extract-expected",
                                  "\\((\\w)\\)",
                                  "--where",
                                  "task=college_mathematics"};
        for (const char* file : {"llm-stability/gpt4o-json-7tasks-5runs.csv",
                                 "llm-stability/native-gpt4o-college_mathematics-5runs.tar.xz"}) {
            const Json route = imported(reading + QStringList{data(file)})["routes"][0];
            QVERIFY(route["identical"]["bytes"] == 0.45 &&
                    route["identical"]["answer"] == 0.47);  // the authors' TACr and TACa
            QCOMPARE(right_by_rollout(route), (std::vector<long>{45, 52, 48, 45, 43}));
        }
    }

    // Sierra's tau-bench.
    void published_scores_without_text() {
        const Json report = imported({data("tau-bench/gpt-4o-airline-rewards.csv"), "--map",
                                      "case=task_id,rollout=trial,score=reward"});
        const std::array published{0.420, 0.273, 0.220, 0.200};
        for (std::size_t k = 0; k < published.size(); ++k)
            CHECK_NEAR(report["routes"][0]["pass_hat"][k], published[k], 0.0005);
        QVERIFY(report["routes"][0]["identical"]["bytes"].is_null() && report["compatible"].empty());
    }

    // iSimplifyMe's determinism-harness.
    void published_serving_planes() {
        const Json report =
            imported({data("determinism-harness/pilot-study2-pilot-20260728T190240Z.jsonl.gz"), "--map",
                      "case=meta_task,route=plane,rollout=repeat,output=text,time=sent_at_utc", "--where",
                      "meta_model=opus-5", "--where", "meta_thinking=adaptive"});
        QCOMPARE(variant_counts(report, "structured_json", "anthropic_api"), std::vector{20});
        QCOMPARE(variant_counts(report, "structured_json", "bedrock"), (std::vector{11, 9}));
        QCOMPARE(variant_counts(report, "structured_json", "p_aws"), (std::vector{18, 2}));
        for (const char* route : {"anthropic_api", "bedrock", "p_aws"})
            QCOMPARE(variant_counts(report, "open_generation", route), std::vector(20, 1));
        QVERIFY(std::ranges::any_of(report["causes"], [](const Json& cause) {
            return cause["cause"] == "format-only" && cause["routes"] == Json{"bedrock"} &&
                   cause["cases"] == Json{"structured_json"};
        }));
        QVERIFY(report["time"].get<std::string>().starts_with("2026-07-28T19:"));
    }

    void published_server_state() {
        const Json report = imported(
            {data("determinism-harness/local-study3-cache-instance-20260731T150949Z.jsonl.gz"), "--map",
             "case=meta_task,route=cell,output=text", "--where", "meta_task=open_generation"});
        std::vector<int> sizes;
        for (const Json& variant : report["varying_cases"][0]["variants"]) {
            QCOMPARE(variant["counts"].size(), 1U);
            sizes.push_back(variant["counts"].front());
        }
        QCOMPARE(sizes, (std::vector{50, 50, 5}));
        QVERIFY(report["gate"]["verdict"] == "none");  // a route with fewer records is not missing any
    }

    void ties_the_published_outputs_to_what_the_server_had_done() {
        const Json report = imported(
            {data("determinism-harness/local-study3-cache-instance-20260731T150949Z.jsonl.gz"), "--map",
             "case=meta_task,output=text,time=sent_at_utc", "--where", "meta_task=open_generation"});
        QCOMPARE(report["causes"].size(), 1U);
        const Json& cause = report["causes"][0];
        QVERIFY(cause["cause"] == "recorded-attribute" && cause["grade"] == "associated");
        // Not text_sha256, though it splits them as well.
        QVERIFY(cause["attributes"] == Json::array({"cell", "meta_arm"}));
        std::vector<int> sizes;
        for (const Json& arm : cause["arms"]) sizes.push_back(arm["total"]);
        QCOMPARE(sizes, (std::vector{50, 50, 5}));
        CHECK_CONTAINS(cause["evidence"].get<std::string>(), "105 replies fall in 15 unbroken stretches");
        CHECK_CONTAINS(cause["evidence"].get<std::string>(), "server's state");
    }

    void a_column_that_follows_from_the_output_is_no_cause() {
        std::string rows = "case,output,isCorrect,sentiment,gpu\n";
        for (int row = 0; row < 60; ++row) {
            rows += std::to_string(row / 12) + (row % 3 == 0 ? ",It is Bad,0,bad," : ",It is good,1,good,") +
                    (row % 3 == 0 ? "A100\n" : "H100\n");
        }
        cli_.write("derived.csv", rows);
        const Json causes = imported({"derived.csv"})["causes"];
        QVERIFY(causes.size() == 1 && causes[0]["cause"] == "hidden-routing" &&
                causes[0]["attributes"] == Json{"gpu"});
    }

    void published_rare_forks() {
        const Json report =
            imported({data("determinism-harness/local-study3-margins-20260730T213329Z.jsonl.gz"), "--map",
                      "case=cell,output=text"});
        QCOMPARE(report["varying_cases"].size(), 2U);
        QCOMPARE(variant_counts(report, "qwen3-vl-32b|open_generation|greedy|think_off|logprobs", "imported"),
                 (std::vector{19, 1}));
        QCOMPARE(
            variant_counts(report, "gpt-oss-120b|structured_json|greedy|effort_high|logprobs", "imported"),
            (std::vector{49, 1}));
    }

    void published_promptfoo_results() {
        const Json report = imported({data("promptfoo/results.json.gz")});
        std::map<std::string, double> passes;
        for (const Json& route : report["routes"]) {
            QVERIFY(route["cases"] == 8 && route["rollouts"] == 5);
            passes[route["name"]] = std::round(route["pass_rate"]["mean"].get<double>() * 40);
        }
        QCOMPARE(passes, (std::map<std::string, double>{{"us", 36}, {"ap", 36}, {"eu", 30}}));
    }

    void promptfoo_providers_with_one_id_are_two_routes() {
        Json results = Json::array();
        for (int row = 0; row < 4; ++row)
            results.push_back({{"testIdx", row / 2},
                               {"promptIdx", row % 2},
                               {"provider", {{"id", "m"}}},
                               {"response", {{"output", row % 2 == 0 ? "a" : "b"}}}});
        cli_.write("twins.json", dump(Json{{"results", {{"results", results}}}}));
        const Json report = imported({"twins.json"});
        std::vector<std::string> names;
        for (const Json& route : report["routes"]) {
            QVERIFY(route["rollouts"] == 2 && route["stability"] == "stable");
            names.push_back(route["name"]);
        }
        QCOMPARE(names, (std::vector<std::string>{"m #1", "m #2"}));
    }

    void numbers_rollouts_by_time_and_keeps_other_columns() {
        cli_.write("a.csv",
                   "q,output,expected,time,gpu,error\n1,no,yes,2026-01-02T00:30:00+01:00,A100,\n1,,yes,2026-"
                   "01-03,H100,timeout\n");
        cli_.write("b.jsonl",
                   "{\"q\": 1, \"output\": \"yes\", \"expected\": \"yes\", \"time\": 1767225600, \"gpu\": "
                   "\"H100\"}\n");
        const Json report = imported({"a.csv", "b.jsonl", "--map", "case=q"});
        const Json& route = report["routes"][0];
        QCOMPARE(right_by_rollout(route), (std::vector<long>{1, 0}));
        QVERIFY(route["errors"] == 1 && report["time"] == "2026-01-01T00:00:00Z");
        QVERIFY(route["attributes"]["gpu"] == Json({{"A100", 1}, {"H100", 1}}));
    }

    void a_providers_fault_is_an_error_and_a_zero_is_not() {
        cli_.write("f.csv", "case,output,error,finish_reason\n1,a,0.0,stop\n1,a,NaN,stop\n1,,,error\n");
        const Json route = imported({"f.csv"})["routes"][0];
        QVERIFY(route["ok"] == 2 && route["errors"] == 1 && route["stability"] == "stable");
        CHECK_CONTAINS(cli_.run({"import", "f.csv", "./f.csv", "--out", fresh_run()}).err, "named twice");
    }

    void uneven_records_cannot_buy_a_pass() {
        cli_.write("u.csv", "route,case,score\na,1,1\na,1,1\na,1,1\na,1,1\na,2,0\nb,1,1\n");
        const Json report = imported({"u.csv", "--pass-rate", "0.8"});
        for (const Json& route : report["routes"]) QVERIFY(route["gate"]["verdict"] == "inconclusive");
    }

    void a_doubtful_record_is_refused_and_leaves_no_file_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* text, const char* message) {
            QTest::newRow(message) << text << message;
        };
        row("case,rollout,output\n1,0,a\n1,0,b\n", "log.csv:3: case \"1\", rollout 0 is also at log.csv:2");
        row("case,output,expected\n1,a,x\n1,a,y\n", "log.csv:3: case \"1\" expects \"y\" here");
        row("case,score\n1,1\n2,85\n", "log.csv:3: the score is \"85\"");
        row("case,output,time\n1,a,01/02/2026\n", "log.csv:2: the time is");
        row("case,prompt,output\n1,p,a\n1,q,b\n", "log.csv:3: case \"1\" has another prompt");
        row("q,output\n1,a\n", "Pass --map case=COLUMN, with one of: q, output");
    }
    void a_doubtful_record_is_refused_and_leaves_no_file() {
        QFETCH(QString, text);
        QFETCH(QString, message);
        cli_.write("log.csv", text.toStdString());
        const Result result = cli_.run({"import", "log.csv", "--out", "never.isoprobe"});
        QCOMPARE(result.code, 2);
        CHECK_CONTAINS(result.err, message.toStdString());
        QVERIFY(!std::filesystem::exists(cli_.path("never.isoprobe")));
    }
};

ISOPROBE_TEST(ImportTest)
#include "import_test.moc"
