#include "engine/analysis/gate/fall_test.h"

#include <algorithm>
#include <numeric>

#include "engine/analysis/statistics/rollout_rates.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr double fall_of_a_broken_case = 0.5;
constexpr int fewest_quiet_rollouts = 2;
/// Spells that nothing excuses widen the test of the mean, so from this fall on they decide alone.
constexpr double fall_too_large_to_pass = 0.05;
/// A run that ends this far down for two rollouts or more has collapsed.
constexpr double depth_of_a_collapse = 0.2;
/// A route has not recovered if its other rollouts fell too, at this p.
constexpr double doubtful_recovery = 0.1;
/// How often spells come is known only roughly, so they excuse what they would give this much more rarely
/// than the test's significance.
constexpr double doubt_about_spells = 4;

/// Whether a later run's spells are as deep as the known ones, and chance could give so many.
bool are_ordinary(const std::vector<Spell>& spells, const Rate& later, const KnownSpells& known,
                  double significance) {
    if (!known.are_as_deep(spells)) return false;
    const std::vector<double> chances = known.chances(static_cast<int>(later.per_rollout.size()));
    const double of_so_many = std::accumulate(chances.begin() + rollouts_in(spells), chances.end(), 0.0);
    return of_so_many * doubt_about_spells > significance;
}

void judge_unknown_spells(Fall& fall, const std::vector<Spell>& found, double allowance) {
    const auto rollouts = static_cast<int>(fall.after.per_rollout.size());
    double lost = 0;
    for (const Spell& spell : found) lost += (spell.depth - allowance) * spell.length / rollouts;
    if (std::min(lost, *fall.before.mean - *fall.after.mean) < fall_too_large_to_pass) return;
    const Spell& last = found.back();
    fall.has_collapsed = last.first + last.length == rollouts && last.length >= 2 &&
                         last.depth - allowance >= depth_of_a_collapse;
    fall.fell = fall.has_collapsed;
    fall.may_be_spell = !fall.has_collapsed;
}

void test_means(Fall& fall, const KnownSpells& known, const FallRules& rules) {
    if (std::min(fall.before.per_rollout.size(), fall.after.per_rollout.size()) < 2) return;
    const double significance = rules.false_alarm * share_for_means;
    const std::vector<Spell> found = find_spells(fall.after.per_rollout, fall.before.series());
    const std::vector<Spell> spells =
        are_ordinary(found, fall.after, known, significance) ? found : std::vector<Spell>();
    for (const Spell& spell : spells) {
        const auto first = fall.after.whole_rollouts.begin() + spell.first;
        fall.spells.rollouts_left_out.insert(fall.spells.rollouts_left_out.end(), first,
                                             first + spell.length);
    }
    const std::vector<double> after = without_spells(fall.after.series(), spells).rates;
    fall.may_be_spell = std::ssize(after) < fewest_quiet_rollouts;
    if (fall.may_be_spell) return;

    RolloutRates before = without_spells(fall.before.series(), find_spells(fall.before.series()));
    if (before.rates.size() < 2) before = fall.before.series();
    for (double& rate : before.rates) rate -= rules.allowance;
    fall.p = p_of_fall(before, after);
    // A burst on top of a real fall lowers the mean, but widens the test by more.
    const RolloutRates at_own_level = without_spells(fall.after.series(), find_spells(fall.after.series()));
    if (spells.empty() && at_own_level.rates.size() >= 2)
        fall.p = std::min(*fall.p, p_of_fall(before, at_own_level.rates));
    fall.fell = fall.p <= significance;
    fall.rose = 1 - *fall.p <= significance && fall.after.mean > fall.before.mean;
    fall.could_show = p_of_fall(before, std::vector<double>(after.size(), 0)) <= significance;

    fall.spells.has_recovered =
        spells.empty() && found.size() == 1 &&
        found[0].first + found[0].length + fewest_quiet_rollouts <= std::ssize(after) &&
        p_of_fall(before, without_spells(fall.after.series(), found).rates) > doubtful_recovery;
    fall.may_be_spell = fall.fell && fall.spells.has_recovered;
    fall.fell = fall.fell && !fall.spells.has_recovered;
    if (spells.empty() && !fall.fell) judge_unknown_spells(fall, found, rules.allowance);
}

