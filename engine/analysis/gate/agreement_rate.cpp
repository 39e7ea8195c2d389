#include "engine/analysis/gate/agreement_rate.h"

#include <algorithm>

#include "engine/analysis/gate/baseline_check.h"
#include "engine/analysis/gate/false_alarm_shares.h"
#include "engine/analysis/gate/new_answers.h"
#include "engine/analysis/gate/slices.h"

namespace isoprobe {
namespace {

FieldResult field_result(const UsualReplies& usual, const std::string& path, const AgreementMarks& marks,
                         int route) {
    std::string before;
    for (int index = 0; index < usual.replies().cases(); ++index)
        before += baseline_marks(usual, path, route, index);
    const Marks& now = (before.empty() ? marks.usual : marks.on_route)[route];
    return {path, MarkCount(now.cells).rate_if_known(), MarkCount(before).rate_if_known()};
}

const KeptAgreement* kept_of(const Replies& replies, int route) {
    const auto kept = replies.run().kept_agreement.find({replies.eval_index(), route});
    return kept == replies.run().kept_agreement.end() ? nullptr : &kept->second;
}

void measure_whole_replies(const UsualReplies& usual, const AgreementMarks& marks, EvalResult& result) {
    const Replies& replies = usual.replies();
    const bool knows_requests = replies.run().design.knows_requests();
    for (RouteResult& route : result.routes) {
        const KeptAgreement* kept = kept_of(replies, route.route);
        const Marks agreed =
            kept != nullptr ? Marks{replies.rollouts(), kept->marks} : marks.usual[route.route];
        route.agreement = measure_rate(agreed, knows_requests);
        route.own_agreement = measure_rate(marks.own[route.route], knows_requests);
        route.own_agreement.unseen_variance = variance_of_luck(marks.own[route.route]);
        route.agreement_marks = agreed.cells;
        for (int index = 0; index < replies.cases(); ++index)
            result.cases[index].routes[result.column_of(route.route)].disagreeing =
                static_cast<int>(std::ranges::count(agreed.of_case(index), mark::miss));
    }
    slice_results(usual, marks.usual, result);
}

}  // namespace

AgreementMarks::AgreementMarks(const UsualReplies& replies, const std::string& aspect_name)
    : own(replies.replies().suite().routes.size(), {replies.replies().rollouts()}),
      usual(own),
      on_route(own) {
    const int rollouts = replies.replies().rollouts();
    for (int index = 0; index < replies.replies().cases(); ++index) {
        const Poll poll = replies.poll(aspect_name, index);
        const std::optional<std::string> everywhere = replies.usual_in_baseline(aspect_name, index);
        for (int route = 0; route < std::ssize(own); ++route) {
            std::string marks;
            for (int rollout = 0; rollout < rollouts; ++rollout) marks += poll.mark(route, rollout);
            own[route].cells += marks;
            usual[route].cells +=
                everywhere ? replies.marks_against(*everywhere, aspect_name, poll, route) : marks;
            const std::optional<std::string> old_route =
                everywhere ? replies.route_in_baseline(route) : std::nullopt;
            const std::optional<std::string> here =
                old_route ? replies.usual_in_baseline(aspect_name, index, *old_route) : std::nullopt;
            on_route[route].cells += here ? replies.marks_against(*here, aspect_name, poll, route)
                                          : std::string(rollouts, mark::unknown);
        }
    }
}

void AgreementMarks::add_to_tests(const UsualReplies& replies, const std::string& name,
                                  std::map<int, std::map<std::string, Marks>>& tests) const {
    std::vector<Marks> seen = seen_marks(replies, name);
    for (int route = 0; route < std::ssize(on_route); ++route) {
        tests[route][name] = on_route[route];
        tests[route][aspect::seen + name] = std::move(seen[route]);
    }
}

void count_unshared_cases(const Replies& replies, EvalResult& result) {
    if (replies.baseline() == nullptr) return;
    for (int index = 0; index < replies.cases(); ++index)
        result.cases_not_in_baseline += int{replies.baseline_case(index) == nullptr};
    result.baseline_cases_not_asked =
        static_cast<int>(replies.baseline()->cases.size()) - replies.cases() + result.cases_not_in_baseline;
}

void measure_agreement_rates(const UsualReplies& usual, EvalResult& result) {
    const Replies& replies = usual.replies();
    const Eval& eval = replies.eval();
    std::map<int, std::map<std::string, Marks>> to_test;
    for (const std::string& name : usual.aspects()) {
        AgreementMarks marks(usual, name);
        if (replies.baseline() != nullptr && !eval.is_scored()) marks.add_to_tests(usual, name, to_test);
        if (name == aspect::reply) measure_whole_replies(usual, marks, result);
        for (RouteResult& route : result.routes) {
            if (name != aspect::reply) route.fields.push_back(field_result(usual, name, marks, route.route));
        }
    }
    if (replies.run().design.is_representative()) count_unshared_cases(replies, result);
    BaselineTests tests(usual, mean_and_case_false_alarm(replies.run(), eval));
    for (RouteResult& route : result.routes) {
        std::ranges::stable_sort(route.fields, {}, [](const FieldResult& field) {
            return std::pair(
                field.baseline ? std::min(0.0, field.agreement.value_or(1) - *field.baseline) : 0,
                field.agreement.value_or(1));
        });
        const KeptAgreement* kept = kept_of(replies, route.route);
        if (replies.baseline() == nullptr && kept != nullptr && kept->baseline_result >= 0) {
            route.against_baseline = {static_cast<CheckResult>(kept->baseline_result),
                                      "the figures are redacted"};
        } else if (replies.baseline() != nullptr || !eval.baseline_file.empty()) {
            if (eval.is_scored()) to_test[route.route][aspect::pass] = pass_marks(replies, route.route);
            route.against_baseline = tests.test(route.route, to_test[route.route]);
        }
    }
}

std::set<TwoTexts> unjudged_pairs(const Run& run, int eval) {
    const Replies replies(run, eval);
    const UsualReplies usual(replies);
    for (const std::string& name : usual.aspects()) {
        if (!replies.comparer().uses_meaning(name)) continue;
        [[maybe_unused]] const AgreementMarks marks(usual, name);  // making them asks for each verdict
    }
    return replies.comparer().unjudged();
}

}  // namespace isoprobe
