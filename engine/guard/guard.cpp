#include "engine/guard/guard.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/receipts/suite_digest.h"

namespace isoprobe {
namespace {

Names chosen_routes(const Names& all, const Names& asked) {
    for (const std::string& name : asked) {
        if (std::ranges::count(all, name) == 0)
            throw InputError("the suite has no route " + in_quotes(name) + ". " + suggest(name, all) + ".");
    }
    Names chosen = all;
    std::erase_if(chosen,
                  [&](const auto& name) { return !asked.empty() && std::ranges::count(asked, name) == 0; });
    return chosen;
}

class Judge {
public:
    Judge(const GuardSubject& subject, const LedgerEvidence& evidence, const Trust& trust, double now,
          Names routes)
        : subject_(subject), evidence_(evidence), trust_(trust), now_(now) {
        answer_.function = subject.function;
        answer_.routes = std::move(routes);
        answer_.max_age = subject.rules.max_age_seconds;
    }

    GuardAnswer answer() && {
        const SignedTest* test = choose_test();
        std::string lack = evidence_.fault.empty() ? objection_to(test) : evidence_.fault;
        GuardState state{subject_.rules.required, {}, now_, answer_.max_age};
        if (lack.empty()) {
            state.test_epoch = test->record.test_epoch;
            answer_.age = now_ - test->record.test_epoch;
            lack = change_since(*test);
            if (lack.empty()) weigh(*test);
        }
        if (!lack.empty()) answer_.uncovered = answer_.routes;
        state.all_covered = answer_.uncovered.empty();
        state.divergent = answer_.accepted ? 0 : answer_.groups.divergent.size();
        static_cast<Ruling&>(answer_) = apply_checks(state);
        allow_routes();
        answer_.directive = answer_.action() + ": " + direct(lack) + ".";
        return std::move(answer_);
    }

private:
    bool is_of_suite(const SignedTest& test) const {
        return test.receipt.heading.suite_digest == subject_.suite_digest;
    }

    std::string change_since(const SignedTest& test) const {
        if (!is_of_suite(test)) return "the suite has changed since its last complete test";
        for (const auto& [name, stamp] : test.record.model_files) {
            if (subject_.model_files && header(*subject_.model_files, name) != stamp)
                return "the file " + in_quotes(name, 200) + " has changed since the last complete test";
        }
        return "";
    }

    /// After the clock stepped back, a later link is dated before `newest`. If it did not pass, it counts.
    const SignedTest* unless_overtaken(const SignedTest* newest) const {
        for (const SignedTest* later = evidence_.tests.data(); later != newest; ++later) {
            if (is_of_suite(*later) && later->record.complete && later->record.result != "pass") return later;
        }
        return newest;
    }

    template <class Suits>
    const SignedTest* newest(Suits suits) const {
        const SignedTest* found = nullptr;
        for (const SignedTest& test : evidence_.tests) {
            if (suits(test) && (found == nullptr || test.record.test_epoch > found->record.test_epoch))
                found = &test;
        }
        return found;
    }

    /// A route seen to vary needs no more evidence. Another suite's test gives only an age.
    const SignedTest* choose_test() const {
        if (const auto* test =
                newest([&](const auto& each) { return is_of_suite(each) && each.record.complete; }))
            return unless_overtaken(test);
        const auto all_vary = [&](const SignedTest& test) {
            return is_of_suite(test) && std::ranges::all_of(answer_.routes, [&](const std::string& name) {
                       const RouteRecord* route = test.record.find(name);
                       return route != nullptr && route->stability == Stability::Varying;
                   });
        };
        if (const auto* test = newest(all_vary)) return test;
        return newest([](const SignedTest& each) { return each.record.complete; });
    }

    std::string objection_to(const SignedTest* test) const {
        if (test == nullptr) {
            return fmt::format(
                "there is no complete test, which takes every route, fallbacks too, on {} or more with {} "
                "rollouts or more",
                counted(subject_.rules.min_cases, "case"), subject_.rules.min_rollouts);
        }
        if (!test->receipt.is_signed()) return "the signature of the newest test does not match";
        if (!trust_.has(test->receipt.signer)) {
            return fmt::format("the newest test is signed by key {}, which you do not trust (see --trust)",
                               short_id(test->receipt.signer.id()));
        }
        if (!(test->record.test_epoch <= now_)) {
            return fmt::format("the newest test is dated {}, which is in the future",
                               format_time(to_microseconds(test->record.test_epoch), "%F %T UTC"));
        }
        return "";
    }

