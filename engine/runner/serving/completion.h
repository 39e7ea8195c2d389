#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <vector>

#include "engine/runner/serving/scheduler.h"
#include "engine/runner/text/tokenizer.h"

namespace isoprobe::runner {

struct StopRule {
    int max_tokens = 0;  ///< 0 only scores the prompt
    std::vector<Token> tokens;
    std::vector<std::string> texts;
};

/// What a completion has produced since it was last asked.
struct Output {
    std::string text;  ///< whole UTF-8 characters that can no longer be part of a stop text
    std::vector<Token> tokens;
    std::vector<kernels::Choice> choices;  ///< one for each token but a stop token
    std::string finish_reason;             ///< "stop" or "length" once it has ended
    std::string error;
    int completion_tokens = 0;  ///< so far, in all
    int cached_tokens = 0;
    std::vector<kernels::Choice> prompt_choices;  ///< of the prompt's last tokens, if they were scored

    bool ended() const { return !finish_reason.empty() || !error.empty(); }
};

/// Turns tokens into text on the scheduler's thread, for a reader on another.
class Completion final : public TokenSink {
public:
    Completion(const Tokenizer& tokenizer, StopRule stop) : tokenizer_(tokenizer), stop_(std::move(stop)) {}

    void begin(int cached_tokens) override;
    void accept_prompt(const kernels::Choice& choice) override;
    void accept(const kernels::Choice& choice) override;
    void fail(const std::string& reason) override;
    bool finished() const override { return finished_; }

    bool ends_within(std::chrono::milliseconds patience);
    /// Waits for the end, and gives everything.
    Output wait();
    /// Waits for a token or the end, for `patience` at most.
    Output next(std::chrono::milliseconds patience);

private:
    void add(const kernels::Choice& choice);
    void release_text();
    Output take();

    const Tokenizer& tokenizer_;
    const StopRule stop_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::string held_;
    Output output_;
    std::atomic<bool> finished_ = false;
};

}  // namespace isoprobe::runner
