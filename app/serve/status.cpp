#include "app/serve/status.h"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>
#include <thread>

#include "engine/base/json.h"
#include "engine/runner/serving/api_response.h"

namespace isoprobe::runner {

void StatusReporter::downloading(const std::string& file, std::int64_t done, std::int64_t total) {
    constexpr std::int64_t megabyte = 1'000'000;
    if (total < 10 * megabyte) return;
    const bool redrawn = supervised_ || isatty(STDERR_FILENO) == 1;
    const std::int64_t step = redrawn ? 1 : 10;
    const std::string message =
        fmt::format("downloading {}: {}% of {} MB", file, 100 * done / total / step * step, total / megabyte);
    if (message == std::exchange(last_message_, message)) return;
    if (supervised_) {
        std::cout << dump(Json{{"status", done < total ? message : "loading"}}) << std::endl;
    } else {
        std::cerr << message << (redrawn && done < total ? '\r' : '\n');
    }
}

void StatusReporter::listening(const LoadedModel& model, const std::string& host, int port) const {
    if (supervised_) {
        std::cout << dump(Json{{"port", port}, {"health", Json::parse(health_body(model))}}) << std::endl;
        return;
    }
    std::cerr << fmt::format("{} on {}\nfingerprint {}\nlistening on http://{}:{}/v1\n", model.name,
                             model.device, model.fingerprint, host, port);
}

void exit_with_parent() {
    std::thread([] {
        for (char byte = 0;;) {
            const ssize_t count = read(STDIN_FILENO, &byte, 1);
            if (count == 0 || (count < 0 && errno != EINTR)) _exit(ExitDone);
        }
    }).detach();
}

}  // namespace isoprobe::runner
