// Other people's recordings, against the figures that they published.
#include "engine/base/text.h"
#include "engine/suite/dataset.h"
#include "tests/support/scripted_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class PublishedTest : public QObject {
    Q_OBJECT

    struct Columns {
        std::string name, reply, expected, task;
    };

    static RouteResult recorded(const std::string& file, const Columns& columns, const std::string& extract) {
        const Dataset dataset = read_dataset(public_data(file));
        std::map<std::string, std::vector<const Row*>> by_case;
        for (const Row& row : dataset.rows) {
            if (columns.task.empty() || row.cells.at("task").text == columns.task)
                by_case[row.cells.at(columns.name).text].push_back(&row);
        }
        std::vector<std::vector<const Row*>> cases;
        cases.reserve(by_case.size());
        for (const auto& [name, rows] : by_case) cases.push_back(rows);
        ScriptedRun scripted(1, static_cast<int>(cases.size()), static_cast<int>(cases[0].size()));
        scripted.eval().extract = extract;
        for (std::size_t index = 0; index < cases.size(); ++index) {
            scripted.eval().cases[index].expected =
                columns.expected.empty() ? "1" : cases[index][0]->cells.at(columns.expected).text;
        }
        return scripted
            .result([&](int, int index, int rollout) {
                return said(cases[index][rollout]->cells.at(columns.reply).text);
            })
            .routes[0];
    }

private slots:
    void initTestCase() {
        if (public_data("llm-stability").empty()) skip_all("the public data is not here");
    }

    // Atil et al., "LLM Stability".
    void gpt35_on_navigate() {
        const RouteResult route = recorded("llm-stability/gpt35-navigate-10runs.csv",
                                           {"rubric_id", "response", "gt"}, "answer is (Yes|No)");
        QCOMPARE(route.ok, 2500);
        QCOMPARE(route.identical[Level::Bytes].value(), 217.0 / 250);
        QCOMPARE(route.identical[Level::Answer].value(), 1.0);
        QCOMPARE(route.pass_hat.back(), 240.0 / 250);
        QCOMPARE(route.budget->pass_rate, 0.94);
    }

    void gpt4o_on_navigate() {
        const RouteResult route = recorded("llm-stability/gpt4o-json-7tasks-5runs.csv",
                                           {"rubric_id", "response", "gt", "navigate"}, "/Answer");
        QCOMPARE(route.identical[Level::Bytes].value(), 150.0 / 250);
        QCOMPARE(route.pass_rate.per_rollout,
                 (std::vector{186 / 250.0, 187 / 250.0, 184 / 250.0, 183 / 250.0, 191 / 250.0}));
        CHECK_NEAR(route.pass_rate.p10.value(), 0.7336, 1e-12);
        QCOMPARE(route.budget->pass_rate, 0.71);
    }

    // Sierra's tau-bench.
    void gpt4o_on_the_airline_tasks() {
        const RouteResult route =
            recorded("tau-bench/gpt-4o-airline-rewards.csv", {"task_id", "reward"}, "^(\\d)");
        const std::array published{0.420, 0.273, 0.220, 0.200};
        for (std::size_t k = 0; k < published.size(); ++k)
            CHECK_NEAR(route.pass_hat.at(k), published[k], 0.0005);
    }
};

ISOPROBE_TEST(PublishedTest)
#include "published_test.moc"
