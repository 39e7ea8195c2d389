// Over drawn suites, flags, faults and interruptions: a route that gives wrong answers never passes a check
// that was declared on it, and every front end gives one verdict.
#include <fmt/format.h>

#include <csignal>
#include <set>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"
#include "tests/widgets/driver.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

struct Draw {
    std::string gate, baseline, scorer, fault, interruption, division;
    bool is_wrong, is_fallback, asks_fallbacks, is_limited, resumes;
    int after;  // the requests to the doubtful route before an interruption

    explicit Draw(std::uint64_t seed) {
        Random random(seed);
        const auto pick = [&](std::initializer_list<const char*> choices) {
            return choices.begin()[random.next() % choices.size()];
        };
        is_wrong = seed % 6 != 0;
        gate = pick({"", "", "pass_rate: 0.9", "pass_rate: {sound: 0.9}",
                     "pass_rate: {default: 0.9, doubtful: 0.6}", "case_floor: 0.9",
                     "pass_hat: {k: 2, at_least: 0.9}", "--pass-rate", "determinism"});
        baseline = pick({"", "", "", "whole", "whole", "few cases", "other route"});
        scorer = pick({"equals", "contains", "not-contains"});
        fault = is_wrong ? pick({"", "", "empty", "refusal", "length", "thinking", "replayed", "cached",
                                 "rejected", "bad key"})
                         : "";
        interruption = pick({"", "", "cap", "interrupt", "kill"});
        division = pick({"", "", "", "one shard", "shards", "repeated"});
        is_fallback = random.uniform() < 0.3;
        asks_fallbacks = random.uniform() < 0.5;
        is_limited = random.uniform() < 0.2;
        resumes = random.uniform() < 0.7;
        after = 1 + static_cast<int>(random.next() % 10);
    }

    bool is_asked() const { return !is_fallback || asks_fallbacks; }

    /// By the manual, and not by the code under test.
    bool declares_a_check() const {
        if (gate == "determinism" || gate.find("doubtful") != std::string::npos) return true;
        if (!is_asked()) return false;
        const bool by_gate = !gate.empty() && !(is_fallback && gate == "pass_rate: {sound: 0.9}");
        return by_gate || (!baseline.empty() && !(is_fallback && baseline == "other route"));
    }

    bool must_pass() const {
        return !is_wrong && (interruption.empty() || resumes) && (baseline.empty() || baseline == "whole") &&
               !is_fallback && gate != "pass_rate: {sound: 0.9}";
    }

    std::string describe() const {
        return fmt::format(
            "gate '{}', baseline '{}', {}, fault '{}', '{}' after {}, '{}', wrong {}, fallback {}, asked {}, "
            "limit {}, resumes {}",
            gate, baseline, scorer, fault, interruption, after, division, is_wrong, is_fallback,
            asks_fallbacks, is_limited, resumes);
    }
};

/// Each fault hides the wrong answer, or dresses it up.
HttpResponse wrong_or_faulty(const std::string& fault, const MockRequest& request) {
    if (fault == "empty") return chat_reply("");
    if (fault == "refusal" || fault == "length") return ended_reply("I", fault);
    if (fault == "thinking") return chat_reply("<think>" + request.prompt + "</think>wrong");
    if (fault == "replayed") return ended_reply("wrong", "stop", request.prompt);
    if (fault == "rejected") return request.repeat % 2 == 0 ? HttpResponse{413, {}, "no"} : wrong(request);
    if (fault == "bad key") return {401, {}, "no"};
    HttpResponse reply = fault == "cached" ? echo(request) : wrong(request);
    if (fault == "cached") reply.headers["helicone-cache"] = "HIT";
    return reply;
}

class Pipeline : public Program {
public:
    explicit Pipeline(const Draw& draw) : draw_(draw) {}

