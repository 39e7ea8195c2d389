#pragma once

#include <cstdint>
#include <string>

#include "engine/providers/reply.h"
#include "engine/providers/route.h"

namespace isoprobe {

struct AwsKeys {
    std::string id;
    std::string secret;
    std::string session_token;

    bool operator==(const AwsKeys&) const = default;
};

struct Credential {
    std::string key;
    AwsKeys aws;
    std::map<std::string, std::string> headers;  ///< from `header_env`

    bool operator==(const Credential&) const = default;
};

/// What goes before the key in its header, such as "Authorization: Bearer ".
std::string key_header_start(const Route& route);

/// Adds the headers that prove who asks. An AWS signature covers the body and is good for minutes only.
void authorise(HttpRequest& request, const Route& route, const Credential& credential, std::int64_t time_us);

}  // namespace isoprobe
