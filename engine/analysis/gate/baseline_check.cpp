#include "engine/analysis/gate/baseline_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/gate/fall_test.h"
#include "engine/analysis/gate/usable_replies.h"
#include "engine/analysis/statistics/distributions.h"
#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr double local_judge_error = 0.1;
constexpr std::size_t most_falls_named = 3;

struct AspectTest : Fall {
    std::string aspect;
    bool is_of_new_answers = false;
    std::vector<ChangedCase> changed;
};

class BaselineTester {
public:
    /// `false_alarm` is for each aspect.
    BaselineTester(const UsualReplies& usual, int route, double false_alarm)
        : usual_(usual),
          replies_(usual.replies()),
          route_(route),
          is_scored_(replies_.eval().is_scored()),
          false_alarm_(false_alarm),
          had_usual_(replies_.cases()) {}

    void test(const std::string& key, const Marks& marks, const KnownSpells& spells) {
        const bool is_of_new = key.starts_with(aspect::seen);
        const std::string name = key.substr(is_of_new ? 1 : 0);
        if (is_of_new) seen_[name] = &marks;
        Marks before{replies_.baseline()->rollouts}, after{marks.rollouts};
        std::vector<int> shared;
        for (int index = 0; index < replies_.cases(); ++index) {
            const std::string old_marks = baseline_marks(usual_, key, route_, index);
            const MarkCount was(old_marks);
            if (was.known > 0 && is_unanswered(replies_.run(), replies_.outcomes(route_, index)))
                lost_.insert(index);
            if (was.known == 0 || MarkCount(marks.of_case(index)).known == 0) continue;
            shared.push_back(index);
            before.cells += old_marks;
            after.cells += marks.of_case(index);
            if (was.hits > 0 && !had_usual_[index] && !is_of_new)
                had_usual_[index] = is_scored_ || !usual_value(name, index).empty();
        }
        const FallRules rules{false_alarm_, is_scored_ || is_of_new ? 0 : judge_allowance(replies_, name),
                              unseen_variance(before, is_of_new)};
        list_changed_cases(
            tests_.emplace_back(AspectTest{test_fall(before, after, spells, rules), name, is_of_new}),
            shared);
    }

