#include "engine/receipts/test_summary.h"

#include <algorithm>
#include <set>

#include "engine/analysis/replies.h"
#include "engine/base/digest.h"
#include "engine/base/text.h"
#include "engine/receipts/findings.h"

namespace isoprobe {
namespace {

/// What the backend said of itself, reply by reply.
std::vector<std::pair<std::int64_t, ValueId>> served_in_order(const Run& run, int route) {
    std::vector<std::pair<std::int64_t, ValueId>> served;
    for (const std::vector<Grid>& grids : run.grids) {
        for (const Outcome& outcome : grids[route].cells) {
            if (outcome.ok()) served.emplace_back(outcome.started_us, outcome.served);
        }
    }
    std::ranges::sort(served);
    return served;
}

void note_reported(const Run& run, int route, RouteRecord& record) {
    struct Span {
        int first, last;
    };
    std::map<std::string, std::map<std::string, Span>> spans;
    int position = 0;
    for (const auto& [time, served] : served_in_order(run, route)) {
        for (const auto& [attribute, value] : run.attributes[served]) {
            if (spans[attribute].size() <= most_reported_values)
                spans[attribute].try_emplace(value, Span{position, position}).first->second.last = position;
        }
        ++position;
    }
    bool interleaved = false;
    for (const auto& [attribute, values] : spans) {
        if (values.size() > most_reported_values) continue;
        for (const auto& [value, span] : values) record.reported[attribute].push_back(printable(value));
        if (values.size() == 1 || !names_a_backend(attribute)) continue;
        Span older = values.begin()->second;
        Span newer = values.rbegin()->second;
        if (newer.first < older.first) std::swap(older, newer);
        // Requests in flight at the change may land on either side of it.
        record.switched = true;
        interleaved = interleaved || values.size() > 2 || older.last - newer.first >= record.concurrency;
    }
    record.switched = record.switched && !interleaved;
}

Metric agreement_over_evals(const Analysis& analysis, int route) {
    double hits = 0, replies = 0;
    for (const EvalResult& result : analysis.evals) {
        if (result.column_of(route) == result.routes.size()) continue;
        hits += result.of_route(route).agreement.hits;
        replies += result.of_route(route).agreement.replies;
    }
    return replies > 0 ? hits / replies : Metric();
}

/// One route's metrics, summed over the evals.
class RouteTally {
public:
    void add(const Replies& replies, const RouteResult& route, RouteRecord& record) {
        const int fewest = route.evidence.fewest_usable;
        record.fewest_replies = record.probed ? std::min(record.fewest_replies, fewest) : fewest;
        record.probed = true;
        record.varying_cases += route.varying_cases;
        record.replayed |= route.replayed > 0 && route.lacks_too_many();
        record.warm_cases += route.evidence.warm_cases;
        if (record.doubt.empty()) record.doubt = route.evidence.doubt;
        if (route.pass_rate.mean) {
            passes_ += route.passes;
            scored_ += route.ok - route.unscored;
        }
        stable_ = stable_ && route.stability == Stability::Stable;
        for (int index = 0; stable_ && index < replies.cases(); ++index) {
            const std::string& text = replies.form_text(std::ranges::max(replies.forms(route.route, index)));
            outputs_.add(std::to_string(text.size()) + ":").add(text);
        }
    }

    void finish(RouteRecord& record) {
        if (scored_ > 0) record.pass_rate = passes_ / scored_;
        if (record.varying_cases > 0) record.stability = Stability::Varying;
        if (!record.probed || !stable_) return;
        record.stability = Stability::Stable;
        record.outputs = to_hex(outputs_.finish());
    }

private:
    Digest outputs_;
    bool stable_ = true;
    double passes_ = 0, scored_ = 0;
};

}  // namespace

TestRecord summarise_test(const Run& run, const Analysis& analysis, const RunEvidence& evidence) {
    const Suite& suite = *run.suite;
    const ObservationDigests digests = evidence.digest();
    TestRecord record{.observations = digests.all, .layout_digest = evidence.layout_digest()};
    record.gate = evidence.gate_record(analysis.checks());
    record.test_epoch = to_epoch(digests.first_us == 0 ? run.created_us : digests.first_us);
    record.last_epoch = std::max(record.test_epoch, to_epoch(digests.last_us));
    for (const Route& route : suite.routes)
        record.routes.push_back({route.name, route.region, route.concurrency});

    std::vector<RouteTally> tallies(suite.routes.size());
    std::set<std::vector<int>> differing;
    Level weakest = Level::Bytes;
    // The guard vouches for equal outputs, so no rule for fields or meaning counts here.
    const bool is_exact = std::ranges::none_of(suite.evals, &Eval::groups_replies);
    const Run exact_run =
        is_exact ? Run()
                 : with_evals(run, [](Eval& eval) { eval.compare_as({.level = eval.exact_level()}); });
    const Analysis exact = is_exact ? Analysis() : analyse(exact_run, Depth::Live);
    for (const EvalResult& result : (is_exact ? analysis : exact).evals) {
        const Replies replies(is_exact ? run : exact_run, result.eval);
        record.cases += replies.cases();
        weakest = std::max(weakest, replies.eval().level);
        for (const RouteResult& route : result.routes)
            tallies[route.route].add(replies, route, record.routes[route.route]);
        for (const RoutePair& pair : result.pairs) {
            if (pair.are_stable && !pair.cases.empty()) differing.insert({pair.first, pair.second});
        }
    }
    record.level = name_of(weakest);
    for (const std::vector<int>& pair : differing) record.differing.push_back(route_names(suite, pair));
    for (int route = 0; route < std::ssize(tallies); ++route) {
        if (const std::set<int>& loads = run.route_statuses[route].concurrencies; !loads.empty())
            record.routes[route].concurrency = *loads.begin();  // the load that all of it bore
        tallies[route].finish(record.routes[route]);
        note_reported(run, route, record.routes[route]);
        record.routes[route].agreement = agreement_over_evals(analysis, route);
        record.routes[route].observations = digests.routes[route];
    }
    return record;
}

void conclude_test(TestRecord& record, const Determinism& rules) {
    Names all, stable;
    for (const RouteRecord& route : record.routes) {
        all.push_back(route.name);
        if (route.stability == Stability::Stable) stable.push_back(route.name);
        if (route.stability == Stability::Varying || shortfall(record, route.name, rules).empty())
            record.covered.push_back(route.name);
    }
    const RouteGroups groups = group_by_findings(all, stable, findings_of(record), record);
    record.compatible = groups.compatible;
    record.divergent = groups.divergent;
    record.result = record.complete && record.covered == all ? "pass" : "incomplete";
    if (!record.divergent.empty() || !record.differing.empty()) record.result = "fail";
}

}  // namespace isoprobe
