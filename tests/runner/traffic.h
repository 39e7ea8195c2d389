// Drives a scheduler directly, so that the load is the same in every run of a test.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/runner/serving/scheduler.h"

namespace isoprobe::testing {

/// Takes a fixed number of tokens.
struct Recorder final : runner::TokenSink {
    explicit Recorder(int count) : wanted(count) {}

    void begin(int cached) override { cached_tokens = cached; }
    void accept_prompt(const kernels::Choice& choice) override { prompt_choices.push_back(choice); }
    void accept(const kernels::Choice& choice) override { choices.push_back(choice); }
    void fail(const std::string& reason) override { error = reason; }
    bool finished() const override { return std::ssize(choices) >= wanted || !error.empty(); }

    int wanted;
    int cached_tokens = -1;
    std::vector<kernels::Choice> choices, prompt_choices;
    std::string error;
};

struct Job {
    std::vector<kernels::Token> prompt;
    int tokens = 1;
    kernels::SamplingRule rule{.logprobs = true};
    int passes_before_next = 0;
    int scored_from = INT_MAX;
};

/// Adds the jobs in order and runs them all to their end.
std::vector<Recorder> run_jobs(runner::Scheduler& scheduler, const std::vector<Job>& jobs);

}  // namespace isoprobe::testing
