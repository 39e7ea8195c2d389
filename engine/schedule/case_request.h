#pragma once

#include "engine/probe/route_client.h"
#include "engine/suite/service_body.h"

namespace isoprobe {

/// The request that asks a route one case.
inline Request case_request(const Suite& suite, int route, const Slot& slot, Sampling sampling) {
    const Case& each = suite.evals[slot.eval].cases[slot.case_index];
    const Route& asked = suite.routes[route];
    return {.slot = slot,
            .messages = each.messages,
            .sampling = std::move(sampling),
            .raw = asked.is_plain_http() ? service_request(asked, each) : each.request};
}

}  // namespace isoprobe