    /// Whoever signed them: a finding can only halt.
    std::vector<DivergenceFinding> standing_findings(const TestRecord& relied_on) const {
        std::vector<DivergenceFinding> standing;
        std::set<std::string> seen;
        const auto is_judged = [&](const RouteRecord* route) {
            return std::ranges::count(answer_.routes, route->name) > 0;
        };
        for (const SignedTest& test : evidence_.tests) {
            // What entered the chain with or after the test that is relied on stands, whatever its date.
            const bool lapsed = now_ - test.record.last_epoch > answer_.max_age && &test.record > &relied_on;
            if (!is_of_suite(test) || lapsed) continue;
            for (DivergenceFinding& finding : findings_of(test.record)) {
                if (std::ranges::all_of(finding.routes, is_judged) && !finding.is_ended_by(relied_on) &&
                    seen.insert(finding.key(true)).second)
                    standing.push_back(std::move(finding));
            }
        }
        return standing;
    }

    void weigh(const SignedTest& test) {
        answer_.test = test;
        answer_.budget = budget_on(answer_.routes, test.record.gate.checks);
        for (Check& check : answer_.budget) {
            if (check.result == CheckResult::Held) continue;
            check.reason = fmt::format("{} its {} check in {}",
                                       check.result == CheckResult::Broken ? "broke" : "could not make",
                                       printable(check.name), printable(check.eval));
        }
        const std::vector<DivergenceFinding> findings = standing_findings(test.record);
        Names sound, untested;
        for (const std::string& route : answer_.routes) {
            const std::string lack = shortfall(test.record, route, subject_.rules);
            const auto varies = [&](const DivergenceFinding& finding) {
                return finding.kind == DivergenceFinding::Kind::Varies && finding.routes[0]->name == route;
            };
            if (lack.empty()) {
                sound.push_back(route);
            } else if (std::ranges::none_of(findings, varies)) {
                answer_.uncovered.push_back(route);
                answer_.reasons.push_back(route + " " + lack);
            } else if (const RouteRecord* now = test.record.find(route);
                       now == nullptr || now->stability != Stability::Varying) {
                untested.push_back(route);
            }
        }
        answer_.groups = group_by_findings(answer_.routes, sound, findings, test.record);
        std::set<std::string> keys;
        for (const DivergenceFinding& finding : findings) {
            keys.insert({finding.key(false), finding.key(true)});
            answer_.reasons.push_back(finding.sentence());
            if (finding.test == &test.record) continue;
            answer_.reasons.back() += fmt::format(
                " (seen {}; it stands until {})", format_time(to_microseconds(finding.test->last_epoch)),
                format_time(to_microseconds(finding.test->last_epoch + answer_.max_age)));
        }
        // Two tests can find the same drift, each against the same earlier one.
        std::set<std::string> said;
        std::erase_if(answer_.reasons,
                      [&](const std::string& reason) { return !said.insert(reason).second; });
        answer_.finding_keys.assign(keys.begin(), keys.end());
        if (!answer_.groups.divergent.empty()) find_acceptance();
        if (!answer_.accepted) return;
        // A route that this test missed was halted only by an earlier variation, which is now accepted.
        for (const std::string& route : untested) {
            answer_.uncovered.push_back(route);
            answer_.reasons.push_back(route + " " + shortfall(test.record, route, subject_.rules));
        }
    }

    void find_acceptance() {
        for (const Receipt& receipt : evidence_.acceptances) {
            if (receipt.heading.suite_digest != subject_.suite_digest || !trust_.has(receipt.signer) ||
                receipt.kind != receipt_kind::acceptance || !receipt.is_signed())
                continue;
            Acceptance acceptance = read_acceptance(receipt);
            acceptance.expires_epoch =
                std::min(acceptance.expires_epoch, acceptance.test_epoch + answer_.max_age);
            std::ranges::sort(acceptance.findings);
            if (now_ > acceptance.expires_epoch ||
                !std::ranges::includes(acceptance.findings, answer_.finding_keys))
                continue;
            answer_.accepted = std::move(acceptance);
            return;
        }
    }

    void allow_routes() {
        const std::vector<Names>& groups = answer_.groups.compatible;
        if (answer_.verdict == GuardVerdict::Stale || answer_.verdict == GuardVerdict::NotRequired)
            answer_.accepted.reset();
        if (answer_.proceeds()) answer_.allowed_routes = answer_.routes;
        if (answer_.verdict == GuardVerdict::Divergent && !groups.empty()) answer_.allowed_routes = groups[0];
        if (answer_.allowed_routes.empty() || answer_.accepted || !subject_.rules.required) return;
        const TestRecord& record = answer_.test->record;
        int fewest = std::numeric_limits<int>::max();
        int warm_cases = 0;
        for (const std::string& route : answer_.allowed_routes) {
            fewest = std::min(fewest, record.find(route)->fewest_replies);
            warm_cases = std::max(warm_cases, record.find(route)->warm_cases);
        }
        answer_.repeat_bound = std::min(1.0, 3.0 / (record.cases * (fewest - 1.0)));
        answer_.new_case_bound = std::min(1.0, 3.0 / std::max(1, record.cases - warm_cases));
    }

