#include "engine/analysis/changes/baseline_summary.h"

#include "engine/analysis/causes/route_facts.h"
#include "engine/analysis/episodes/episode_changes.h"
#include "engine/analysis/gate/new_answers.h"
#include "engine/analysis/gate/rate.h"
#include "engine/analysis/variance/usual_replies.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

class BaselineSummary {
public:
    BaselineSummary(const Run& run, int eval) : replies_(run, eval), usual_(replies_) {
        for (int route = 0; route < std::ssize(run.route_statuses); ++route) {
            if (!run.route_statuses[route].skipped) passes_[route] = pass_marks(replies_, route);
        }
    }

    EvalBaseline make() const {
        const Eval& eval = replies_.eval();
        EvalBaseline baseline{replies_.suite().function,
                              eval.name,
                              comparison_digest(eval),
                              scoring_digest(eval),
                              eval.is_scored(),
                              eval.rollouts,
                              {},
                              {usual_.aspects().begin() + 1, usual_.aspects().end()}};
        for (const auto& [route, marks] : passes_)
            baseline.facts[baseline.routes.emplace_back(name_of_route(route))] = facts_of(replies_, route);
        for (int index = 0; index < replies_.cases(); ++index) {
            BaselineCase& each = baseline.cases.emplace_back(identify(eval.cases[index]));
            for (const std::string& name : usual_.aspects()) add_aspect(name, usual_.poll(name, index), each);
            for (const auto& [route, marks] : passes_) {
                if (eval.is_scored()) add_marks(aspect::pass, route, std::string(marks.of_case(index)), each);
                if (eval.app)
                    baseline.facts[name_of_route(route)][shared_steps_key(eval.cases[index])] = {
                        join(shared_steps(replies_.run(), replies_.eval_index(), route, index), " ")};
            }
        }
        for (const std::string& name : usual_.aspects()) {
            if (!eval.is_scored()) record_seen_values(usual_, name, baseline);
        }
        return baseline;
    }

private:
    const std::string& name_of_route(int route) const { return replies_.suite().routes[route].name; }

    void add_marks(const std::string& name, int route, const std::string& marks, BaselineCase& each) const {
        if (marks != each.marks_of(name, name_of_route(route), replies_.rollouts()))
            each.marks[name][name_of_route(route)] = marks;
    }

    void add_aspect(const std::string& name, const Poll& poll, BaselineCase& each) const {
        const Poll::Value commonest = poll.commonest();
        if (commonest != nullptr && name == aspect::reply) each.usual = *commonest;
        if (commonest != nullptr && name != aspect::reply && *commonest != field_in_reply(each.usual, name))
            each.other_usual[name][every_route] = *commonest;
        for (const auto& [route, passes] : passes_) {
            if (const Poll::Value own = poll.commonest_on(route); own != commonest)
                each.other_usual[name][name_of_route(route)] = *own;
            add_marks(name, route, poll.marks_on(route), each);
        }
    }

    Replies replies_;
    UsualReplies usual_;
    std::map<int, Marks> passes_;  // of each route that was probed
};

}  // namespace

std::string summarise_as_baseline(const Run& run, int eval) {
    return encode_baseline(BaselineSummary(run, eval).make());
}

std::string summarise_as_baseline(const Run& run, int eval, const Eval& rules) {
    if (comparison_digest(run.suite->evals[eval]) == comparison_digest(rules))
        return summarise_as_baseline(run, eval);
    return summarise_as_baseline(with_evals(run,
                                            [&](Eval& each) {
                                                each.compare_as(rules);
                                                if (!run.redacted) each.extract = rules.extract;
                                            }),
                                 eval);
}

}  // namespace isoprobe