    /// The exit code of the last command that a pipeline would run. The run is in run.isoprobe if there is
    /// one.
    int gate() {
        if (!draw_.baseline.empty()) {
            write_suite(draw_.baseline == "other route" ? "renamed" : "doubtful",
                        draw_.baseline == "few cases" ? 6 : 10);
            run({"eval", "--eval-fallbacks", "--out", "base.isoprobe"});
        }
        write_suite("doubtful", 10);
        is_wrong_ = draw_.is_wrong;
        const QStringList baseline =
            draw_.baseline.empty() ? QStringList() : QStringList{"--baseline", "base.isoprobe"};
        if (draw_.division.empty()) return evaluate("run.isoprobe", baseline, true);
        if (draw_.division == "one shard")
            return evaluate("run.isoprobe", baseline + QStringList{"--shard", "1/1"}, true);
        const bool in_shards = draw_.division == "shards";
        evaluate("1.isoprobe", in_shards ? QStringList{"--shard", "1/2"} : baseline, true);
        evaluate("2.isoprobe", in_shards ? QStringList{"--shard", "2/2"} : baseline, false);
        return run(QStringList{"merge", "1.isoprobe", "2.isoprobe", "--out", "run.isoprobe"} +
                   (in_shards ? baseline : QStringList()))
            .code;
    }

private:
    void write_suite(const std::string& name, int cases) {
        const bool in_eval = draw_.gate.find(':') != std::string::npos && name == "doubtful";
        const std::string path = write_echo_suite(
            *this,
            sound_.route("sound") + "," + doubtful_.route(name, draw_.is_fallback ? "fallback: true" : ""),
            cases, "rollouts: 3, scorer: " + draw_.scorer + ", " + (in_eval ? draw_.gate : ""),
            draw_.gate == "determinism" ? "determinism: {required: true}" : "");
        if (draw_.scorer == "not-contains")
            write("isoprobe.yml", replace_all(replace_all(read_file(path), "expected: text,", ""),
                                              "not-contains", "{type: not-contains, value: wrong}"));
    }

    int evaluate(const QString& file, QStringList flags, bool is_interrupted) {
        if (draw_.asks_fallbacks) flags << "--eval-fallbacks";
        if (draw_.is_limited)
            flags << "--limit"
                  << "8";
        if (draw_.gate == "--pass-rate")
            flags << "--pass-rate"
                  << "0.9";
        if (is_interrupted && draw_.interruption == "cap")
            flags << "--max-requests" << QString::number(draw_.after * 5);
        signal_ =
            !is_interrupted
                ? 0
                : (draw_.interruption == "kill" ? SIGKILL : (draw_.interruption == "interrupt" ? SIGINT : 0));
        left_ = draw_.after;
        start(QStringList{"eval", "--out", file} + flags);
        process->waitForStarted();
        child_ = static_cast<pid_t>(process->processId());
        const int code = finish().code;
        signal_ = child_ = 0;
        return is_interrupted && draw_.resumes ? run({"eval", "--resume", file}).code : code;
    }

    const Draw& draw_;
    std::atomic<bool> is_wrong_ = false;
    std::atomic<int> signal_ = 0, left_ = 0;
    std::atomic<pid_t> child_ = 0;
    const MockProvider sound_{echo};
    const MockProvider doubtful_{[this](const MockRequest& request) {
        if (const pid_t child = child_; --left_ == 0 && child > 0) kill(child, signal_);
        return is_wrong_ ? wrong_or_faulty(draw_.fault, request) : echo(request);
    }};
};

int code_of_junit(const std::string& xml) {
    if (xml.find("<failure") != std::string::npos) return 1;
    return xml.find("<error") != std::string::npos ? 3 : 0;
}

}  // namespace

class VerdictsTest : public GuiTest {
    Q_OBJECT

private slots:
    void a_wrong_route_never_passes_and_all_front_ends_agree() {
        const int draws = qEnvironmentVariableIsSet("ISOPROBE_DRAWS")
                              ? qEnvironmentVariableIntValue("ISOPROBE_DRAWS")
                              : 100;
        const std::map<std::string, std::pair<int, QString>> by_verdict{
            {"none", {0, "Not gated"}},
            {"pass", {0, "Gate passed"}},
            {"fail", {1, "Gate failed"}},
            {"inconclusive", {3, "Inconclusive"}}};
        std::set<std::string> seen;
        Driver window;
        for (int seed = 0; seed < draws; ++seed) {
            const Draw draw(seed);
            Pipeline pipeline(draw);
            const int code = pipeline.gate();
            const std::string what = fmt::format("seed {} exits with {}: {}", seed, code, draw.describe());
            if (draw.is_wrong && draw.declares_a_check()) QVERIFY2(code != 0, what.c_str());
            if (draw.must_pass()) QVERIFY2(code == 0, what.c_str());
            if (code == 2 && !draw.resumes && !draw.interruption.empty())
                continue;  // `merge` refused an unfinished part

            const std::string verdict = pipeline.json({"report", "run.isoprobe"})["gate"]["verdict"];
            const auto& [expected, badge] = by_verdict.at(verdict);
            seen.insert(verdict);
            const Result junit = pipeline.run({"report", "run.isoprobe", "--format", "junit"});
            QVERIFY2((code == expected || code == -1) && junit.code == expected &&
                         code_of_junit(junit.out) == expected,
                     what.c_str());
            if (draw.is_wrong && draw.declares_a_check()) QVERIFY2(expected != 0, what.c_str());
            window.open_file(pipeline.path("run.isoprobe"));
            QVERIFY2(window.label("verdict") == badge, what.c_str());
        }
        QCOMPARE(seen.size(), by_verdict.size());
    }
};

ISOPROBE_TEST(VerdictsTest)
#include "verdicts_test.moc"
