#include "engine/analysis/gate/baseline_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/statistics/distributions.h"
#include "engine/analysis/statistics/rollout_rates.h"
#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr double local_judge_error = 0.1;
/// Of `baseline_false_alarm`. The rest is for the tests of single cases.
constexpr double share_for_means = 0.75;
constexpr std::size_t most_falls_named = 3;

struct AspectTest {
    std::string aspect;
    bool is_of_new_answers = false;
    Rate before, after;
    Metric p;
    bool fell = false;
    bool could_show_fall = false;
    int broken_cases = 0;
    std::vector<ChangedCase> cases;
};

class BaselineTester {
public:
    BaselineTester(const UsualReplies& usual, int route, std::size_t aspects)
        : usual_(usual),
          replies_(usual.replies()),
          route_(route),
          is_scored_(replies_.eval().is_scored()),
          significance_(baseline_false_alarm / double(aspects * (replies_.suite().routes.size() -
                                                                 replies_.run().skipped_routes().size()))),
          had_usual_(replies_.cases()) {}

    void test(const std::string& key, const Marks& marks) {
        const bool is_of_new = key.starts_with(aspect::seen);
        const std::string name = key.substr(is_of_new ? 1 : 0);
        AspectTest& found = tests_.emplace_back(AspectTest{name, is_of_new});
        if (is_of_new) seen_[name] = &marks;
        const double allowance = is_scored_ || is_of_new ? 0 : judge_allowance(replies_, name);
        Marks before{replies_.baseline()->rollouts}, after{marks.rollouts};

        for (int index = 0; index < replies_.cases(); ++index) {
            const std::string old_marks = baseline_marks(usual_, key, route_, index);
            const MarkCount was(old_marks), now(marks.of_case(index));
            if (was.known == 0 || now.known == 0) continue;
            before.cells += old_marks;

            after.cells += marks.of_case(index);
            if (was.hits > 0 && !had_usual_[index] && !is_of_new)
                had_usual_[index] = is_scored_ || !usual_value(name, index).empty();
            if (now.rate() < was.rate())
                found.cases.push_back(
                    {index, name, "", "", {}, was.hits, was.known, now.hits, now.known, is_of_new});
        }
        found.before = measure_rate(before, false);
        found.after = measure_rate(after, false);
        test_mean(found, allowance, unseen_variance(found, before));
        std::erase_if(found.cases, [&](const ChangedCase& each) {
            const double p = fisher_fewer(each.old_hits, each.old_replies, each.hits, each.replies);
            const bool broke =
                each.fall() >= 0.5 && p <= significance_ * (1 - share_for_means) / replies_.cases();
            const bool was_a_toss_up = each.old_hits < 0.9 * each.old_replies && p > 0.01;
            found.broken_cases += int{broke && allowance == 0};
            return !broke && (!found.fell || was_a_toss_up);
        });
    }

    BaselineResult conclude() {
        const auto whole = std::ranges::find_if(tests_, [](const AspectTest& each) {
            return !each.aspect.starts_with('/') && !each.is_of_new_answers;
        });
        BaselineResult result{CheckResult::Held, "", whole->before, whole->after};
        result.sentence = why_not_made(*whole);
        if (!result.sentence.empty()) result.result = CheckResult::NotMade;
        if (result.sentence.empty()) result.sentence = figures_of(*whole) + ", which is within the noise";
        // A field says more than the whole reply, which falls with it.
        std::ranges::stable_sort(tests_, {}, [](const AspectTest& each) {
            return std::tuple(!each.aspect.starts_with('/'), each.is_of_new_answers, each.p.value_or(1));
        });
        std::vector<std::string> falls;
        std::set<std::string> fallen;
        std::vector<bool> is_listed(replies_.cases());
        for (const AspectTest& each : tests_) {
            if (falls.size() < most_falls_named && (each.fell || each.broken_cases > 0) &&
                (falls.empty() || each.aspect.starts_with('/')) && fallen.insert(each.aspect).second)
                falls.push_back(fall_in_words(each));
            for (const ChangedCase& changed : each.cases) {
                if (!is_listed[changed.index]) result.cases.push_back(with_texts(changed));
                is_listed[changed.index] = true;
            }
        }
        std::ranges::stable_sort(result.cases, std::greater{}, &ChangedCase::fall);
        if (!falls.empty()) {
            result.result = CheckResult::Broken;
            result.sentence = (is_scored_ ? "" : "the answers changed: ") + join(falls, "; ");
        }
        return result;
    }

private:
    std::string usual_value(const std::string& name, int index) const {
        return usual_.usual_in_baseline(name, index, usual_.route_in_baseline(route_).value_or(""))
            .value_or("");
    }

