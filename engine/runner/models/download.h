// Single requests to the Hub.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "engine/base/http.h"

namespace isoprobe::runner {

struct RemoteFile {
    int status = 0;  ///< 0 if the Hub did not answer
    std::string error;
    std::string commit;
    std::string etag;  ///< the SHA-256 of a large file, or the git blob id of a small one
    std::int64_t size = -1;
};

/// How long to wait after a failed attempt, counted from 1, that got these headers.
double seconds_before_retry(int attempt, const Headers& headers);

RemoteFile look_up(std::string url, const std::string& token);

/// Fetches `url` to `path`, going on from what an earlier try left, and checks its size and hash.
void download(const std::string& url, const std::string& token, const RemoteFile& file,
              const std::string& path, const std::function<void(std::int64_t done)>& progress);

}  // namespace isoprobe::runner
