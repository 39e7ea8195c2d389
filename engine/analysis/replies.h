#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/analysis/analysis.h"
#include "engine/scoring/answer.h"
#include "engine/scoring/eval_baseline.h"

namespace isoprobe {

/// One eval's replies, each with the number of its form at every level. Equal numbers are one variant.
class Replies {
public:
    static constexpr int missing = -1;

    Replies(const Run& run, int eval);
    Replies(const Replies&) = delete;

    const Run& run() const { return run_; }
    int eval_index() const { return eval_; }
    const Suite& suite() const { return *run_.suite; }
    const Eval& eval() const { return suite().evals[eval_]; }
    int cases() const { return static_cast<int>(eval().cases.size()); }
    int rollouts() const { return run_.grids[eval_][0].rollouts; }

    /// A case's replies on a route, by rollout.
    std::span<const Outcome> outcomes(int route, int case_index) const;
    std::span<const int> forms(int route, int case_index, Level level) const;
    std::span<const int> forms(int route, int case_index) const {
        return forms(route, case_index, eval().compared_level());
    }

    /// Whether there are forms at the level `actions`: with an app or tool calls, or if that is compared.
    bool has_actions() const { return has_actions_; }

    /// Of any reply to this eval, also an experiment's.
    int form_of(const Outcome& outcome, Level level) const;
    /// The reply as a variant with no counts.
    Variant variant_of(const Outcome& outcome, Level level) const;
    /// The route's first reply to the case that has this form at the eval's level.
    Variant variant_on(int route, int case_index, int form) const;

    const ReplyComparer& comparer() const { return comparer_; }
    /// Null if the eval has none.
    const EvalBaseline* baseline() const { return baseline_ ? &*baseline_ : nullptr; }
    /// Null if the baseline lacks it.
    const BaselineCase* baseline_case(int case_index) const {
        return baseline_ ? baseline_cases_[case_index] : nullptr;
    }
    /// Its usual replies were found as this eval would find them.
    bool baseline_compares_alike() const { return baseline_compares_alike_; }

    const std::string& form_text(int form) const { return forms_[form].text; }
    /// For a form at the answer level: whether `extract` matched.
    bool is_answer(int form) const { return forms_[form].is_answer; }
    bool passes(const Outcome& outcome) const {
        return outcome.has_score() && outcome.score >= eval().threshold;
    }
    bool is_planned(const Outcome& outcome) const {
        return run_.design.knows_requests() || outcome.attempts > 0;
    }

    struct Form {
        std::string text;
        bool is_answer = false;
        std::size_t calls_at = std::string::npos;  ///< so that no text can imitate tool calls
    };

private:
    void match_baseline();
    void group_case(int case_index);
    void take_kept_groups(int case_index);

    const Run& run_;
    int eval_;
    ReplyComparer comparer_;
    std::optional<EvalBaseline> baseline_;
    std::vector<const BaselineCase*> baseline_cases_;
    bool baseline_compares_alike_ = false;
    bool has_actions_ = false;
    std::vector<Form> forms_;
    std::unordered_map<std::uint64_t, ByLevel<int>> by_reply_;
    std::vector<ByLevel<std::vector<int>>> cells_;  // by route, laid out as its grid
};

/// A reply's form at each level, by one eval's rules.
class ReplyForms {
public:
    /// Throws std::invalid_argument for a rule that is not valid.
    explicit ReplyForms(const Eval& eval) : has_rule_(!eval.extract.empty()), extract_(eval.extract) {}
    ByLevel<Replies::Form> operator()(const std::string& output, const std::string& tool_calls) const;

private:
    bool has_rule_;
    AnswerExtractor extract_;
};

/// Each distinct text once, in the order in which they lead groups: the commonest, and among equally common
/// ones that of the most ordinary length, which is the least likely to be cut short. By meaning a rather long
/// one leads, since a vague one would agree with anything.
std::vector<const std::string*> in_leading_order(std::vector<const std::string*> texts,
                                                 bool by_meaning = false);

struct Tally {
    int form;
    int count;
};

/// The distinct forms with their counts, ordered by number. Missing replies are left out.
std::vector<Tally> tally(std::span<const int> forms);

}  // namespace isoprobe
