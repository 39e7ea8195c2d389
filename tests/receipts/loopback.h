#pragma once

#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/base/files.h"
#include "engine/providers/reply.h"

namespace isoprobe::testing {

/// A loopback server that keeps the bytes of each request, and gives all the same answer.
class Recorder {
public:
    explicit Recorder(std::string body = "{}");
    ~Recorder();

    std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }
    std::vector<std::string> requests();

    std::atomic<int> status = 200;

private:
    void answer(int connection);

    std::string body_;
    FileDescriptor socket_;
    int port_ = 0;
    std::mutex mutex_;
    std::vector<std::string> requests_;
    std::thread thread_;
};

HttpResponse http_get(const std::string& url);

}  // namespace isoprobe::testing
