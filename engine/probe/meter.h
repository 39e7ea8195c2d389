#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "engine/probe/probe_options.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// What a request will use, as far as that can be told without the model's tokenizer.
struct TokenGuess {
    double prompt = 0;       ///< four bytes to a token
    double most_prompt = 0;  ///< a token to a byte
    std::optional<double> most_reply;
};
TokenGuess guess_tokens(const Route& route, const std::vector<Message>& messages, const Sampling& sampling);

/// What the route charges: nothing if it runs on this machine, and unknown if the suite does not say.
std::optional<Price> price_of(const Route& route);

/// Throws InputError if there is a cap on cost, and the route could spend unseen.
void require_price_under_cap(const Route& route, const SpendingCaps& caps);

/// Counts what is spent, and holds it under the caps.
class Meter {
public:
    enum class Answer { Go, Wait, Never };

    explicit Meter(SpendingCaps caps) : caps_(caps) {}

    /// With `Go`, the request is counted and `most_cost` is set aside until `settle`.
    Answer admit(double most_cost);
    void settle(double most_cost, double cost);

    /// While it is paused, every request waits. Any thread may call this.
    void pause(bool paused) { paused_ = paused; }

    const SpendingCaps& caps() const { return caps_; }
    /// The flag that `Never` is due to, such as "--max-cost 5".
    std::string binding_cap() const;
    std::int64_t requests() const { return requests_; }
    double cost() const { return cost_; }

private:
    SpendingCaps caps_;
    std::atomic<bool> paused_ = false;
    std::int64_t requests_ = 0;
    int unsettled_ = 0;
    double cost_ = 0;
    double set_aside_ = 0;
};

}  // namespace isoprobe
