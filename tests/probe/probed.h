#pragma once

#include "engine/analysis/analysis.h"
#include "engine/base/digest.h"
#include "engine/store/run_reader.h"
#include "engine/suite/suite_file.h"
#include "engine/workflows/evaluate.h"
#include "tests/support/mock_provider.h"
#include "tests/support/raw_server.h"
#include "tests/support/test.h"

namespace isoprobe::testing {

/// Probes an echo suite into a new file in `scratch`.
inline Analysis probe_echo(const Scratch& scratch, const std::string& routes, int cases,
                           const std::string& eval_keys, ProbeOptions options = {}) {
    const std::atomic<bool> never = false;
    options.run_path = scratch.path(random_hex(4) + ".isoprobe");
    options.suite_folder = scratch.path();
    probe(load_suite(write_echo_suite(scratch, routes, cases, eval_keys)), options, never,
          [](const Progress&) {});
    return analyse(RunReader(options.run_path).run());
}

}  // namespace isoprobe::testing
