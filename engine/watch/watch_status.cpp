#include "engine/watch/watch_status.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

std::string label(const char* name, const std::string& value) {
    const std::string escaped = replace_all(replace_all(repair_utf8(value), "\\", "\\\\"), "\"", "\\\"");
    return fmt::format("{}=\"{}\"", name, replace_all(escaped, "\n", "\\n"));
}

class MetricsPage {
public:
    explicit MetricsPage(const GuardAnswer& answer) : answer_(answer) {}

    void family(const std::string& name, const char* help) {
        name_ = "isoprobe_" + name;
        text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                            name.ends_with("_total") ? "counter" : "gauge");
    }
    /// A metric that is not known has no sample.
    void sample(Metric value, const std::string& labels = "") {
        if (value)
            text +=
                fmt::format("{}{{{}{}}} {}\n", name_, label("function", answer_.function), labels, *value);
    }
    void one(const std::string& name, const char* help, Metric value) {
        family(name, help);
        sample(value);
    }
    void by_route(const std::string& name, const char* help,
                  const std::function<Metric(const std::string&)>& of) {
        family(name, help);
        for (const std::string& route : answer_.routes) sample(of(route), "," + label("route", route));
    }

    std::string text;

private:
    const GuardAnswer& answer_;
    std::string name_;
};

}  // namespace

WatchStatus::WatchStatus(const std::string& suite_path, Trust trust, Names routes)
    : guard_(suite_path, std::move(trust)), last_subject_(guard_.subject()), routes_(std::move(routes)) {
    guard_.ask(now_epoch(), routes_);
}

GuardAnswer WatchStatus::ask(const Names& routes) {
    const std::lock_guard lock(mutex_);
    GuardAnswer answer = ask_guard(routes);
    if (last_checks_) answer.budget = budget_on(answer.routes, *last_checks_);
    return answer;
}

GuardAnswer WatchStatus::ask_guard(const Names& routes) {
    bool suite_is_read = false;
    try {
        last_subject_ = guard_.subject();
        suite_is_read = true;
        return guard_.ask(now_epoch(), routes.empty() ? routes_ : routes, fault_);
    } catch (const InputError& error) {
        if (suite_is_read && !routes.empty()) throw;
        last_subject_.rules.required = true;
        return judge(last_subject_,
                     {.fault = "the suite cannot be used (" + printable(error.what(), 400) + ")"}, {},
                     now_epoch());
    }
}

void WatchStatus::end_round(std::vector<Check> checks, const std::string& fault) {
    const std::lock_guard lock(mutex_);
    if (!fault.empty()) {
        for (const std::string& route : last_subject_.routes)
            checks.push_back({check_name::replies, "", route, CheckResult::NotMade,
                              "was not tested, as the last round failed"});
    }
    last_checks_ = std::move(checks);
    fault_ = fault;
}

std::string metrics_text(const GuardAnswer& answer, const WatchCounters& counters) {
    MetricsPage page(answer);
    const TestRecord* test = answer.test ? &answer.test->record : nullptr;
    page.one("guard_proceed", "1 for PROCEED, 0 for HALT.", answer.proceeds());
    page.family("guard_verdict", "1 for the current verdict.");
    for (const GuardVerdict verdict : all_guard_verdicts)
        page.sample(verdict == answer.verdict, "," + label("verdict", name_of(verdict)));
    const Verdict gate = verdict_of(answer.budget);
    page.one("gate_passed", "1 if every check of the budget held in the last round, else 0.",
             gate == Verdict::None ? Metric() : Metric(gate == Verdict::Pass));
    page.family("gate_verdict", "1 for the budget's verdict in the last round.");
    for (const Verdict verdict : all_verdicts)
        page.sample(verdict == gate, "," + label("verdict", name_of(verdict)));
    page.one("divergence_accepted", "1 while an acceptance lifts a divergence.", answer.accepted.has_value());
    page.one("test_age_seconds", "The age of the newest complete test.", answer.age);
    page.one("test_max_age_seconds", "The age at which it goes stale.", answer.max_age);

    const auto among = [](const Names& names) {
        return [&names](const std::string& route) { return Metric(std::ranges::count(names, route)); };
    };
    const auto record_of = [&](const std::string& route) {
        return test == nullptr ? nullptr : test->find(route);
    };
    page.by_route("route_allowed", "1 if a caller may use the route.", among(answer.allowed_routes));
    page.by_route("route_divergent", "1 while a divergence of the route stands.",
                  among(answer.groups.divergent));
    page.by_route("route_uncovered", "1 if the test does not cover the route.", among(answer.uncovered));
    page.by_route("route_drifted", "1 if its outputs changed between its last two tests.",
                  [&](const auto& route) {
                      const auto changed = [&](const Drift& drift) {
                          return drift.route == route && drift.outputs_changed;
                      };
                      return test == nullptr ? Metric() : Metric(std::ranges::any_of(test->drift, changed));
                  });
    page.by_route("route_varying_cases", "Cases with several variants in the test.", [&](const auto& route) {
        const RouteRecord* record = record_of(route);
        return record == nullptr || record->stability == Stability::Unknown ? Metric()
                                                                            : Metric(record->varying_cases);
    });
    page.by_route("route_gate_passed", "1 if the route held its budget in the last round, else 0.",
                  [&](const auto& route) {
                      const Verdict own = verdict_of(budget_on({route}, answer.budget));
                      return own == Verdict::None ? Metric() : Metric(own == Verdict::Pass);
                  });
    page.by_route("route_pass_ratio", "The pass rate in the test.", [&](const auto& route) {
        return record_of(route) == nullptr ? Metric() : record_of(route)->pass_rate;
    });
    page.by_route("route_agreement_ratio", "The share of replies that agreed with the usual one in the test.",
                  [&](const auto& route) {
                      return record_of(route) == nullptr ? Metric() : record_of(route)->agreement;
                  });

    page.one("watch_rounds_total", "Rounds that have ended.", double(counters.rounds));
    page.one("watch_failed_rounds_total", "Rounds that could not be run or recorded.",
             double(counters.failed_rounds));
    page.one("watch_requests_total", "Requests that were answered or given up.", double(counters.requests));
    page.one("watch_webhook_failures_total", "Webhook calls that failed.", double(counters.webhook_failures));
    return page.text;
}

}  // namespace isoprobe
