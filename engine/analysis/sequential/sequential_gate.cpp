#include "engine/analysis/sequential/sequential_gate.h"

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// A round is answered whole before the next is chosen. A larger one is sent faster, and wastes more.
constexpr std::size_t smallest_round = 12;
constexpr std::size_t rounds_for_all_cases = 8;
/// Hits in a row that excuse a steady case's miss.
constexpr int retests = 4;
constexpr int pairs_in_a_round = 3;
constexpr std::size_t most_trials_at_once = 4;
/// A flaky case goes on trial once its having no hit is this unlikely.
constexpr double suspicious_chance = 0.02;
constexpr int most_pauses_a_try = 4;

}  // namespace

SequentialGate::SequentialGate(const SequentialPlan& plan, std::uint64_t seed)
    : plan_(&plan),
      random_(seed),
      steady_(plan.steady, plan.tries, random_),
      flaky_(plan.flaky, plan.tries, random_),
      round_size_(std::max(smallest_round, plan.cases.size() / rounds_for_all_cases)),
      cases_(plan.cases.size()) {
    plan_round();
}

std::vector<int> SequentialGate::round() const {
    std::vector<int> cases(round_.size());
    std::ranges::transform(round_, cases.begin(), &Ask::case_index);
    return cases;
}

int SequentialGate::requests_left() const {
    if (is_over_) return 0;
    return static_cast<int>(round_.size()) + std::max(steady_.cases_left(), steady_.hits_needed()) +
           std::max(flaky_.cases_left(), 2 * flaky_.hits_needed());
}

CaseTrial* SequentialGate::trial_of(int case_index) {
    const auto found = std::ranges::find(trials_, case_index, &CaseTrial::case_index);
    return found == trials_.end() ? nullptr : &*found;
}

/// A case in doubt gives up its turn, or one broken case would look like a fall of its whole group.
bool SequentialGate::add_turn(GroupTest& group, Role role) {
    for (int tried = 0; tried < group.size(); ++tried) {
        const int index = group.next_case();
        if (cases_[index].is_in_doubt) continue;
        round_.push_back({index, role});
        return true;
    }
    return false;
}

/// With every steady case in doubt, any other will do: a control that misses only adds no evidence.
void SequentialGate::add_control(int suspect) {
    if (add_turn(steady_, Role::Control)) return;
    const int other = steady_.next_case();
    round_.push_back({other == suspect ? steady_.next_case() : other, Role::Control});
}

void SequentialGate::add_trials() {
    for (const CaseTrial& trial : std::span(trials_).first(std::min(trials_.size(), most_trials_at_once))) {
        for (int pair = 0; pair < pairs_in_a_round && trial.state() == CaseTrial::State::Open; ++pair) {
            add_control(trial.case_index());
            const std::size_t control = round_.size() - 1;
            round_.push_back({trial.case_index(), Role::Suspect, control});
            if (random_.uniform() < 0.5) continue;
            std::swap(round_[control], round_.back());
            round_[control].control = control + 1;
        }
    }
}

void SequentialGate::add_retests() {
    for (; !to_retest_.empty() && round_.size() < round_size_; to_retest_.erase(to_retest_.begin())) {
        round_.insert(round_.end(), retests, {to_retest_[0], Role::Retest});
        cases_[to_retest_[0]].is_in_doubt = false;
    }
}

/// The steady cases have their first turn before any flaky one, since a miss of theirs says more.
void SequentialGate::add_turns() {
    const auto fill = [&](GroupTest& group, int wanted) {
        // A small group in a large eval would otherwise be asked many times over before it is looked at.
        wanted = std::min(wanted, std::max(group.size(), static_cast<int>(smallest_round)));
        while (wanted > 0 && round_.size() < round_size_ && add_turn(group, Role::Turn)) --wanted;
    };
    if (steady_.cases_left() > 0) return fill(steady_, steady_.cases_left());
    const bool all_had_a_turn = flaky_.cases_left() == 0;
    fill(flaky_, std::max(flaky_.cases_left(), flaky_.hits_needed()));
    for (const int index : plan_->flaky.cases) {
        const bool lacks_a_hit = plan_->cases[index].is_watched && cases_[index].hits == 0;
        if (all_had_a_turn && lacks_a_hit && !cases_[index].is_in_doubt)
            round_.push_back({index, Role::Retest});
    }
    fill(steady_, steady_.hits_needed());
}

bool SequentialGate::awaits_pause() const {
    if (controls_failed_ || steady_.state() == GroupTest::State::AwaitsPause ||
        flaky_.state() == GroupTest::State::AwaitsPause)
        return true;
    const auto active = std::span(trials_).first(std::min(trials_.size(), most_trials_at_once));
    return !active.empty() && std::ranges::count(active, CaseTrial::State::Open, &CaseTrial::state) == 0;
}

void SequentialGate::pause() {
    ++pauses_;
    steady_.begin_next_try();
    flaky_.begin_next_try();
    for (CaseTrial& trial : trials_) trial.begin_next_try();
}

void SequentialGate::stop_undecided(const std::string& reason) {
    is_over_ = true;
    round_.clear();
    why_undecided_ = reason;
}

