// Real series with known dates, recorded by TrackLLM (Chauvin et al.).
#include "engine/base/time.h"
#include "tests/import/importing.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class ChangeDatesTest : public QObject {
    Q_OBJECT
    Importing cli_;
    int false_alarms_ = 0;

    Json changes_in(const std::string& series) {
        cli_.import({QString::fromStdString(public_data("trackllm/" + series + ".jsonl.gz"))});
        return cli_.json({"changes", cli_.last_run});
    }

    static bool is_near(const Json& time, const std::string& date, double hours) {
        return std::abs(double(parse_time(time.get<std::string>()).value_or(0) -
                               parse_time(date).value_or(0))) <= hours * 3.6e9;
    }

    /// `others` are real steps that need not be found.
    void check(const std::string& series, const std::vector<std::string>& dates,
               std::vector<std::string> others, double hours) {
        const Json found = changes_in(series);
        QVERIFY2(found["unsteady"].size() <= 1, found.dump().c_str());  // Mistral had one odd day
        for (const std::string& date : dates)
            QVERIFY2(std::ranges::any_of(found["changes"],
                                         [&](const Json& each) {
                                             return is_near(each["time"], date, hours) &&
                                                    is_near(each["noticed"], date, hours);
                                         }),
                     found.dump().c_str());
        others.insert(others.end(), dates.begin(), dates.end());
        for (const Json& change : found["changes"]) {
            qInfo("%s", change.dump().c_str());
            false_alarms_ += int{std::ranges::none_of(others, [&](const std::string& date) {
                return is_near(change["time"], date, std::max(12.0, hours));
            })};
        }
    }

private slots:
    void initTestCase() {
        if (public_data("trackllm").empty()) skip_all("the public data trackllm is not here");
    }

    void hourly_logprobs() {
        check("logprobs-llama-3.1-nemotron-ultra-253b-v1-at-nebius-fp8", {"2025-09-16 21:00"}, {}, 4);
        check("logprobs-deepseek-chat-v3-0324-at-fireworks", {"2025-08-23 07:00"},
              {"2025-08-25 19:00", "2025-08-04 07:00", "2025-08-19 00:00"}, 4);
        check("logprobs-llama-3.1-70b-instruct-at-lambda-fp8", {},
              {"2025-07-15 19:00", "2025-07-30 19:00", "2025-07-31 15:00"}, 4);
        check("logprobs-llama-3.3-70b-instruct-at-fireworks-fp16", {}, {}, 4);
    }

    void daily_near_ties() {
        check("border-mistral-7b-instruct-v0.3-at-together", {"2026-01-30 12:00"}, {}, 12);
        check("border-gpt-4o-mini-at-openai", {}, {}, 12);
        const Json unsteady = changes_in("border-qwen3-235b-a22b-2507-at-wandb-bf16");
        QVERIFY2(unsteady["changes"].empty() && unsteady["unsteady"].size() == 1, unsteady.dump().c_str());
    }

    void at_most_one_false_alarm_in_all() const {
        qInfo("%d false alarms", false_alarms_);
        QVERIFY(false_alarms_ <= 1);
    }
};

ISOPROBE_TEST(ChangeDatesTest)
#include "change_dates_test.moc"
