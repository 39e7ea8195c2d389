#include "engine/report/formats/json_report.h"

#include "engine/analysis/redacted.h"
#include "engine/base/json_values.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/audit_report.h"
#include "engine/report/document/comparison_report.h"
#include "engine/report/document/wording.h"
#include "engine/report/formats/budget_json.h"
#include "engine/report/formats/episodes_json.h"
#include "engine/report/formats/findings_json.h"
#include "engine/report/formats/routing_json.h"

namespace isoprobe {
namespace {

/// Every pair of the commonest variants is listed; each rarer one is set against the commonest alone.
constexpr std::size_t variants_paired_fully = 8;

OrderedJson by_level(const ByLevel<Metric>& metrics, const Eval& eval) {
    OrderedJson object;
    for (const Level level : exact_levels) object[name_of(level)] = or_null(metrics[level]);
    object[name_of(Level::Actions)] = or_null(metrics[Level::Actions]);
    if (eval.level == Level::Meaning) object[name_of(eval.level)] = or_null(metrics[eval.level]);
    return object;
}

OrderedJson interval_json(const std::optional<Interval>& interval) {
    return interval ? OrderedJson::array({interval->low, interval->high}) : OrderedJson();
}

OrderedJson rate_json(const Rate& rate) {
    return {{"mean", or_null(rate.mean)},
            {"p10", or_null(rate.p10)},
            {"p5", or_null(rate.p5)},
            {"worst", or_null(rate.worst)},
            {"per_rollout", rate.per_rollout},
            {"interval", interval_json(rate.on_dataset)},
            {"new_cases_interval", interval_json(rate.new_cases)},
            {"unsteady", rate.unsteady}};
}

OrderedJson field_json(const FieldResult& field) {
    return {
        {"path", field.path}, {"agreement", or_null(field.agreement)}, {"baseline", or_null(field.baseline)}};
}

OrderedJson slices_json(const std::vector<Slice>& slices, const char* key, const Eval& eval) {
    const auto answer_json = [](const std::pair<std::string, int>& answer) {
        return OrderedJson{{"answer", answer.first}, {"replies", answer.second}};
    };
    return list(slices, [&](const Slice& slice) {
        return OrderedJson{{key, slice.name},
                           {"cases", slice.cases},
                           {"replies", slice.replies},
                           {name_of(eval.main_rate()), or_null(slice.rate())},
                           {"baseline", or_null(slice.baseline)},
                           {"became", list(slice.became, answer_json)}};
    });
}

OrderedJson proposal_json(const Proposal& proposal) {
    OrderedJson fields = OrderedJson::object();
    for (const FieldRule& rule : proposal.fields)
        fields[rule.path] = rule.tolerance > 0 ? OrderedJson{{"tolerance", rule.tolerance}}
                                               : OrderedJson(rule.ignored ? "ignore" : "meaning");
    return {{"level", proposal.level ? OrderedJson(name_of(*proposal.level)) : OrderedJson()},
            {"fields", fields}};
}

/// Its error rates are those of the main rate's gate.
OrderedJson budget_json(const RouteResult& route, const Eval& eval) {
    const std::optional<Budget>& budget = route.rate_to_calibrate(eval.main_rate()).budget;
    if (!budget) return nullptr;
    const auto gate_of = [](const Rate& rate) {
        return rate.budget ? OrderedJson(rate.budget->gate) : OrderedJson();
    };
    return {{"pass_rate", gate_of(route.pass_rate)},
            {"agreement", gate_of(route.own_agreement)},
            {"rollouts", budget->rollouts},
            {"false_alarm", budget->false_alarm},
            {"detectable_drop", budget->detectable_drop},
            {"provisional", budget->provisional}};
}

OrderedJson logprobs_json(const std::optional<LogprobEvidence>& evidence) {
    if (!evidence) return nullptr;
    return {{"cases_compared", evidence->cases_compared},
            {"cases_moved", evidence->cases_moved},
            {"largest_spread",
             or_null(evidence->cases_compared > 0 ? Metric(evidence->largest_spread) : std::nullopt)},
            {"tokens_checked", evidence->tokens_checked},
            {"tokens_below_top", evidence->tokens_below_top}};
}

class EvalJson {
public:
    EvalJson(const Analysis& analysis, const EvalResult& result)
        : analysis_(analysis), suite_(*analysis.suite), eval_(suite_.evals[result.eval]), result_(result) {}