/// A spell may pick on certain cases. Those recover with it, which a broken case does not.
bool fell_outside_spells(const Fall& fall, int place, std::string marks) {
    for (const int rollout : fall.spells.rollouts_left_out) marks[rollout] = mark::unknown;
    const MarkCount now(marks);
    const CaseCounts& counts = fall.cases[place];
    return now.known == 0 || CaseCounts{counts.old_hits, counts.old_replies, now.hits, now.known}.fall() >=
                                 fall_of_a_broken_case;
}

bool has_cases_broken_since(int first, const Fall& fall, const Marks& after, double significance) {
    std::vector<CaseCounts> since;
    int hits = 0, replies = 0;
    for (int place = 0; place < after.cases(); ++place) {
        const MarkCount now(after.of_case(place).substr(first));
        if (now.known > 0)
            since.push_back({fall.cases[place].old_hits, fall.cases[place].old_replies, now.hits, now.known});
        hits += now.hits;
        replies += now.known;
    }
    if (replies == 0) return false;
    const double depth = std::max(0.0, *fall.before.mean - double(hits) / replies);
    return !find_broken_cases(since, std::min(1.0, 1.5 * fall_of_a_broken_case + depth), significance)
                .empty();
}

/// A run that ends in a spell has not shown that the cases which failed all through it will recover.
bool ends_with_broken_cases(const Fall& fall, const Marks& after, double significance) {
    constexpr int fewest_rollouts = 4;
    const std::vector<int>& left_out = fall.spells.rollouts_left_out;
    if (left_out.empty()) return false;
    const int end = fall.after.whole_rollouts.back() + 1;
    int first = end;
    for (auto each = left_out.rbegin(); each != left_out.rend() && *each == first - 1; ++each) --first;
    // A rollout that was low by chance makes the spell seem to begin before the cases broke.
    for (const int last = std::max(first, std::min(first + 2, end - fewest_rollouts)); first <= last;
         ++first) {
        if (has_cases_broken_since(first, fall, after, significance)) return true;
    }
    return false;
}

void test_cases(Fall& fall, const Marks& after, const FallRules& rules) {
    if (rules.allowance > 0 || fall.cases.empty()) return;
    const double shared_fall =
        fall.spells.rollouts_left_out.empty() ? 0 : std::max(0.0, *fall.before.mean - *fall.after.mean);
    fall.broken = find_broken_cases(fall.cases, fall_of_a_broken_case + shared_fall,
                                    rules.false_alarm * (1 - share_for_means));
    std::erase_if(fall.broken, [&](int place) {
        return !fell_outside_spells(fall, place, std::string(after.of_case(place)));
    });
    if (!fall.fell && ends_with_broken_cases(fall, after, rules.false_alarm * (1 - share_for_means)))
        fall.may_be_spell = true;
}

}  // namespace

Fall test_fall(const Marks& before, const Marks& after, const KnownSpells& spells, const FallRules& rules) {
    Fall fall{measure_rate(before, false), measure_rate(after, false)};
    fall.before.unseen_variance = rules.unseen_variance;
    for (int place = 0; place < before.cases(); ++place) {
        const MarkCount was(before.of_case(place)), now(after.of_case(place));
        fall.cases.push_back({was.hits, was.known, now.hits, now.known});
    }
    test_means(fall, spells, rules);
    test_cases(fall, after, rules);
    return fall;
}

std::string spells_in_words(const Fall& fall) {
    if (fall.spells.rollouts_left_out.empty()) {
        if (fall.has_collapsed) return "it collapsed in its last rollouts, and did not recover";
        return fall.may_be_spell ? unknown_spell_in_words : "";
    }
    return fall.may_be_spell
               ? "the baseline had bad spells as deep, so this run cannot tell one from a regression. Run it "
                 "again later, or with --sequential, which waits a spell out"
               : "this leaves out " + counted(std::ssize(fall.spells.rollouts_left_out), "rollout") +
                     " in a bad spell like those that the baseline had";
}

}  // namespace isoprobe
