// Real engines, in which nothing is planted.
#include <algorithm>

#include "engine/analysis/causes/causes.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "tests/cli/program.h"
#include "tests/diagnose/planted_server.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class EnginesTest : public QObject {
    Q_OBJECT
    Scratch scratch_;
    std::string model_ = write_tiny_model(scratch_.path("tiny"));

    Result trace(const QStringList& flags) {
        Program runner;
        runner.process = std::make_unique<QProcess>();
        runner.process->start(
            QString::fromStdString(program_path("isoprobe-serve")),
            QStringList{"trace", "--model", QString::fromStdString(model_), "--device", "cpu"} + flags);
        return runner.finish();
    }

private slots:
    void finds_what_differs_in_a_small_lab_and_clears_the_invariant_routes() {
        Suite suite = planted_suite({"", "", "", "", ""}, {{{"temperature", "0"}, {"max_tokens", "24"}}});
        for (Route& route : suite.routes)
            route.local = {{"model", model_}, {"device", "cpu"}, {"threads", "1"}};
        suite.routes[1].local["threads"] = "2";
        suite.routes[2].local["kernels"] = "standard";
        suite.routes[2].local["prefix-cache"] = "off";
        suite.routes[3].local["weights"] = "int8";
        suite.routes[4].local["drop-params"] = "temperature";
        const Analysis analysis = run_diagnosis(suite, {.cases = 8});
        const std::string causes = causes_in(analysis);
        for (const char* cause : {"backend:d:associated", "sampling:e:shown"}) CHECK_CONTAINS(causes, cause);
        const EvalResult& result = analysis.evals[0];
        for (const Cause& cause : result.causes) {
            QVERIFY2(cause.routes[0] > 1, causes.c_str());
            if (cause.kind == CauseKind::Backend && cause.routes[0] == 3)
                CHECK_CONTAINS(cause.evidence, "int8");
        }
        QCOMPARE(result.traces.size(), 5U);
        for (const KernelTrace& traced : result.traces) {
            CHECK_TEXT(traced.failure, "");
            QCOMPARE(traced.first.has_value(), traced.route == 2);
        }
        for (const int route : {0, 1}) {
            QCOMPARE(experiment_on(result, route, CauseKind::PromptCache)->detail.p, 1.0);
            // On a busy machine the background load may miss so short a request, which leaves load untested.
            QCOMPARE(experiment_on(result, route, CauseKind::BatchLoad)->detail.p.value_or(1), 1.0);
        }
    }

    void shows_that_standard_kernels_depend_on_load() {
        Suite suite = planted_suite({""}, {{{"temperature", "0"}, {"max_tokens", "8"}}});
        suite.routes[0].local = {{"model", model_},
                                 {"device", "cpu"},
                                 {"threads", "1"},
                                 {"kernels", "standard"},
                                 {"prefix-cache", "off"}};
        // This model answers so fast that short requests would seldom share a pass.
        for (Case& each : suite.evals[0].cases) each.messages[0].content += std::string(150, '~');
        const Analysis analysis = run_diagnosis(suite, {.cases = 4, .rounds = 50, .background = 7});
        CHECK_TEXT(causes_in(analysis), "batch-load:a:shown");
        CHECK_CONTAINS(analysis.evals[0].causes[0].remedy, "kernels: invariant");
        qInfo("%s", analysis.evals[0].causes[0].evidence.c_str());
    }

    void the_trace_finds_a_sum_under_standard_kernels_and_nothing_under_invariant() {
        const Json standard = Json::parse(trace({"--kernels", "standard", "--tokens", "64", "--json"}).out);
        QVERIFY(standard["identical"] == false && standard["first_difference"]["ulps"] > 0);
        const std::string operation = standard["first_difference"]["operation"];
        QVERIFY2(operation.ends_with("matmul") || operation == "attention" || operation == "logits",
                 operation.c_str());
        QVERIFY(standard["growth"].back()["operation"] == "logits" &&
                standard["growth"].back()["largest"] > 0);

        const Json invariant = Json::parse(trace({"--tokens", "64", "--neighbours", "20", "--json"}).out);
        QVERIFY(invariant["identical"] == true && invariant["first_difference"].is_null());
        QVERIFY(invariant["operations_compared"] > 20);
        CHECK_CONTAINS(trace({}).out, "No bit differs");
    }

    void the_trace_refuses_what_it_cannot_run() {
        const auto error_of = [&](const QStringList& flags) {
            const Result result = trace(flags);
            return result.code == 2 ? result.err : "exit code " + std::to_string(result.code);
        };
        CHECK_CONTAINS(error_of({"--neighbours", "64", "--batch-tokens", "64"}),
                       "cannot hold that many neighbours");
        CHECK_CONTAINS(error_of({"--prompt", QString(2000, 'x')}), "exceed the context");
        CHECK_CONTAINS(error_of({"--request", QString::fromStdString(scratch_.write("r.json", "[]"))}),
                       "holds no prompt");
    }
};

ISOPROBE_TEST(EnginesTest)
#include "engines_test.moc"