    OrderedJson build() const {
        OrderedJson report{
            {"schema", 1},
            {"function", suite_.function},
            {"version", or_null(suite_.version)},
            {"eval", eval_.name},
            {"run", analysis_.path},
            {"time", format_time(analysis_.created_us, "%FT%TZ")},
            {"git_commit", or_null(analysis_.git_commit)},
            {"state",
             std::array{"unfinished", "finished", "cancelled"}.at(static_cast<std::size_t>(analysis_.state))},
            {"cancelled_by", or_null(analysis_.cancelled_by)},
            {"shard", analysis_.design.shard ? OrderedJson{{"number", analysis_.design.shard->number},
                                                           {"count", analysis_.design.shard->count}}
                                             : OrderedJson()},
            {"vantages", replies_by_vantage(result_)},
            {"merge_notes", merge_notes(analysis_)},
            {"level", name_of(eval_.level)},
            {"gate", gate()},
            {"sequential", sequential_json(suite_, result_)},
            {"cases_left_out", eval_.cases_left_out},
            {"evals_left_out", suite_.evals_left_out},
            {"scored_again", analysis_.scored_again},
            {"audit", result_.audit ? audit_json(*result_.audit) : OrderedJson()},
            {"routes", list(result_.routes, [&](const RouteResult& each) { return route(each); })},
            {"untested_fallbacks", names(analysis_.untested_fallbacks)},
            {"traffic_weighted_pass_rate", or_null(result_.traffic_weighted_rate)},
            {"judge", judge()},
            {"scoring_faults", analysis_.scoring_faults},
            {"baseline_notes", analysis_.baseline_notes},
            {"calibration", calibration()},
            {"compatible",
             list(result_.compatible, [&](const std::vector<int>& group) { return names(group); })},
            {"largest_group_tied", result_.largest_group_tied},
            {"divergent", names(result_.divergent)},
            {"unknown", names(result_.unknown)},
            {"differs", pairs(RoutePair::Finding::Differs)},
            {"too_few_rollouts", pairs(RoutePair::Finding::TooFewRollouts)},
            {"outliers", names(result_.outliers)}};
        report["episodes"] = episodes_json(eval_, result_);
        add_findings_json(analysis_, result_, report);
        report["varying_cases"] = varying_cases();
        add_routing_json(analysis_, result_, report);
        return report;
    }

private:
    OrderedJson names(const std::vector<int>& routes) const { return route_names(suite_, routes); }

    OrderedJson gate() const {
        OrderedJson gate = gate_json(result_.gate.checks);
        gate["summary"] = lower_case(verdict_line(result_.gate.verdict, suite_, result_.eval));
        return gate;
    }

    OrderedJson route(const RouteResult& measured) const {
        const Route& spec = suite_.routes[measured.route];
        auto served = measured.served;
        for (const char* always : {"model", "fingerprint", "region"}) served[always];
        return {
            {"name", spec.name},
            {"region", or_null(spec.region)},
            {"fallback", spec.fallback},
            {"cases", eval_.cases.size()},
            {"rollouts", eval_.rollouts},
            {"ok", measured.ok},
            {"errors", measured.errors},
            {"cached", measured.cached},
            {"replayed", measured.replayed},
            {"missing", measured.missing()},
            {"unscored", measured.unscored},
            {"retries", measured.retries},
            {"throttled", measured.throttled},
            {"unmatched", measured.unmatched},
            {"empty", measured.empty},
            {"cases_without_reply", measured.cases_without_reply},
            {"finish_reasons", measured.finish_reasons},
            {"error_messages", measured.error_messages},
            {"stopped", or_null(measured.stopped)},
            {"notes", measured.notes},
            {"served", served},
            {"attributes", measured.attributes},
            {"gate",
             {{"pass_rate", or_null(measured.pass_rate.gate)},
              {"agreement", or_null(measured.agreement.gate)},
              {"verdict", name_of(measured.verdict)}}},
            {"pass_rate", rate_json(measured.pass_rate)},
            {"agreement", rate_json(measured.agreement)},
            {"unjudged", measured.unjudged},
            {"fields", list(measured.fields, field_json)},
            {"labels", slices_json(measured.labels, "label", eval_)},
            {"groups", slices_json(measured.groups, "value", eval_)},
            {"baseline", against_baseline(measured)},
            {"pass_hat", measured.pass_hat},
            {"stability", name_of(measured.stability)},
            {"doubt", or_null(measured.evidence.doubt)},
            {"divergence_bound",
             {{"repeat", or_null(measured.repeat_bound)}, {"new_case", or_null(measured.new_case_bound)}}},
            {"identical", by_level(measured.identical, eval_)},
            {"pairwise_agreement", by_level(measured.pairwise_agreement, eval_)},
            {"episodes", episodes_json(measured.episodes)},
            {"logprobs", logprobs_json(measured.logprobs)},
            {"cases_with_varying_reasoning", measured.cases_with_varying_reasoning},
            {"prompt_limit",
             measured.prompt_limit ? OrderedJson(measured.prompt_limit->tokens) : OrderedJson()},
            {"splits", splits_json(measured)},
            {"attribution", attribution_json(measured.attribution)},
            {"backends", backends_json(measured)},
            {"budget", budget_json(measured, eval_)}};
    }

    OrderedJson against_baseline(const RouteResult& measured) const {
        if (!measured.against_baseline) return nullptr;
        std::vector<std::string> cases;
        for (const ChangedCase& each : measured.against_baseline->cases)
            cases.push_back(eval_.cases[each.index].name);
        return baseline_result_json(*measured.against_baseline, cases);
    }

