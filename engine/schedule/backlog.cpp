#include "engine/schedule/backlog.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/schedule/canaries.h"
#include "engine/schedule/case_request.h"
#include "engine/store/resumed_run.h"

namespace isoprobe {

Backlog::Backlog(const Suite& suite, int route, const ProbeOptions& options, ResumedRun* earlier)
    : suite_(suite), route_(route), earlier_(earlier), plan_(suite, options.seed), shard_(options.shard) {
    for (const Eval& eval : suite.evals) sampling_.push_back(eval.sampling_for(suite.routes[route]));
}

std::optional<int> Backlog::attempts_if_unanswered(const Slot& slot) const {
    return earlier_ == nullptr ? 0 : earlier_->attempts_if_unanswered(route_, slot);
}

std::optional<Request> Backlog::next() {
    while (const std::optional<Job> job = plan_.next()) {
        if (shard_ && !shard_->holds(suite_.evals[job->eval], job->case_index, job->rollout)) continue;
        const Slot slot{job->eval, job->case_index, job->rollout};
        if (const auto attempts = attempts_if_unanswered(slot)) {
            Request request = case_request(suite_, route_, slot, sampling_[job->eval]);
            request.earlier_attempts = *attempts;
            return request;
        }
    }
    return std::nullopt;
}

std::int64_t Backlog::size() const {
    std::int64_t planned = 0;
    for (const Eval& eval : suite_.evals) planned += shard_.value_or(Shard()).size(eval);
    return planned - (earlier_ == nullptr ? 0 : earlier_->replies(route_));
}

std::vector<Request> Backlog::canaries() const {
    std::vector<Request> asks;
    if ((shard_ && shard_->number > 1) || suite_.routes[route_].is_plain_http()) return asks;
    for (Request& ask : canary_requests()) {
        const auto attempts = attempts_if_unanswered(ask.slot);
        ask.earlier_attempts = attempts.value_or(0);
        if (attempts) asks.push_back(std::move(ask));
    }
    return asks;
}

std::shared_ptr<ResumedRun> open_resumed_run(const Suite& suite, ProbeOptions& options) {
    if (!options.resume) return nullptr;
    auto earlier = std::make_shared<ResumedRun>(options.run_path);
    earlier->require_same(suite);
    if (options.include_fallbacks && earlier->skipped_fallbacks())
        throw InputError({options.run_path}, "it was begun without its fallbacks",
                         "Resume it without --eval-fallbacks, or begin a new run");
    if (options.shard && options.shard != earlier->shard())
        throw InputError({options.run_path},
                         "it is " + (earlier->shard() ? earlier->shard()->in_words() : "a whole run") +
                             ", not " + options.shard->in_words(),
                         "Resume it without --shard, or name that shard's file");
    if (options.sequential_pause && !earlier->sequential_pause())
        throw InputError({options.run_path}, "it was begun without --sequential",
                         "Resume it without that flag, or begin a new run");
    options.sequential_pause = earlier->sequential_pause();
    earlier->find_replays();
    options.shard = earlier->shard();
    options.include_fallbacks = !earlier->skipped_fallbacks();
    options.seed = earlier->seed();
    return earlier;
}

}  // namespace isoprobe
