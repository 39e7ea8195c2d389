#include "engine/runner/serving/scheduler.h"

#include <algorithm>
#include <utility>

namespace isoprobe::runner {

using kernels::page_tokens;

std::span<const kernels::Token> Scheduler::Sequence::page_of_tokens(int page) const {
    return std::span(generation.prompt).subspan(std::size_t{page_tokens} * page, page_tokens);
}

Scheduler::Scheduler(kernels::Model& model, const SchedulerOptions& options)
    : model_(model), options_(options), pool_(model.capacity().pages) {}

void Scheduler::step() {
    grow_running();
    admit(plan_chunks());
    try {
        if (!running_.empty()) run_pass();
    } catch (const kernels::DeviceFailure& failure) {
        for (Sequence& sequence : running_) sequence.generation.sink->fail(failure.what());
        for (Sequence& sequence : waiting_) sequence.generation.sink->fail(failure.what());
        throw;
    } catch (const std::exception& error) {
        for (Sequence& sequence : running_) sequence.generation.sink->fail(error.what());
    }
    retire_finished();
}

void Scheduler::release(Sequence& sequence) {
    // Last page first, so that the cache evicts the end of a prefix before its start.
    for (; !sequence.pages.empty(); sequence.pages.pop_back()) pool_.release(sequence.pages.back());
    sequence.prefix = PagePool::empty_prefix;
    sequence.computed = 0;
}

void Scheduler::retire_finished() {
    std::erase_if(waiting_, [](const Sequence& sequence) { return sequence.generation.sink->finished(); });
    for (auto sequence = running_.begin(); sequence != running_.end();) {
        if (sequence->generation.sink->finished()) {
            release(*sequence);
            sequence = running_.erase(sequence);
        } else {
            ++sequence;
        }
    }
}

void Scheduler::grow_running() {
    for (std::size_t index = 0; index < running_.size();) {
        if (running_[index].missing_pages() == 0) {
            ++index;
        } else if (pool_.available() > 0) {
            running_[index].pages.push_back(pool_.allocate());
        } else {
            release(running_.back());
            waiting_.push_front(std::move(running_.back()));
            running_.pop_back();
        }
    }
}

void Scheduler::Room::give_chunk_to(Sequence& sequence) {
    const int without_logits = std::max(0, sequence.first_logit_row() - sequence.computed);
    sequence.chunk = std::min({tokens, sequence.length() - sequence.computed, without_logits + logit_rows});
    tokens -= sequence.chunk;
    logit_rows -= sequence.logit_rows();
}

/// Oldest first. A sequence is admitted only once all older ones are past their prompts, so this gives
/// the decoding ones their token before any prompt takes the rest.
Scheduler::Room Scheduler::plan_chunks() {
    Room room{options_.batch_tokens > 0 ? options_.batch_tokens : model_.capacity().rows,
              model_.capacity().logit_rows};
    for (Sequence& sequence : running_) room.give_chunk_to(sequence);
    return room;
}

void Scheduler::admit(Room room) {
    while (room.tokens > 0 && room.logit_rows > 0 && !waiting_.empty() &&
           std::ssize(running_) < options_.max_batch) {
        Sequence& next = waiting_.front();
        while (options_.prefix_cache && next.computed + page_tokens <= next.first_logit_row()) {
            const auto page = pool_.share(next.prefix, next.page_of_tokens(next.computed / page_tokens));
            if (!page) break;
            next.pages.push_back(*page);
            next.computed += page_tokens;
        }
        if (next.missing_pages() > pool_.available()) return release(next);
        while (next.missing_pages() > 0) next.pages.push_back(pool_.allocate());
        if (!std::exchange(next.begun, true)) next.generation.sink->begin(next.computed);
        room.give_chunk_to(next);
        running_.push_back(std::move(next));
        waiting_.pop_front();
    }
}

void Scheduler::run_pass() {
    kernels::Batch batch;
    std::vector<kernels::Draw> draws;
    for (const Sequence& sequence : running_) {
        batch.add(std::span(sequence.generation.prompt).subspan(sequence.computed, sequence.chunk),
                  sequence.computed, sequence.pages, sequence.logit_rows());
        const int end = sequence.computed + sequence.chunk;
        for (int next = end - sequence.logit_rows() + 1; next <= end; ++next)
            draws.push_back(
                {sequence.generation.rule, next,
                 next < sequence.length() ? sequence.generation.prompt[next] : kernels::not_forced});
    }
    model_.forward(batch);
    const std::vector<kernels::Choice> choices = model_.choose(draws);

    auto choice = choices.begin();
    for (Sequence& sequence : running_) {
        int page = sequence.computed / page_tokens;
        sequence.computed += sequence.chunk;
        for (int& scored = sequence.generation.scored_from;
             scored < sequence.length() && scored <= sequence.computed; ++scored)
            sequence.generation.sink->accept_prompt(*choice++);
        for (; options_.prefix_cache && page < sequence.computed / page_tokens; ++page) {
            pool_.publish(sequence.prefix, sequence.page_of_tokens(page), sequence.pages[page]);
        }
        if (sequence.computed < sequence.length()) continue;
        sequence.generation.scored_from = INT_MAX;
        sequence.generation.prompt.push_back(choice->chosen.token);
        sequence.generation.sink->accept(*choice++);
    }
}

}  // namespace isoprobe::runner