    std::string direct(const std::string& lack) const {
        const Names& divergent = answer_.groups.divergent;
        if (answer_.verdict == GuardVerdict::NotRequired)
            return "determinism is not required, so do not assume that outputs repeat";
        if (answer_.age > answer_.max_age) {
            return fmt::format("the last complete test is {} old, and max_age is {}",
                               duration_in_words(*answer_.age), duration_in_words(answer_.max_age));
        }
        if (!lack.empty()) return lack;
        if (!answer_.uncovered.empty())
            return "the newest test did not cover " + list_in_words(answer_.uncovered);
        if (answer_.accepted) {
            return fmt::format("outputs do differ, but the divergence of {} is accepted until {}: {}",
                               list_in_words(divergent),
                               format_time(to_microseconds(answer_.accepted->expires_epoch)),
                               in_quotes(answer_.accepted->reason, 200));
        }
        if (!divergent.empty()) {
            return fmt::format(
                "{} {}; {}", list_in_words(divergent), divergent.size() == 1 ? "diverges" : "diverge",
                answer_.allowed_routes.empty() ? "no route is left to rely on"
                                               : "keep to " + list_in_words(answer_.allowed_routes));
        }
        return fmt::format("{} gave the same output every time in a test {} ago",
                           list_in_words(answer_.routes), duration_in_words(answer_.age.value_or(0)));
    }

    const GuardSubject& subject_;
    const LedgerEvidence& evidence_;
    const Trust& trust_;
    double now_;
    GuardAnswer answer_;
};

}  // namespace

std::string name_of(GuardVerdict verdict) {
    return std::array{"NON_DETERMINISTIC", "TEST_STALE", "DIVERGENCE_DETECTED", "DETERMINISM_VERIFIED"}.at(
        static_cast<std::size_t>(verdict));
}

Ruling apply_checks(const GuardState& state) {
    const auto rule = [](GuardVerdict verdict, const std::string& manifest) {
        return Ruling{verdict, sha256_hex(manifest)};
    };
    if (!state.required) return rule(GuardVerdict::NotRequired, R"({"determinism": "NOT_REQUIRED"})");
    const double age = state.now - state.test_epoch.value_or(NAN);
    if (age > state.max_age) return rule(GuardVerdict::Stale, fmt::format("STALE:{:.0f}", age));
    const bool in_time = age >= 0 && age <= state.max_age;  // false for no test, and for any NaN
    if (!in_time || !state.all_covered) return rule(GuardVerdict::Stale, "PARTIAL_TEST");
    if (state.divergent > 0)
        return rule(GuardVerdict::Divergent, fmt::format("DIVERGENT:{}", state.divergent));
    return rule(GuardVerdict::Verified,
                fmt::format(R"({{"age": "{:.0f}", "regions_checked": "ALL", "test_epoch": "{:.0f}"}})", age,
                            state.test_epoch.value_or(0)));
}

GuardSubject subject_of(const Suite& suite) {
    GuardSubject subject{suite.function, suite_digest(suite), {}, suite.determinism};
    for (const Route& route : suite.routes) subject.routes.push_back(route.name);
    return subject;
}

GuardAnswer judge(const GuardSubject& subject, const LedgerEvidence& evidence, const Trust& trust, double now,
                  const Names& routes) {
    return Judge(subject, evidence, trust, now, chosen_routes(subject.routes, routes)).answer();
}

std::vector<Check> budget_on(const Names& routes, const std::vector<Check>& checks) {
    return checks_where(checks, [&](const Check& check) {
        return is_of_budget(check) && std::ranges::count(routes, check.route) > 0;
    });
}

std::string duration_in_words(double seconds) {
    if (seconds < 120) return fmt::format("{:.0f} s", seconds);
    if (seconds < 7200) return fmt::format("{:.0f} min", seconds / 60);
    if (seconds < 172800) return fmt::format("{:.3g} h", seconds / 3600);
    return seconds < 100 * 86400 ? fmt::format("{:.3g} days", seconds / 86400)
                                 : fmt::format("{:.0f} days", seconds / 86400);
}

}  // namespace isoprobe