    double unseen_variance(const AspectTest& found, const Marks& before) const {
        if (is_scored_) return 0;
        // The share of values seen only once says less about new ones than a plain share would (Good and
        // Turing).
        return found.is_of_new_answers
                   ? 2 * (1 - found.before.mean.value_or(1)) / std::max(1, found.before.replies)
                   : variance_of_luck(before);
    }

    /// Those that the baseline has, though it may never have answered them.
    int cases_in_baseline(const AspectTest& whole) const {
        int unanswered = 0;
        for (int index = 0; index < replies_.cases() && !is_scored_; ++index) {
            const BaselineCase* earlier = replies_.baseline_case(index);
            unanswered += int{earlier != nullptr && earlier->usual.empty() &&
                              MarkCount(earlier->marks_of(aspect::reply, *usual_.route_in_baseline(route_),
                                                          replies_.baseline()->rollouts))
                                      .known > 0};
        }
        return whole.after.cases + unanswered;
    }

    void test_mean(AspectTest& found, double allowance, double unseen_variance) const {
        std::vector<double> before = found.before.per_rollout;
        const std::vector<double>& after = found.after.per_rollout;
        if (std::min(before.size(), after.size()) < 2) return;
        for (double& rate : before) rate -= allowance;
        found.p = p_of_fall_near_one(before, after, found.after.cases, unseen_variance);
        found.fell = found.p <= significance_ * share_for_means;
        found.could_show_fall =
            p_of_fall_near_one(before, std::vector<double>(after.size(), 0), found.after.cases,
                               unseen_variance) <= significance_ * share_for_means;
    }

    std::string why_not_made(const AspectTest& whole) const {
        // Editing one row may swap one case, however few there are.
        if (replies_.cases() - cases_in_baseline(whole) >
            std::max(replies_.cases() / 10, int{replies_.cases() >= 4}))
            return fmt::format("only {} of {} cases can be compared", whole.after.cases, replies_.cases());
        if (replies_.run().design.knows_requests() &&
            is_over_missing_limit(std::int64_t{whole.after.cases} * replies_.rollouts() - whole.after.replies,
                                  std::int64_t{whole.after.cases} * replies_.rollouts()))
            return "over 2% of the replies are missing, or their meaning was not judged";
        if (!whole.p) return "it takes two whole rollouts on each side to tell a change from noise";
        if (!is_scored_ && 2 * std::ranges::count(had_usual_, true) < whole.after.cases)
            return "the baseline's replies hardly ever repeat, so a change could not be seen. For prose, set "
                   "`level: meaning`";
        return std::ranges::any_of(
                   tests_,
                   [](const AspectTest& each) { return each.could_show_fall && !each.is_of_new_answers; })
                   ? ""
                   : "there are too few replies for any fall to show";
    }

    std::string figures_of(const AspectTest& found) const {
        const std::string subject = found.aspect.starts_with('/')
                                        ? printable(found.aspect, 80)
                                        : (is_scored_ ? "pass rate" : "agreement with the usual reply");
        return fmt::format("{} {} → {}", subject, percent(found.before.mean), percent(found.after.mean));
    }

    std::string new_answers_in_words(const AspectTest& found) const {
        return fmt::format(
            "{} of the replies have {} that the baseline never had for their case, where {} were to be "
            "expected",
            percent(1 - *found.after.mean),
            found.aspect == aspect::reply ? "an answer" : "a value of " + printable(found.aspect, 80),
            percent(1 - *found.before.mean));
    }