    BaselineResult conclude() {
        const auto whole = std::ranges::find_if(tests_, [](const AspectTest& each) {
            return !each.aspect.starts_with('/') && !each.is_of_new_answers;
        });
        BaselineResult result{CheckResult::Held, "", whole->before, whole->after, {}, whole->spells};
        result.sentence = why_not_made(*whole);
        if (!result.sentence.empty()) result.result = CheckResult::NotMade;
        if (result.sentence.empty()) result.sentence = within_noise_in_words(*whole);
        // A field says more than the whole reply, which falls with it.
        std::ranges::stable_sort(tests_, {}, [](const AspectTest& each) {
            return std::tuple(!each.aspect.starts_with('/'), each.is_of_new_answers, each.p.value_or(1));
        });
        std::vector<std::string> falls;
        std::set<std::string> fallen;
        std::vector<bool> is_listed(replies_.cases());
        for (const AspectTest& each : tests_) {
            if (falls.size() < most_falls_named && (each.fell || !each.broken.empty()) &&
                (falls.empty() || each.aspect.starts_with('/')) && fallen.insert(each.aspect).second)
                falls.push_back(fall_in_words(each));
            for (const ChangedCase& changed : each.changed) {
                if (!is_listed[changed.index]) result.cases.push_back(described(changed));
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
        return usual_.usual_on_route(name, index, route_).value_or("");
    }

    double unseen_variance(const Marks& before, bool is_of_new_answers) const {
        if (is_scored_) return 0;
        if (!is_of_new_answers) return variance_of_luck(before);
        // Good and Turing's share of values seen only once is less certain than a plain share.
        const MarkCount all(before.cells);
        return all.known == 0 ? 0 : 2 * (1 - all.rate()) / all.known;
    }

    /// `shared` has the index of the case at each place of the test.
    static void list_changed_cases(AspectTest& found, const std::vector<int>& shared) {
        for (int place = 0; place < std::ssize(shared); ++place) {
            const CaseCounts& counts = found.cases[place];
            const auto was_a_toss_up = [&] {
                return counts.old_hits < 0.9 * counts.old_replies &&
                       fisher_fewer(counts.old_hits, counts.old_replies, counts.hits, counts.replies) > 0.01;
            };
            if (std::ranges::binary_search(found.broken, place) ||
                (found.fell && counts.fall() > 0 && !was_a_toss_up()))
                found.changed.push_back({counts, shared[place], found.aspect, found.is_of_new_answers});
        }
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

    std::string why_not_made(const AspectTest& whole) const {
        if (lacks_too_many_cases(cases_in_baseline(whole), replies_.cases()))
            return fmt::format("only {} of {} cases can be compared", whole.after.cases, replies_.cases());
        if (replies_.run().design.knows_requests() &&
            is_over_missing_limit(std::int64_t{whole.after.cases} * replies_.rollouts() - whole.after.replies,
                                  std::int64_t{whole.after.cases} * replies_.rollouts()))
            return "over 2% of the replies are missing, or their meaning was not judged";
        if (!lost_.empty())
            return "every request failed on " + counted(std::ssize(lost_), "case") +
                   " that the baseline answered";
        for (const AspectTest& each : tests_) {
            if (each.may_be_spell) return figures_of(each) + ", but " + spells_in_words(each);
        }
        if (!whole.p) return "it takes two whole rollouts on each side to tell a change from noise";
        if (!is_scored_ && 2 * std::ranges::count(had_usual_, true) < whole.after.cases)
            return "the baseline's replies hardly ever repeat, so a change could not be seen. For prose, set "
                   "`level: meaning`";
        return std::ranges::any_of(
                   tests_, [](const AspectTest& each) { return each.could_show && !each.is_of_new_answers; })
                   ? ""
                   : "there are too few replies for any fall to show";
    }

    std::string figures_of(const AspectTest& found) const {
        const std::string subject = found.aspect.starts_with('/')
                                        ? printable(found.aspect, 80)
                                        : (is_scored_ ? "pass rate" : "agreement with the usual reply");
        return fmt::format("{} {} → {}", subject, percent(found.before.mean), percent(found.after.mean));
    }

    std::string within_noise_in_words(const AspectTest& found) const {
        const std::string spells = spells_in_words(found);
        return figures_of(found) + ", which is within the noise" + (spells.empty() ? "" : "; " + spells);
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
            counted(std::ssize(found.broken), "case") + (is_scored_ ? " broke" : " lost the usual answer");
        if (!found.fell) return cases + " (" + figures_of(found) + ")";
        if (found.has_collapsed) return figures_of(found) + "; " + spells_in_words(found);
        return fmt::format("{} (p = {:.2g}){}", figures_of(found), found.p.value_or(1),
                           found.broken.empty() ? "" : ", and " + cases);
    }

    ChangedCase described(const ChangedCase& changed) const {
        std::string marks;
        if (is_scored_) {
            marks = pass_marks(replies_, route_, changed.index);
        } else if (changed.is_new_answer) {
            marks = seen_.at(changed.aspect)->of_case(changed.index);
        } else {
            marks = usual_.marks_against(usual_value(changed.aspect, changed.index), changed.aspect,
                                         usual_.poll(changed.aspect, changed.index), route_);
        }
        return with_texts(usual_, route_, changed, marks);
    }

    const UsualReplies& usual_;
    const Replies& replies_;
    int route_;
    bool is_scored_;
    double false_alarm_;
    std::vector<bool> had_usual_;
    std::set<int> lost_;
    std::vector<AspectTest> tests_;
    std::map<std::string, const Marks*> seen_;
};

}  // namespace

std::string why_baseline_unfit(const UsualReplies& usual, int route) {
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

ChangedCase with_texts(const UsualReplies& usual, int route, ChangedCase changed, const std::string& marks) {
    const std::string name = changed.aspect == aspect::pass ? aspect::reply : changed.aspect;
    changed.before = usual.usual_on_route(name, changed.index, route).value_or("");
    const Poll poll = usual.poll(name, changed.index);
    std::vector<Poll::Value> missed;
    for (int rollout = 0; rollout < std::ssize(marks); ++rollout) {
        if (marks[rollout] == mark::miss && poll.value(route, rollout) != nullptr)
            missed.push_back(poll.value(route, rollout));
    }
    if (!missed.empty()) changed.after = *in_leading_order(missed)[0];
    const auto as_judged = [&](const std::string& value) {
        return name == aspect::reply ? value : as_text(try_parse_json(value).value_or(""));
    };
    changed.conflict =
        usual.replies().comparer().conflict(as_judged(changed.before), as_judged(changed.after));
    return changed;
}

bool lacks_too_many_cases(int compared, int cases) {
    // Editing one row may swap one case, however few there are.
    return cases - compared > std::max(cases / 10, int{cases >= 4});
}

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

const KnownSpells& BaselineTests::spells_in_baseline(const std::string& aspect_name) {
    const auto [entry, is_new] = spells_.try_emplace(aspect_name);
    if (!is_new) return entry->second;
    const EvalBaseline& baseline = *usual_.replies().baseline();
    for (const std::string& route : baseline.routes) {
        Marks marks{baseline.rollouts};
        for (const BaselineCase& each : baseline.cases)
            marks.cells += each.marks_of(aspect_name, route, baseline.rollouts);
        entry->second.add(measure_rate(marks, false).series());
    }
    return entry->second;
}

BaselineResult BaselineTests::test(int route, const std::map<std::string, Marks>& marks) {
    if (std::string unfit = why_baseline_unfit(usual_, route); !unfit.empty())
        return {CheckResult::NotMade, std::move(unfit)};
    BaselineTester tester(usual_, route, false_alarm_ / static_cast<double>(marks.size()));
    for (const auto& [name, of_aspect] : marks) tester.test(name, of_aspect, spells_in_baseline(name));
    return tester.conclude();
}

}  // namespace isoprobe
