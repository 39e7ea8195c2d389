#include "engine/receipts/signed_probe.h"

namespace isoprobe {

bool probe_and_sign(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                    const ProgressReport& report) {
    return probe(suite, options, cancelled, report);
}

}  // namespace isoprobe