    std::string fall_in_words(const AspectTest& found) const {
        if (found.is_of_new_answers) return new_answers_in_words(found);
        const std::string cases =
            counted(found.broken_cases, "case") + (is_scored_ ? " broke" : " lost the usual answer");
        if (!found.fell) return figures_of(found) + ", as " + cases;
        return fmt::format("{} (p = {:.2g}){}", figures_of(found), found.p.value_or(1),
                           found.broken_cases > 0 ? ", and " + cases : "");
    }

    ChangedCase with_texts(ChangedCase changed) const {
        const std::string name = is_scored_ ? aspect::reply : changed.aspect;
        changed.before = usual_value(name, changed.index);
        const Poll poll = usual_.poll(name, changed.index);
        std::string marks = is_scored_ ? "" : usual_.marks_against(changed.before, name, poll, route_);
        if (changed.is_new_answer) marks = seen_.at(name)->of_case(changed.index);
        std::vector<Poll::Value> missed;
        for (int rollout = 0; rollout < replies_.rollouts(); ++rollout) {
            const Outcome& outcome = replies_.outcomes(route_, changed.index)[rollout];
            const bool is_miss =
                is_scored_ ? outcome.has_score() && !replies_.passes(outcome) : marks[rollout] == mark::miss;
            if (is_miss && poll.value(route_, rollout) != nullptr)
                missed.push_back(poll.value(route_, rollout));
        }
        if (!missed.empty()) changed.after = *in_leading_order(missed)[0];
        const auto as_judged = [&](const std::string& value) {
            return name == aspect::reply ? value : as_text(try_parse_json(value).value_or(""));
        };
        changed.conflict = replies_.comparer().conflict(as_judged(changed.before), as_judged(changed.after));
        return changed;
    }

    const UsualReplies& usual_;
    const Replies& replies_;
    int route_;
    bool is_scored_;
    double significance_;
    std::vector<bool> had_usual_;
    std::vector<AspectTest> tests_;
    std::map<std::string, const Marks*> seen_;
};

/// Empty if the baseline can be used for the route.
std::string why_unfit(const UsualReplies& usual, int route) {
    const Replies& replies = usual.replies();
    const std::string again = ". `isoprobe calibrate RUN --write SUITE` writes it";
    const EvalBaseline* baseline = replies.baseline();
    if (baseline == nullptr)
        return "there is no file " + in_quotes(replies.eval().baseline_file, 200) + again;
    if (!usual.route_in_baseline(route)) return "it lacks this route" + again + " anew";
    if (!replies.eval().is_scored())
        return replies.baseline_compares_alike()
                   ? ""
                   : "it was made with another level, extract rule, judge or fields" + again + " anew";
    if (!baseline->has_scores) return "it has no scores" + again + " anew";
    return baseline->scoring.empty() || baseline->scoring == scoring_digest(replies.eval())
               ? ""
               : "it was made with another scorer, extract rule or threshold" + again + " anew";
}

}  // namespace

double judge_allowance(const Replies& replies, const std::string& aspect_name) {
    return replies.eval().meaning.is_local() && replies.comparer().uses_meaning(aspect_name)
               ? local_judge_error
               : 0;
}

std::string baseline_marks(const UsualReplies& usual, const std::string& aspect_name, int route,
                           int case_index) {
    const Replies& replies = usual.replies();
    const BaselineCase* earlier = replies.baseline_case(case_index);
    const std::optional<std::string> old_route = usual.route_in_baseline(route);
    if (earlier == nullptr || !old_route) return "";
    const bool is_usable = aspect_name == aspect::pass
                               ? replies.baseline()->has_scores
                               : replies.baseline_compares_alike() && !earlier->usual.empty();
    return is_usable ? earlier->marks_of(aspect_name, *old_route, replies.baseline()->rollouts) : "";
}

BaselineResult test_against_baseline(const UsualReplies& usual, int route,
                                     const std::map<std::string, Marks>& marks) {
    if (std::string unfit = why_unfit(usual, route); !unfit.empty())
        return {CheckResult::NotMade, std::move(unfit)};
    BaselineTester tester(usual, route, marks.size());
    for (const auto& [name, of_aspect] : marks) tester.test(name, of_aspect);
    return tester.conclude();
}

}  // namespace isoprobe
