#include "engine/receipts/drift.h"

#include <algorithm>

#include "engine/analysis/changes/run_pair.h"
#include "engine/analysis/variance/agreement.h"
#include "engine/analysis/variance/similarity.h"
#include "engine/base/error.h"
#include "engine/receipts/findings.h"
#include "engine/receipts/suite_digest.h"
#include "engine/store/placeholder.h"
#include "engine/store/run_reader.h"

namespace isoprobe {
namespace {

/// The test is repeated every round, so the usual 0.05 would cry wolf daily.
constexpr double drift_significance = 0.001;
constexpr std::size_t most_cases_named = 5;

struct PastTest {
    SignedTest test;
    std::string run_path;
};

/// Those that the guard could still rely on, and one more. The last link is first, whatever its date.
std::vector<PastTest> read_past(const Ledger& ledger, const std::string& suite_digest,
                                const std::string& run_id, double test_epoch, double max_age) {
    std::vector<PastTest> past;
    ledger.each_complete_test(suite_digest, [&](const LedgerRow& row) {
        try {
            SignedTest test = read_test(read_receipt(row.envelope));
            if (test.receipt.heading.run_id == run_id) return true;
            past.push_back({std::move(test), row.run_path});
            return test_epoch - past.back().test.record.test_epoch <= max_age;
        } catch (const DamagedReceipt&) {
            return true;  // the guard halts on it
        }
    });
    return past;
}

/// Nothing if its file is gone.
std::optional<Run> run_of(const PastTest& past) try {
    Run run = RunReader(past.run_path).take();
    return run.id == past.test.receipt.heading.run_id ? std::optional(std::move(run)) : std::nullopt;
} catch (const InputError&) {
    return std::nullopt;
}

void compare_replies(const Run& then, const Run& now, int route, bool stable, Drift& drift) {
    if (then.route_statuses.size() != now.route_statuses.size()) return;
    for (const Match evals : match_evals(*then.suite, *now.suite)) {
        const Run both = RunPair(then, now, evals).side_by_side({route, route}, false);
        const Replies replies(both, 0);
        if (stable) {
            for (const int index : unequal_cases(replies, new_side, old_side)) {
                // A redacted copy keeps its receipts.
                if (drift.cases.size() < most_cases_named)
                    drift.cases.push_back(redacted_name(replies.eval().cases[index].name));
            }
            continue;
        }
        Similarity similarity(replies);
        const auto compared = compare_rollouts(replies, new_side, {old_side}, std::ref(similarity));
        if (!compared) continue;
        const double p = permutation_p(compared->total, Statistic::Separation) * double(now.grids.size());
        if (p <= drift.p.value_or(drift_significance)) drift.p = p;
    }
    drift.outputs_changed |= drift.p.has_value();
}

/// Whether an odd one out has joined the others, or a change was undone. Undoing that is a change again, or a
/// route could flip for ever.
bool has_returned(const RouteRecord& route, const TestRecord& last, const std::vector<PastTest>& past) {
    const std::vector<Names>& groups = last.compatible;
    const bool stood_apart = std::ranges::count(last.divergent, route.name) > 0 ||
                             (groups.size() > 1 && groups[0].size() == groups[1].size());
    bool returned = stood_apart && std::ranges::count(last.routes, route.outputs, &RouteRecord::outputs) > 0;
    std::optional<bool> last_change_returned;
    for (const PastTest& each : past) {
        const RouteRecord* then = each.test.record.find(route.name);
        returned = returned || (then != nullptr && then->outputs == route.outputs);
        for (const Drift& drift : each.test.record.drift) {
            if (drift.route == route.name && drift.outputs_changed && !last_change_returned)
                last_change_returned = drift.returned;
        }
    }
    return returned && last_change_returned != true;
}

bool asks_alike(const Suite& now, const Eval& eval, const Suite& then, const Eval& earlier) {
    return eval.name == earlier.name && eval.sampling == earlier.sampling && eval.level == earlier.level &&
           eval.extract == earlier.extract &&
           suite_digest({.routes = now.routes}) == suite_digest({.routes = then.routes});
}

/// The cases that got one output from the route each time in both runs, but not the same one.
Names changed_cases(const Replies& now, const Replies& then, int route) {
    const auto only_output = [&](const Replies& replies, int index) -> const std::string* {
        const std::vector<Tally> forms = tally(replies.forms(route, index, replies.eval().exact_level()));
        return forms.size() == 1 && forms[0].count > 1 ? &replies.form_text(forms[0].form) : nullptr;
    };
    Names cases;
    for (const Match each : match_cases(then.eval(), now.eval())) {
        const Case& asked = now.eval().cases[each.after];
        const std::string *before = only_output(then, each.before), *after = only_output(now, each.after);
        if (before != nullptr && after != nullptr && *before != *after &&
            asked.messages == then.eval().cases[each.before].messages)
            cases.push_back(redacted_name(asked.name));
    }
    return cases;
}

/// A run of only some cases has no digest of outputs to compare, so it is set against the last test's file.
std::vector<Drift> drift_of_some_cases(const Run& run, const TestRecord& record, const PastTest& last) {
    const std::optional<Run> earlier = run_of(last);
    std::vector<Drift> found;
    if (!earlier) return found;
    for (const Match evals : match_evals(*earlier->suite, *run.suite)) {
        const Replies now(run, evals.after), then(*earlier, evals.before);
        if (!asks_alike(now.suite(), now.eval(), then.suite(), then.eval())) continue;
        for (int route = 0; route < std::ssize(record.routes); ++route) {
            const RouteRecord& ours = record.routes[route];
            const RouteRecord* theirs = last.test.record.find(ours.name);
            if (theirs == nullptr || theirs->stability != Stability::Stable ||
                ours.stability == Stability::Varying ||
                std::ranges::count(found, ours.name, &Drift::route) > 0)
                continue;
            Names cases = changed_cases(now, then, route);
            if (cases.empty()) continue;
            cases.resize(std::min(cases.size(), most_cases_named));
            found.push_back({.route = ours.name,
                             .since_epoch = last.test.record.test_epoch,
                             .outputs_changed = true,
                             .halts = true,
                             .cases = cases,
                             .attributes = reported_changes(theirs->reported, ours.reported)});
        }
    }
    return found;
}

/// Where the last test itself saw a drift, other outputs may be the rollback.
bool has_recent_standard(const std::vector<PastTest>& past, const TestRecord& record, double max_age) {
    return !past.empty() && record.test_epoch - past[0].test.record.test_epoch <= max_age &&
           std::ranges::none_of(past[0].test.record.drift, &Drift::halts);
}

}  // namespace

std::vector<Drift> find_drift(const Run& run, const TestRecord& record, const Ledger& ledger,
                              const std::string& suite_digest) {
    const double max_age = run.suite->determinism.max_age_seconds;
    const std::vector<PastTest> past = read_past(ledger, suite_digest, run.id, record.test_epoch, max_age);
    if (!record.all_cases) {
        return has_recent_standard(past, record, max_age) && run.design.is_gated()
                   ? drift_of_some_cases(run, record, past[0])
                   : std::vector<Drift>();
    }
    std::map<const PastTest*, std::optional<Run>> pairings;
    std::vector<Drift> found;
    for (int index = 0; index < std::ssize(record.routes); ++index) {
        const RouteRecord& route = record.routes[index];
        const bool stable = route.stability == Stability::Stable;
        const auto last = std::ranges::find_if(past, [&](const PastTest& each) {
            const RouteRecord* then = each.test.record.find(route.name);
            return then != nullptr && then->stability != Stability::Unknown &&
                   (!stable || then->stability == Stability::Stable);
        });
        if (last == past.end() || route.stability == Stability::Unknown) continue;
        const TestRecord& earlier = last->test.record;
        const RouteRecord& then = *earlier.find(route.name);
        Drift drift{route.name, earlier.test_epoch, stable && then.outputs != route.outputs};
        drift.attributes = reported_changes(then.reported, route.reported);
        drift.returned = drift.outputs_changed && has_returned(route, earlier, past);
        // A change after the guard had stopped vouching for the old outputs broke no promise.
        drift.halts =
            drift.outputs_changed && !drift.returned && record.test_epoch - earlier.test_epoch <= max_age;
        if (drift.outputs_changed || !stable) {
            const auto [pairing, is_new] = pairings.try_emplace(&*last);
            if (is_new) pairing->second = run_of(*last);
            if (const std::optional<Run>& past_run = pairing->second)
                compare_replies(*past_run, run, index, stable, drift);
        }
        if (drift.outputs_changed || !drift.attributes.empty()) found.push_back(std::move(drift));
    }
    return found;
}

}  // namespace isoprobe
