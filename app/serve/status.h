#pragma once

#include <cstdint>
#include <string>

#include "engine/runner/models/loaded_model.h"

namespace isoprobe::runner {

/// Tells how the start is going: a person on stderr, or a supervising parent as JSON lines on stdout.
class StatusReporter {
public:
    explicit StatusReporter(bool supervised) : supervised_(supervised) {}

    void downloading(const std::string& file, std::int64_t done, std::int64_t total);
    void listening(const LoadedModel& model, const std::string& host, int port) const;

private:
    bool supervised_;
    std::string last_message_;
};

/// Ends this process as soon as its standard input closes, as it does however the parent dies.
void exit_with_parent();

}  // namespace isoprobe::runner
