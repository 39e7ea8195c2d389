#include "engine/schedule/canaries.h"

namespace isoprobe {

std::vector<Request> canary_requests() {
    // Receipts of different runs are compared by the replies, so none of this may change.
    const Sampling sampling{{{"temperature", "1"}, {"seed", "20260101"}, {"max_tokens", "16"}}};
    std::vector<Request> asks;
    for (int repeat = 0; repeat < 2; ++repeat) {
        int number = 0;
        for (const char* prompt : {"Write five unrelated words.", "Invent a name for a small boat."})
            asks.push_back({{0, number++, repeat, Purpose::Canary}, {{"user", prompt}}, sampling, 3});
    }
    return asks;
}

}  // namespace isoprobe
