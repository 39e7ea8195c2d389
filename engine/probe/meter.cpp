#include "engine/probe/meter.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/base/error.h"
#include "engine/providers/catalog.h"
#include "engine/providers/protocol.h"

namespace isoprobe {

TokenGuess guess_tokens(const Route& route, const std::vector<Message>& messages, const Sampling& sampling) {
    constexpr double template_tokens_a_message = 4;
    std::size_t bytes = 0;
    for (const Message& message : messages) {
        bytes += message.content.size();
        for (const ToolCall& call : message.tool_calls) bytes += call.name.size() + call.arguments.size();
    }
    for (const char* name : {"tools", "response_format"}) {
        if (sampling.values.contains(name)) bytes += sampling.values.at(name).size();
    }
    const double overhead = template_tokens_a_message * static_cast<double>(messages.size() + 1);
    TokenGuess guess{std::ceil(static_cast<double>(bytes) / 4) + overhead,
                     static_cast<double>(bytes) + overhead, sampling.number("max_tokens")};
    if (!guess.most_reply && api_named(route.api).wire == Wire::Messages)
        guess.most_reply = usual_anthropic_cap;
    if (route.body.find("max_completion_tokens") != std::string::npos) guess.most_reply.reset();
    return guess;
}

std::optional<Price> price_of(const Route& route) {
    return !route.price && (route.launch || !route.local.empty()) ? Price{} : route.price;
}

void require_price_under_cap(const Route& route, const SpendingCaps& caps) {
    if (caps.cost && !price_of(route))
        throw InputError("--max-cost needs a price on route " + route.name +
                         ". Give it `price: {input: 0.4, output: 1.6}`, for a million tokens.");
}

Meter::Answer Meter::admit(double most_cost) {
    if (paused_) return Answer::Wait;
    if (caps_.requests && requests_ >= *caps_.requests) return Answer::Never;
    if (caps_.cost && most_cost > 0 && cost_ + set_aside_ + most_cost > *caps_.cost)
        return unsettled_ > 0 && cost_ + most_cost <= *caps_.cost ? Answer::Wait : Answer::Never;
    ++requests_;
    ++unsettled_;
    set_aside_ += most_cost;
    return Answer::Go;
}

void Meter::settle(double most_cost, double cost) {
    cost_ += cost;
    set_aside_ = --unsettled_ == 0 ? 0 : set_aside_ - most_cost;
}

std::string Meter::binding_cap() const {
    return caps_.requests && requests_ >= *caps_.requests
               ? fmt::format("--max-requests {}", *caps_.requests)
               : fmt::format("--max-cost {}", caps_.cost.value_or(0));
}

}  // namespace isoprobe
