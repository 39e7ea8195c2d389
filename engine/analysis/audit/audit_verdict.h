#pragma once

#include "engine/analysis/audit/distance.h"
#include "engine/analysis/gate/verdict.h"
#include "engine/store/audit_record.h"

namespace isoprobe {

/// The chance that an audit calls any honest route different, shared among its routes.
inline constexpr double audit_false_alarm = 0.05;
/// Honest engines are not equally noisy, so a route may lie this many times as far off as the honest sample.
inline constexpr double honest_allowance = 2;
/// With fewer, the honest distance is not known.
inline constexpr int fewest_honest_forks = 10;

enum class AuditVerdict { Matches, Unknown, Differs };
std::string name_of(AuditVerdict verdict);
/// It fails if a route differs, and passes only if each matches.
Verdict verdict_of(const Audit& audit);

struct JudgedDistance {
    AuditVerdict verdict = AuditVerdict::Unknown;
    std::string doubt;  ///< why it is unknown; it continues the route's name
    std::optional<double> p;
    std::optional<double> detectable;  ///< the smallest distance that is found four times in five
};
JudgedDistance judge_distance(const Distance& route, const Distance& honest, double false_alarm);

/// Whether the route is as near to a rival as honest kernels are, and clearly nearer than to the reference.
bool fits_rival(const Distance& to_reference, const Distance& to_rival, const Distance& honest);
/// Whether the rival clearly accounts for a part of the distance.
bool is_nearer_to_rival(const Distance& to_reference, const Distance& to_rival);

struct RepeatedReading {
    Reading reading;
    std::size_t counted;  ///< its first tokens, which have gaps
    std::string second_reply;
};
/// The temperature that explains the forks, if a second reply repeats them as seldom as sampling would. Other
/// weights or another prompt make the same forks again.
std::optional<double> sampling_temperature(const std::vector<RepeatedReading>& replies);

}  // namespace isoprobe
