#include "engine/schedule/sequential_schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/schedule/case_request.h"
#include "engine/store/run_reader.h"

namespace isoprobe {
namespace {

/// A reply that stays missing is neither a hit nor a miss, so the gate cannot go on without it.
constexpr int most_sendings_of_a_round = 3;

std::string why_stuck(const SequentialStanding& standing) {
    return standing.unanswered.empty()
               ? "has replies that got no score, or whose meaning was not judged"
               : "gave no fresh reply to " + counted(std::ssize(standing.unanswered), "request");
}

}  // namespace

SequentialSchedule::SequentialSchedule(const Suite& suite, const ProbeOptions& options,
                                       std::function<void()> grade)
    : suite_(suite), options_(options), grade_(std::move(grade)), scorers_(suite) {}

void SequentialSchedule::begin(Prober& prober) {
    review(prober);
}

bool SequentialSchedule::advance(Prober& prober) {
    if (send_queued(prober)) return true;
    if (needs_review_) review(prober);
    queue_due_rounds(prober);
    show_progress(prober);
    send_queued(prober);
    return !std::ranges::all_of(lanes_, &Lane::is_done);
}

/// False once every request is answered.
bool SequentialSchedule::send_queued(Prober& prober) {
    for (auto& [route, queue] : queues_) {
        for (; !queue.empty() && prober.has_room(route); queue.pop_front())
            prober.ask(route, std::move(queue.front()), [this](Observation& seen) { scorers_.score(seen); });
        if (prober.client(route).stopped()) queue.clear();
    }
    return prober.is_waiting();
}

void SequentialSchedule::review(Prober& prober) {
    std::vector<SequentialStanding> standings;
    prober.with_file_closed([&] {
        grade_();
        standings = replay_sequential(RunReader(options_.run_path).run(), options_.seed);
    });
    lanes_.resize(standings.size());
    const double pause = options_.sequential_pause.value_or(0);
    for (std::size_t index = 0; index < lanes_.size(); ++index) {
        Lane& lane = lanes_[index];
        const bool is_new_round =
            standings[index].requests > lane.standing.requests || lane.due == Clock::time_point();
        lane.standing = std::move(standings[index]);
        if (!is_new_round) continue;
        const std::optional<std::int64_t> began_us = lane.standing.pause_began_us;
        const double waited = began_us ? static_cast<double>(now_microseconds() - *began_us) / 1e6 : pause;
        lane.due = Clock::now() + as_duration(std::clamp(pause - waited, 0.0, pause));
        lane.sendings = 0;
    }
    needs_review_ = false;
}

void SequentialSchedule::queue_due_rounds(Prober& prober) {
    for (Lane& lane : lanes_) {
        if (lane.is_done) continue;
        SequentialFinding finding = lane.standing.finding;
        const bool is_stopped = prober.client(finding.route).stopped();
        if (!lane.standing.is_over && !is_stopped && lane.sendings < most_sendings_of_a_round) {
            if (Clock::now() >= lane.due) queue_round(lane);
            continue;
        }
        if (!lane.standing.is_over)
            finding.why_undecided =
                is_stopped ? "was stopped before it could be decided" : why_stuck(lane.standing);
        prober.record(Event{Event::Kind::Sequential, finding.route, encode_sequential_finding(finding)});
        lane.is_done = true;
    }
}

void SequentialSchedule::queue_round(Lane& lane) {
    const int route = lane.standing.finding.route, index = lane.standing.finding.eval;
    const Eval& eval = suite_.evals[index];
    const Sampling sampling = eval.sampling_for(suite_.routes[route]);
    for (const SequentialStanding::Unanswered& each : lane.standing.unanswered)
        queues_[route]
            .emplace_back(case_request(suite_, route, {index, each.case_index, each.rollout}, sampling))
            .earlier_attempts = each.attempts;
    ++lane.sendings;
    needs_review_ = true;
}

void SequentialSchedule::show_progress(Prober& prober) const {
    for (const int route : prober.routes()) {
        RouteProgress& progress = prober.client(route).progress();
        progress.planned = progress.done;
        progress.status.clear();
        for (const Lane& lane : lanes_) {
            if (lane.is_done || lane.standing.finding.route != route) continue;
            progress.planned += lane.standing.requests_left;
            const double wait = std::chrono::duration<double>(lane.due - Clock::now()).count();
            if (wait > 0)
                progress.status =
                    fmt::format("pausing for {:.0f} s, in case its misses are a burst", std::ceil(wait));
        }
    }
}

}  // namespace isoprobe
