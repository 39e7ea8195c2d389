// An in-toto Statement in a DSSE envelope. The format is a promise; see docs/receipts.md.
#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "engine/base/json_fwd.h"
#include "engine/receipts/keys.h"

namespace isoprobe {

namespace receipt_kind {
inline constexpr const char* sampling = "sampling_configuration_signature";
inline constexpr const char* fingerprint = "regional_rng_fingerprint_receipt";
inline constexpr const char* test = "cross_region_determinism_test_receipt";
inline constexpr const char* attribution = "sampling_divergence_attribution_receipt";
inline constexpr const char* scoring = "scoring_receipt";
inline constexpr const char* audit = "audit_receipt";
inline constexpr const char* acceptance = "divergence_acceptance_receipt";
}  // namespace receipt_kind

inline double to_epoch(std::int64_t microseconds) {
    return static_cast<double>(microseconds) / 1e6;
}
/// Beyond any date that can be printed, it gives the furthest that can.
inline std::int64_t to_microseconds(double epoch) {
    return std::llround(std::fmin(std::fmax(epoch, -1e11), 1e11) * 1e6);
}

/// What every kind says.
struct ReceiptHeading {
    std::string function, version, run_id, suite_digest;
    std::string subject;  ///< the digest of the run's observations
    double signed_epoch = 0;
};

struct Receipt {
    struct Signature {
        std::string key_id, bytes;
    };
    std::string envelope;
    std::string payload;
    std::string digest;  ///< of the payload
    std::string kind;
    ReceiptHeading heading;
    PublicKey signer;  ///< as the payload names it
    std::vector<Signature> signatures;
    std::shared_ptr<const Json> predicate;

    /// Whether the key that it names did sign it.
    bool is_signed() const;
    bool is_signed_by(const PublicKey& key) const;
};

struct DamagedReceipt : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// It checks no signature. Throws DamagedReceipt.
Receipt read_receipt(std::string envelope);

/// `fields` is a JSON object: the part of the predicate that is the kind's own.
Receipt seal_receipt(const std::string& kind, const ReceiptHeading& heading, const std::string& fields,
                     const SigningKey& key);

/// The statement, laid out for reading.
std::string indented_payload(const Receipt& receipt);

}  // namespace isoprobe
