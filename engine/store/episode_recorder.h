#pragma once

#include <deque>

#include "engine/providers/raw_request.h"
#include "engine/store/records.h"

namespace isoprobe {

/// The keys of a turn's `attributes`.
namespace turn_key {
inline constexpr const char *api = "api", *beta = "beta", *request = "request", *reply = "reply",
                            *conversation = "conversation", *parallel = "parallel", *sampling = "sampling";
}  // namespace turn_key

/// Makes the rows of one episode from its calls.
class EpisodeRecorder {
public:
    explicit EpisodeRecorder(ParameterNames overridden) : overridden_(std::move(overridden)) {}

    /// In the order in which the calls end. `attempts` may be empty, and only the last can have succeeded.
    void add_call(const RawRequest& request, const Sampling& sent, bool is_parallel,
                  std::vector<Observation> attempts);
    /// Those that were answered.
    int turns() const { return turns_; }

    /// Gives the episode its turns, and what follows from them. It must have its place and its attempt.
    void finish(Observation& episode) &&;

private:
    std::string delta_of(const std::string& body);

    ParameterNames overridden_;
    std::vector<Observation> rows_;
    std::deque<std::pair<int, std::string>> recent_requests_;  // by call
    int calls_ = 0, turns_ = 0;
};

}  // namespace isoprobe