void SequentialGate::plan_round() {
    round_.clear();
    follows_pause_ = awaits_pause();
    if (follows_pause_ && pauses_ == most_pauses_a_try * plan_->tries)
        return stop_undecided("was still unsteady after " + counted(pauses_, "pause"));
    if (follows_pause_) pause();
    add_trials();
    if (trials_.size() < most_trials_at_once) add_retests();
    if (round_.empty()) add_turns();
    is_over_ = round_.empty();
    const bool is_asked_too_often = std::ranges::any_of(round_, [&](const Ask& ask) {
        return cases_[ask.case_index].replies > most_sequential_rollouts / 2;
    });
    if (!is_over_ && (requests_ >= plan_->most_requests || is_asked_too_often))
        stop_undecided("was too noisy to decide in " + counted(requests_, "request"));
}

void SequentialGate::open_trial(int case_index) {
    cases_[case_index].is_in_doubt = true;
    trials_.emplace_back(*plan_, case_index, ++trials_opened_);
}

void SequentialGate::take_reply(const Ask& ask, bool hit, const std::vector<bool>& hits) {
    CaseState& state = cases_[ask.case_index];
    const PlannedCase& planned = plan_->cases[ask.case_index];
    ++state.replies;
    state.hits += int{hit};
    if (ask.role == Role::Suspect) return trial_of(ask.case_index)->add_pair(hit, hits[ask.control]);
    if (ask.role != Role::Retest) group_of(ask.case_index).add(hit);
    if (hit || state.is_in_doubt || !planned.is_watched) return;
    if (planned.is_steady && ask.role != Role::Retest) {
        state.is_in_doubt = true;
        return to_retest_.push_back(ask.case_index);
    }
    const double chance_of_no_hit = std::pow(1 - double(planned.hits) / planned.replies, state.replies);
    if (planned.is_steady || (state.hits == 0 && chance_of_no_hit <= suspicious_chance))
        open_trial(ask.case_index);
}

void SequentialGate::judge_trials() {
    for (CaseTrial& trial : trials_) {
        CaseState& state = cases_[trial.case_index()];
        if (trial.state() == CaseTrial::State::Open) trial.judge(state.hits, state.replies);
        state.is_in_doubt = trial.state() != CaseTrial::State::Cleared;
    }
    std::erase_if(trials_, [](const CaseTrial& trial) { return trial.state() == CaseTrial::State::Cleared; });
}

void SequentialGate::take(const std::vector<bool>& hits) {
    int controls = 0, missed_controls = 0;
    for (std::size_t place = 0; place < round_.size(); ++place) {
        take_reply(round_[place], hits[place], hits);
        controls += int{round_[place].role == Role::Control};
        missed_controls += int{round_[place].role == Role::Control && !hits[place]};
    }
    requests_ += static_cast<int>(round_.size());
    controls_failed_ = 2 * missed_controls > controls;
    judge_trials();
    const auto any_trial = [&](CaseTrial::State state) {
        return std::ranges::count(trials_, state, &CaseTrial::state) > 0;
    };
    is_over_ = any_trial(CaseTrial::State::Broken) || steady_.state() == GroupTest::State::Fell ||
               flaky_.state() == GroupTest::State::Fell;
    if (is_over_) return round_.clear();
    if (any_trial(CaseTrial::State::Undecided))
        return stop_undecided("has a case that always missed, but too little evidence that this is new");
    plan_round();
}

SequentialFinding SequentialGate::finding() const {
    SequentialFinding found{.why_undecided = why_undecided_,
                            .tries = plan_->tries,
                            .pauses = pauses_,
                            .watched_cases = plan_->watched_cases(),
                            .steady = steady_.summary(),
                            .flaky = flaky_.summary()};
    for (std::size_t index = 0; index < cases_.size(); ++index)
        found.cleared_cases +=
            int{plan_->cases[index].is_watched && cases_[index].hits > 0 && !cases_[index].is_in_doubt};
    for (const CaseTrial& trial : trials_) {
        const int index = trial.case_index();
        if (trial.state() == CaseTrial::State::Broken)
            found.broken.emplace_back(index,
                                      SequentialCounts{plan_->cases[index].hits, plan_->cases[index].replies,
                                                       cases_[index].hits, cases_[index].replies});
    }
    if (!found.broken.empty() || found.steady.fell || found.flaky.fell) {
        found.outcome = SequentialFinding::Outcome::Regressed;
    } else if (is_over_ && why_undecided_.empty() && found.cleared_cases == found.watched_cases) {
        found.outcome = SequentialFinding::Outcome::Passed;
    }
    return found;
}

int expected_requests(const SequentialPlan& plan) {
    const int runs = std::clamp(static_cast<int>(4000 / plan.cases.size()), 1, 40);
    Random random(1);
    double requests = 0;
    for (int run = 0; run < runs; ++run) {
        SequentialGate gate(plan, run);
        while (!gate.is_over()) {
            std::vector<bool> hits;
            for (const int index : gate.round())
                hits.push_back(random.uniform() * plan.cases[index].replies < plan.cases[index].hits);
            gate.take(hits);
        }
        requests += gate.requests();
    }
    return static_cast<int>(std::lround(requests / runs));
}

}  // namespace isoprobe
