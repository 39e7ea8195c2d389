#pragma once

#include <QProcess>
#include <memory>

#include "engine/base/json_fwd.h"
#include "tests/support/test.h"

namespace isoprobe::testing {

struct Result {
    int code;
    std::string out, err;
};

/// The isoprobe CLI, in a scratch folder of its own.
class Program : public Scratch {
public:
    void start(const QStringList& arguments);
    Result finish();
    Result run(const QStringList& arguments);
    /// Runs with --json, and parses the first line.
    Json json(const QStringList& arguments);

    std::unique_ptr<QProcess> process;
};

}  // namespace isoprobe::testing
