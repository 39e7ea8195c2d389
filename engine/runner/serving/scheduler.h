#pragma once

#include <climits>
#include <deque>
#include <exception>
#include <memory>
#include <vector>

#include "engine/runner/serving/page_pool.h"
#include "kernels/model/model.h"

namespace isoprobe::runner {

/// Receives one request's tokens, on the scheduler's thread.
class TokenSink {
public:
    virtual ~TokenSink() = default;
    /// Called once, with how many prompt tokens came from the prefix cache.
    virtual void begin(int cached_tokens) = 0;
    /// For each scored token of the prompt, in order.
    virtual void accept_prompt(const kernels::Choice& choice) = 0;
    virtual void accept(const kernels::Choice& choice) = 0;
    virtual void fail(const std::string& reason) = 0;
    /// Must turn true before the sequence outgrows the model's context.
    virtual bool finished() const = 0;
};

struct Generation {
    std::vector<kernels::Token> prompt;
    kernels::SamplingRule rule;
    std::shared_ptr<TokenSink> sink;
    int scored_from = INT_MAX;  ///< the next token of the prompt whose logprobs are wanted; at least 1
};

struct SchedulerOptions {
    int max_batch = 64;  ///< sequences that run together; at most the model's `logit_rows`
    int batch_tokens =
        0;  ///< tokens in one pass, so also the longest prefill chunk; at most its `rows`, which 0 means
    bool prefix_cache = true;
};

/// Continuous batching: each pass takes one token from every decoding sequence, and fills up with chunks
/// of prompts. When pages run out the youngest sequence gives up its own and is computed again later.
class Scheduler {
public:
    /// The model's cache must hold at least one sequence of full length.
    Scheduler(kernels::Model& model, const SchedulerOptions& options);

    void add(Generation generation) { waiting_.push_back({std::move(generation)}); }
    bool idle() const { return waiting_.empty() && running_.empty(); }
    /// Runs one forward pass. If the model throws, the running requests fail and the rest go on.
    /// After a DeviceFailure all fail, and it is thrown on.
    void step();

private:
    struct Sequence {
        Generation generation;  // its prompt grows by each token drawn
        std::vector<Page> pages;
        PagePool::Prefix prefix = PagePool::empty_prefix;
        int computed = 0;  // tokens whose keys and values are in `pages`
        int chunk = 0;     // tokens in the current pass
        bool begun = false;

        int length() const { return static_cast<int>(generation.prompt.size()); }
        /// The first position whose logits are needed.
        int first_logit_row() const { return std::min(generation.scored_from, length()) - 1; }
        int logit_rows() const {
            return std::max(0, computed + chunk - std::max(computed, first_logit_row()));
        }
        int missing_pages() const {
            return kernels::divide_up(length(), kernels::page_tokens) - static_cast<int>(pages.size());
        }
        std::span<const kernels::Token> page_of_tokens(int page) const;
    };

    void retire_finished();
    void grow_running();
    /// What the next pass still has room for.
    struct Room {
        int tokens, logit_rows;

        void give_chunk_to(Sequence& sequence);
    };

    Room plan_chunks();
    void admit(Room room);
    void run_pass();
    void release(Sequence& sequence);

    kernels::Model& model_;
    SchedulerOptions options_;
    PagePool pool_;
    std::deque<Sequence> waiting_;
    std::vector<Sequence> running_;  // oldest first
};

}  // namespace isoprobe::runner
