// What an audit found. A run file keeps the last one that was made of it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/json_fwd.h"

namespace isoprobe {

namespace audit_verdict {
inline constexpr const char* matches = "matches";
inline constexpr const char* unknown = "unknown";
inline constexpr const char* differs = "differs";
}  // namespace audit_verdict

namespace audit_fault {
inline constexpr const char* precision = "precision";
inline constexpr const char* other_model = "other-model";
inline constexpr const char* prompt_template = "prompt-template";
inline constexpr const char* sampling = "sampling";
}  // namespace audit_fault

struct RivalResult {
    std::string name;
    double distance = 0;
    bool fits = false;
};

struct AuditedToken {
    std::string text;
    double gap = 0;
};

struct AuditExample {
    std::string prompt;
    std::vector<AuditedToken> tokens;
};

struct RouteAudit {
    std::string name, verdict;
    std::string fault;   ///< empty if none fits
    std::string reason;  ///< the verdict and the evidence of the fault, in sentences
    int tokens = 0, forks = 0;
    std::optional<double> distance, honest_distance, detectable_distance, p;
    std::vector<RivalResult> rivals;
    AuditExample example;  ///< the reply that is furthest off

    bool differs() const { return verdict == audit_verdict::differs; }
};

struct Audit {
    std::string reference, honest;
    std::vector<RouteAudit> routes;

    /// Null unless it was audited.
    const RouteAudit* of_route(const std::string& name) const;
    /// It is the reference, is known to be honest, or matches.
    bool vouches_for(const std::string& route) const;
};

inline constexpr const char* audit_meta_key = "audit";

OrderedJson encode_audit(const Audit& audit);
/// Throws std::exception on anything else.
Audit decode_audit(std::string_view encoded);
/// Without the texts of prompts and replies.
Audit redacted_audit(Audit audit);

/// Says that the run holds an audit's own questions.
void mark_as_audit(const std::string& run_path);
/// Throws InputError if the file cannot be written.
void store_audit(const std::string& run_path, const Audit& audit);

}  // namespace isoprobe