    OrderedJson judge() const {
        if (!result_.judge) return nullptr;
        return {{"outputs", result_.judge->outputs},
                {"split", result_.judge->split},
                {"agreement", or_null(result_.judge->agreement)}};
    }

    OrderedJson calibration() const {
        const std::string rate = name_of(eval_.main_rate());
        const double unseen = analysis_.false_alarms ? analysis_.false_alarms->unseen_spells : 0;
        const auto error_rates = [&](const GateErrorRates& each) {
            return OrderedJson{{"rollouts", each.rollouts},
                               {"false_alarm", std::min(1.0, each.false_alarm + unseen)},
                               {"detectable_drop", each.detectable_drop},
                               {"baseline_drop", each.baseline_drop}};
        };
        const auto noisy = [&](const NoisyCase& each) {
            return OrderedJson{
                {"case", eval_.cases[each.index].name}, {rate, each.rate}, {"share", each.share}};
        };
        const auto calibrated = [&](const RouteCalibration& each) {
            return OrderedJson{{"name", suite_.routes[each.route].name},
                               {rate, each.gate},
                               {"by_rollouts", list(each.by_rollouts, error_rates)},
                               {"noisy_cases", list(each.noisy_cases, noisy)}};
        };
        const Calibration& found = result_.calibration;
        return {{"pass_rate", or_null(eval_.is_scored() ? found.gate : Metric())},
                {"agreement", or_null(result_.agreement_calibration.gate)},
                {"false_alarm",
                 analysis_.false_alarms ? OrderedJson(analysis_.false_alarms->total()) : OrderedJson()},
                {"false_alarm_parts", false_alarm_parts_json(analysis_.false_alarms)},
                {"occasions", analysis_.coverage.occasions},
                {"proposal", proposal_json(result_.proposal)},
                {"routes", list(found.routes, calibrated)},
                {"warnings", found.warnings}};
    }

    OrderedJson pairs(RoutePair::Finding finding) const {
        OrderedJson array = OrderedJson::array();
        for (const RoutePair& pair : result_.pairs) {
            if (pair.finding != finding) continue;
            array.push_back({{"routes", names({pair.first, pair.second})},
                             {"p", or_null(pair.p)},
                             {"outright", pair.is_deterministic},
                             {"cases", case_names(eval_, pair.cases)}});
        }
        return array;
    }

    OrderedJson variant(const Variant& found) const {
        OrderedJson counts = OrderedJson::object();
        for (std::size_t column = 0; column < found.counts.size(); ++column) {
            if (found.counts[column] > 0)
                counts[suite_.routes[result_.routes[column].route].name] = found.counts[column];
        }
        OrderedJson json{{"text", found.compared}, {"counts", counts}};
        if (found.conflict) json["conflict"] = *found.conflict;
        return json;
    }

    static OrderedJson divergences(const std::vector<Variant>& variants) {
        OrderedJson array = OrderedJson::array();
        for (std::size_t second = 1; second < variants.size() && !is_redacted(variants[0]); ++second) {
            for (std::size_t first = 0; first < (second < variants_paired_fully ? second : 1); ++first) {
                array.push_back({{"variants", {first, second}}});
                array.back().update(divergence_json(first_divergence(variants[first], variants[second])));
            }
        }
        return array;
    }

    OrderedJson varying_cases() const {
        OrderedJson array = OrderedJson::array();
        for (std::size_t index = 0; index < result_.cases.size(); ++index) {
            const std::vector<Variant>& variants = result_.cases[index].variants;
            if (variants.size() < 2) continue;
            array.push_back({{"case", eval_.cases[index].name},
                             {"variants", list(variants, [&](const Variant& each) { return variant(each); })},
                             {"partings", divergences(variants)}});
        }
        return array;
    }

    const Analysis& analysis_;
    const Suite& suite_;
    const Eval& eval_;
    const EvalResult& result_;
};

}  // namespace

OrderedJson gate_json(const std::vector<Check>& checks) {
    const auto check_json = [](const Check& check) {
        return OrderedJson{{"check", check.name},
                           {"eval", check.eval},
                           {"route", check.route},
                           {"result", name_of(check.result)},
                           {"reason", or_null(check.reason)}};
    };
    return {{"verdict", name_of(verdict_of(checks))},
            {"reasons", reasons_of(checks)},
            {"checks", list(checks, check_json)}};
}

std::string calibration_json(const Analysis& analysis, const std::optional<GateChoice>& choice) {
    std::string lines;
    for (const EvalResult& result : analysis.evals) {
        OrderedJson report = EvalJson(analysis, result).build();
        report["calibration"]["choice"] = gate_choice_json(choice);
        lines += dump(report) + "\n";
    }
    return lines;
}

std::string json_report(const Analysis& analysis) {
    std::string lines;
    for (const EvalResult& result : analysis.evals) lines += dump(EvalJson(analysis, result).build()) + "\n";
    return lines;
}

}  // namespace isoprobe
