// Whom to ask, and with which parameters.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/message.h"

namespace isoprobe {

/// Request parameters by name, each value as JSON text. "null" takes out one that an outer level set.
struct Sampling {
    std::map<std::string, std::string> values;

    /// These parameters with `overrides` on top, less the null ones.
    Sampling with(const Sampling& overrides) const;
    std::optional<double> number(const std::string& name) const;
    bool operator==(const Sampling&) const = default;
};

/// For a million tokens, in any one currency.
struct Price {
    double input = 0;
    double output = 0;
    std::optional<double> cached_input;
    std::optional<double> cache_write;

    /// Of `prompt`, `cached` came from a prompt cache, and `written` went into it.
    double of(double prompt, double cached, double written, double completion) const;
    /// Whatever the cache does.
    double at_most(double prompt, double completion) const;
    bool operator==(const Price&) const = default;
};

/// A server that is started for the run and stopped after it.
struct Launch {
    std::vector<std::string> command;
    std::map<std::string, std::string> env;
    std::string health;  ///< the path that gives 200 once it is ready; empty for its engine's usual one
    double timeout_seconds = 900;

    bool operator==(const Launch&) const = default;
};

/// A request whose body was written elsewhere: by an app, or from the template of an `http` route.
struct RawRequest {
    std::string api;  ///< "openai", "openai-responses", "anthropic" or "http"
    std::string body;
    std::string beta;  ///< the header anthropic-beta

    bool operator==(const RawRequest&) const = default;
};

struct Route {
    std::string name;
    std::string region;  ///< as asked for; the region that served is a fact of each reply
    std::string api = "openai";
    std::string url;
    std::string model;
    std::string key_env;
    int concurrency = 4;
    double timeout_seconds = 600;
    bool fallback = false;
    std::optional<double> share;
    Sampling sampling;
    std::map<std::string, std::string>
        local;  ///< isoprobe-serve's flags, without dashes; empty for a remote route

    bool stream = false;
    std::map<std::string, std::string> headers;
    std::map<std::string, std::string> header_env;  ///< secret headers, and the variables that hold them
    std::string body;                               ///< a JSON object that is merged into each request
    std::vector<std::string> key_command;           ///< prints a token
    std::string api_version;
    std::string aws_profile;
    std::string proxy;
    std::string ca_file;
    bool allow_http = false;
    std::optional<double> requests_per_minute;
    std::optional<double> tokens_per_minute;
    std::optional<Price> price;
    std::optional<Launch> launch;
    std::string output;  ///< a JSON Pointer to the answer of an `http` route

    /// It is any service that takes JSON, and `body` is the template of its requests.
    bool is_plain_http() const { return api == "http"; }

    bool operator==(const Route&) const = default;
};

}  // namespace isoprobe
