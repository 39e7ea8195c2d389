#include "engine/schedule/canaries.h"

namespace isoprobe {

std::vector<Request> canary_requests() {
    // Receipts of different runs are compared by the replies, so none of this may change.
    const Sampling sampling{{{"temperature", "1"}, {"seed", "20260101"}, {"max_tokens", "16"}}};
    std::vector<Request> asks;
    for (int repeat = 0; repeat < 2; ++repeat) {
        int number = 0;
        for (const char* prompt : {"Write five unrelated words.", "Invent a name for a small boat."})
            asks.push_back({.slot = {0, number++, repeat, Purpose::Canary},
                            .messages = {{"user", prompt}},
                            .sampling = sampling,
                            .attempts = 3,
                            .cap_for_reasoning = 1024});
    }
    return asks;
}

}  // namespace isoprobe
