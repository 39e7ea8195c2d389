// What serves a route, as far as the suite and the replies say, and the switches that it has.
#pragma once

#include "engine/analysis/replies.h"

namespace isoprobe {

enum class Stack { Runner, Vllm, Sglang, LlamaServer, Ollama, Hosted, Unknown };

Stack stack_of(const Route& route, const RouteResult& measured);

/// How to end the effect of `BatchLoad` or `PromptCache` on a self-hosted stack.
std::string switch_for(Stack stack, CauseKind cause);
/// Whether the suite starts the route's server with that switch.
bool has_switch(const Route& route, CauseKind cause);

/// A sentence on what the switch costs, if the run has a route that differs from this one by it alone.
std::string measured_cost(const Replies& replies, const EvalResult& result, int route, CauseKind cause);

}  // namespace isoprobe
