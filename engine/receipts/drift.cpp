#include "engine/receipts/drift.h"

#include <algorithm>

#include "engine/analysis/variance/agreement.h"
#include "engine/analysis/variance/similarity.h"
#include "engine/base/error.h"
#include "engine/receipts/findings.h"
#include "engine/receipts/run_evidence.h"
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

/// The last in the chain first, whatever the clock said: those that the guard could still rely on, and one
/// more.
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

/// `now`'s routes, and after them the same routes in the earlier run. Nothing if that run is gone.
std::optional<Run> side_by_side(const Run& now, const PastTest& past) try {
    if (RunEvidence(past.run_path).meta("run_id") != past.test.receipt.heading.run_id) return std::nullopt;
    const RunReader reader(past.run_path);
    const Run& then = reader.run();
    if (then.grids.size() != now.grids.size() || then.route_statuses.size() != now.route_statuses.size())
        return std::nullopt;
    Run both = blank_run(*now.suite);
    both.grids = now.grids;
    both.texts = now.texts;
    const auto offset = static_cast<ValueId>(both.texts.size());
    both.texts.insert(both.texts.end(), then.texts.begin(), then.texts.end());
    for (std::size_t eval = 0; eval < both.grids.size(); ++eval) {
        for (const Grid& old : then.grids[eval]) {
            const Grid& shape = now.grids[eval][0];
            Grid grid{shape.cases, shape.rollouts, std::vector<Outcome>(shape.cells.size())};
            for (int index = 0; index < std::min(grid.cases, old.cases); ++index) {
                for (int rollout = 0; rollout < std::min(grid.rollouts, old.rollouts); ++rollout) {
                    Outcome& cell = grid.cells[grid.index(index, rollout)] = old.at(index, rollout);
                    for (ValueId* text : {&cell.text, &cell.tool_calls}) *text += *text == 0 ? 0 : offset;
                }
            }
            both.grids[eval].push_back(std::move(grid));
        }
    }
    return both;
} catch (const InputError&) {
    return std::nullopt;
}

void compare_replies(const Run& both, int route, bool stable, Drift& drift) {
    const int earlier = route + static_cast<int>(both.suite->routes.size());
    for (int eval = 0; eval < std::ssize(both.grids); ++eval) {
        const Replies replies(both, eval);
        if (stable) {
            for (const int index : unequal_cases(replies, route, earlier)) {
                if (drift.cases.size() < most_cases_named)
                    drift.cases.push_back(redacted_name(
                        replies.eval().cases[index].name));  // a redacted copy keeps its receipts
            }
            continue;
        }
        Similarity similarity(replies);
        const auto compared = compare_rollouts(replies, route, earlier, std::ref(similarity));
        if (!compared) continue;
        const double p = permutation_p(compared->total, Statistic::Separation) * double(both.grids.size());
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

}  // namespace

std::vector<Drift> find_drift(const Run& run, const TestRecord& record, const Ledger& ledger,
                              const std::string& suite_digest) {
    const double max_age = run.suite->determinism.max_age_seconds;
    const std::vector<PastTest> past =
        read_past(ledger, suite_digest, RunEvidence(run.path).meta("run_id"), record.test_epoch, max_age);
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
            if (is_new) pairing->second = side_by_side(run, *last);
            if (const std::optional<Run>& both = pairing->second)
                compare_replies(*both, index, stable, drift);
        }
        if (drift.outputs_changed || !drift.attributes.empty()) found.push_back(std::move(drift));
    }
    return found;
}

}  // namespace isoprobe
