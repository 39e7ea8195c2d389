#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/store/declared_checks.h"
#include "engine/store/shard.h"

namespace isoprobe {

class Meter;

/// Where a session stops sending. Every attempt counts as a request.
struct SpendingCaps {
    std::optional<int> requests;
    std::optional<double> cost;  ///< in the currency of the routes' prices
};

struct ProbeOptions {
    std::string run_path;
    bool include_fallbacks = false;
    std::uint64_t seed = 1;                   ///< of the order of requests
    std::optional<std::string> suite_folder;  ///< where commands run, and whose git commit is recorded
    bool allow_launch = false;                ///< the suite may run its commands
    std::string runner_program;               ///< empty takes the isoprobe-serve beside this program
    std::vector<std::string> allowed_hosts;   ///< that may get a key, beyond its provider's own
    SpendingCaps caps;
    std::string baseline_path;              ///< a run to hold this one to
    std::optional<NamedBaseline> baseline;  ///< the same as the run declares it; `probe_and_sign` sets it
    bool resume = false;                    ///< `run_path` exists, and only what it lacks is sent

    std::string suite_path;          ///< empty for a suite that is not the user's, such as the lab
    std::string signing_key;         ///< a PEM file; empty takes the user's own
    std::string sampling_signature;  ///< goes to every route in X-Isoprobe-Sampling-Signature
    bool send_canaries = false;
    std::map<std::string, std::string> meta;  ///< goes into the run file's table of that name
    std::shared_ptr<Meter> meter;             ///< set to hold several sessions under one cap
    std::optional<Shard> shard;
    std::optional<double> sequential_pause;  ///< in seconds; with one, the run is a sequential gate
    std::string vantage;                     ///< where this prober stands; it is stored with each attempt
};

}  // namespace isoprobe
