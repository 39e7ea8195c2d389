// The real entailment model.
#include <fmt/format.h>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/runner/serving/contradiction.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"

using namespace isoprobe;
using namespace isoprobe::runner;
using namespace isoprobe::testing;

class EntailmentTest : public QObject {
    Q_OBJECT
    std::unique_ptr<EntailmentModel> model_;

    /// `wording` 0 and 1 are close, and 2 and 3 share few words with them.
    static std::string summary(const std::string& prompt, int wording, bool is_reversed) {
        constexpr std::array things{"kettle", "lamp",   "bicycle", "printer", "jacket",
                                    "sofa",   "camera", "tent",    "guitar",  "mirror"};
        const int number = std::stoi(prompt.substr(1));
        const bool is_granted = (number % 2 == 0) != is_reversed;
        const std::array<std::string, 4> texts{
            fmt::format("The customer says the {} arrived damaged. The refund was {}.",
                        things.at(number % 10), is_granted ? "approved" : "denied"),
            fmt::format("The customer reports that the {} arrived damaged. The refund was {}.",
                        things.at(number % 10), is_granted ? "approved" : "denied"),
            fmt::format(
                "We {} the request for money back, after the buyer complained of a broken {} on delivery.",
                is_granted ? "granted" : "turned down", things.at(number % 10)),
            fmt::format("A shopper wrote in about a {} that was harmed in transit, and {} be reimbursed.",
                        things.at(number % 10), is_granted ? "will" : "will not")};
        return texts.at(wording);
    }

private slots:
    void initTestCase() {
        try {
            model_ = std::make_unique<EntailmentModel>(
                ModelFiles("cross-encoder/nli-MiniLM2-L6-H768", "main"), kernels::CpuOptions{2});
        } catch (const std::runtime_error& error) {
            skip_all(std::string("the entailment model is not available: ") + error.what());
        }
    }

    // From transformers 5.17.0 at fp32, whose own logits at bf16 are up to 0.05 from these.
    void logits_follow_the_reference_and_not_their_place_in_the_batch() {
        for (const auto& [texts, reference] :
             {std::pair{TextPair{"The refund was approved.", "The refund was denied."},
                        std::array{4.9502, -2.8990, -1.7422}},
              {{"It's 2024:  naïve 😀 <s> costs $5.\n\nOK", "It costs five dollars."},
               {-2.4560, 3.5172, -1.5165}}}) {
            const std::vector<float> logits = model_->both_ways(texts[0], texts[1])[0].logits;
            for (std::size_t label = 0; label < 3; ++label)
                CHECK_NEAR(logits.at(label), reference.at(label), 0.05);
            QVERIFY(model_->both_ways(texts[1], texts[0])[1].logits == logits);
        }
    }

    void a_conflict_past_the_models_length_is_found_and_quoted() {
        std::string background;
        for (int day = 1; day <= 60; ++day)
            background += fmt::format("On day {} the team checked the servers and wrote a log. ", day);
        QVERIFY(model_->tokens_in(background) > model_->most_tokens());
        const TextPair decisions{"The loan was approved.", "The loan was rejected."};
        QCOMPARE(find_contradiction(*model_, {background + decisions[0], background + decisions[1]}),
                 decisions);
        QVERIFY(
            !find_contradiction(*model_, {background + decisions[0], background + "The loan was granted."}));
    }

    void knows_which_texts_it_cannot_judge() {
        for (const char* text :
             {"Der Kunde rief wegen eines defekten Laptops an. Die Erstattung wurde abgelehnt.",
              "客户来电反映笔记本电脑损坏，退款被拒绝。",
              "El cliente llamó por un portátil roto. Se denegó el reembolso."})
            QVERIFY2(!looks_english(*model_, text), text);
        for (const char* text : {"Broken laptop. Refund approved. Payment within 5 days.", "Denied.",
                                 "José Müller says that the café’s order never came."})
            QVERIFY2(looks_english(*model_, text), text);
    }

    void a_text_that_serves_for_every_case_is_no_pass() {
        std::atomic<bool> is_generic = false;
        const MockProvider provider([&](const MockRequest& request) {
            return chat_reply(is_generic ? "The customer wrote to us about an item that had arrived."
                                         : summary(request.prompt, 0, false));
        });
        Program cli;
        const std::string suite = write_echo_suite(cli, provider.route("us"), 10, "level: meaning");
        cli.write("isoprobe.yml", replace_all(read_file(suite), "expected: text, ", ""));
        cli.run({"eval", "--out", "c.isoprobe"});
        QCOMPARE(cli.run({"calibrate", "c.isoprobe", "--write", "isoprobe.yml"}).code, 0);
        is_generic = true;
        CHECK_CONTAINS(cli.run({"eval"}).out, "Gate failed");
    }

    void a_stub_does_not_agree_with_an_answer() {
        QVERIFY(find_contradiction(*model_, {summary("c2", 0, false), "Hello."}));
    }

    void of_three_summarisers_only_the_one_that_reverses_decisions_fails() {
        std::atomic<bool> changed = false;
        const auto summariser = [&](int first_wording, int reversed_in_ten) {
            return [&changed, first_wording, reversed_in_ten](const MockRequest& request) {
                const bool is_reversed =
                    changed && (request.repeat + std::stoi(request.prompt.substr(1))) % 10 < reversed_in_ten;
                return chat_reply(
                    summary(request.prompt, (changed ? first_wording : 0) + request.repeat % 2, is_reversed));
            };
        };
        const MockProvider same(summariser(0, 0)), rewording(summariser(2, 0)), reversing(summariser(0, 3));
        Program cli;
        const std::string suite = write_echo_suite(
            cli, same.route("same") + "," + rewording.route("rewording") + "," + reversing.route("reversing"),
            10, "level: meaning");
        cli.write("isoprobe.yml", replace_all(read_file(suite), "expected: text, ", ""));
        QCOMPARE(cli.run({"eval", "--out", "c.isoprobe"}).code, 0);
        QCOMPARE(cli.run({"calibrate", "c.isoprobe", "--write", "isoprobe.yml"}).code, 0);
        changed = true;
        const Json report = cli.json({"eval"});
        std::vector<std::string> verdicts;
        for (const Json& route : report["routes"]) verdicts.push_back(as_text(route["gate"]["verdict"]));
        CHECK_TEXT(join(verdicts), "pass, pass, fail");
        QVERIFY(report["outliers"] == Json::array({"reversing"}));
        CHECK_CONTAINS(dump(report["routes"][2]["baseline"]["changed_cases"][0]["conflict"]),
                       "The refund was denied.");
    }
};

ISOPROBE_TEST(EntailmentTest)
#include "entailment_test.moc"
