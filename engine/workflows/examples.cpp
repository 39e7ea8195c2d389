#include "engine/workflows/examples.h"

#include <algorithm>

#include "engine/analysis/causes/backends.h"
#include "engine/scoring/reply_comparer.h"

namespace isoprobe {
namespace {

class ExampleFinder {
public:
    ExampleFinder(const OpenedRun& run, const EvalResult& result, const RankedRoute& ranked)
        : run_(run),
          eval_(run.analysis->suite->evals[result.eval]),
          result_(result),
          route_(*ranked.route),
          cause_(ranked.cause),
          backend_(cause_ == nullptr ? nullptr : blamed_backend(route_, *cause_)),
          wants_wrong_(eval_.is_scored() && ranked.trouble == Trouble::Failed &&
                       ranked.kind == RateKind::PassRate),
          has_fallen_(ranked.before.has_value()) {}

    std::vector<Example> since_the_baseline() const {
        std::vector<Example> examples;
        if (!route_.against_baseline) return examples;
        for (const ChangedCase& each : route_.against_baseline->cases) {
            if (each.old_hits < 0.8 * each.old_replies) continue;
            const TwoTexts texts = each.conflict.value_or(TwoTexts{each.before, each.after});
            Example example{result_.eval,
                            route_.route,
                            each.index,
                            Example::Source::Baseline,
                            each.aspect.starts_with('/') ? each.aspect : "",
                            texts[0],
                            texts[1],
                            each.replies - each.hits};
            if (backend_ != nullptr && !take_odd_reply(example)) continue;
            if (example.before != example.after) examples.push_back(std::move(example));
        }
        return examples;
    }

    std::vector<Example> within_the_run() const {
        std::vector<Example> examples;
        for (int index = 0; index < std::ssize(result_.cases); ++index) {
            Example example{result_.eval, route_.route, index};
            if (take_usual_reply(example) && take_odd_reply(example)) examples.push_back(std::move(example));
        }
        return examples;
    }

    bool supports_the_cause(const Example& example) const {
        return cause_ != nullptr && std::ranges::count(cause_->detail.cases, example.case_index) > 0;
    }

private:
    /// In the baseline, this route nearly always got the case right, or else gave its commonest reply.
    bool was_steady(int case_index) const {
        const RouteResult* route = run_.baseline->route(result_.eval, route_.route);
        if (route == nullptr) return false;
        const std::size_t column = run_.baseline->eval(result_.eval)->column_of(route->route);
        const CaseResult& earlier = *run_.baseline->of_case(result_.eval, case_index);
        const CaseOnRoute& cell = earlier.routes[column];
        return cell.ok > 0 &&
               (wants_wrong_ ? cell.passes : earlier.variants[0].counts[column]) >= 0.8 * cell.ok;
    }

    bool take_usual_reply(Example& example) const {
        const std::vector<Variant>& now = result_.cases[example.case_index].variants;
        if (now.empty()) return false;
        const bool has_past = run_.baseline &&
                              run_.baseline->times_seen(result_.eval, example.case_index, now[0]) &&
                              was_steady(example.case_index);
        const std::vector<Variant>& variants =
            has_past ? run_.baseline->of_case(result_.eval, example.case_index)->variants : now;
        const auto usual = std::ranges::find_if(
            variants, [&](const Variant& each) { return !wants_wrong_ || 2 * each.passes > each.scored; });
        // What the baseline had wrong too is no part of what changed.
        if (run_.baseline && !has_past && has_fallen_) return false;

        if (usual != variants.end()) {
            example.source = has_past ? Example::Source::Baseline : Example::Source::ThisRun;
            example.before = usual->compared;
            return true;
        }
        example.source = Example::Source::Expected;
        example.before = eval_.cases[example.case_index].expected.value_or("");
        return !example.before.empty();
    }

    int times_given(int case_index, const Variant& variant) const {
        if (backend_ == nullptr) return variant.counts[result_.column_of(route_.route)];
        const auto found = backend_->misses.find({case_index, variant.form});
        return found == backend_->misses.end() ? 0 : found->second;
    }

    bool take_odd_reply(Example& example) const {
        example.count = 0;
        int most = 0;
        for (const Variant& variant : result_.cases[example.case_index].variants) {
            const int count = times_given(example.case_index, variant);
            if (count == 0 || (wants_wrong_ && (variant.passes > 0 || variant.scored == 0))) continue;
            const std::string text =
                example.field.empty() ? variant.compared : field_in_reply(variant.compared, example.field);
            if (text == example.before) continue;
            if (count > most) example.after = text;
            most = std::max(most, count);
            example.count += count;
        }
        if (backend_ != nullptr) example.backend = backend_->value;
        return example.count > 0;
    }

    const OpenedRun& run_;
    const Eval& eval_;
    const EvalResult& result_;
    const RouteResult& route_;
    const Cause* cause_;
    const BackendResult* backend_;
    bool wants_wrong_, has_fallen_;
};

}  // namespace

std::vector<Example> examples_of(const OpenedRun& run, const EvalResult& result, const RankedRoute& ranked,
                                 std::size_t most) {
    const ExampleFinder finder(run, result, ranked);
    std::vector<Example> examples = finder.since_the_baseline();
    if (examples.empty()) examples = finder.within_the_run();
    std::ranges::stable_sort(examples, std::greater{}, &Example::count);
    std::stable_partition(examples.begin(), examples.end(),
                          [&](const Example& each) { return finder.supports_the_cause(each); });
    examples.resize(std::min(most, examples.size()));
    return examples;
}

}  // namespace isoprobe
