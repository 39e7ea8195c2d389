// May a caller rely on determinism now? Pure functions: the ledger and the clock come in as values.
#pragma once

#include <optional>
#include <string>

#include "engine/receipts/findings.h"
#include "engine/receipts/key_store.h"
#include "engine/receipts/ledger.h"

namespace isoprobe {

enum class GuardVerdict { NotRequired, Stale, Divergent, Verified };
inline constexpr GuardVerdict all_guard_verdicts[] = {GuardVerdict::NotRequired, GuardVerdict::Stale,
                                                      GuardVerdict::Divergent, GuardVerdict::Verified};
/// "NON_DETERMINISTIC", "TEST_STALE", "DIVERGENCE_DETECTED" or "DETERMINISM_VERIFIED".
std::string name_of(GuardVerdict verdict);

struct GuardState {
    bool required = true;
    Metric test_epoch;  ///< empty if there is no test to rely on
    double now = 0;
    double max_age = 0;
    bool all_covered = false;
    std::size_t divergent = 0;
};

struct Ruling {
    GuardVerdict verdict = GuardVerdict::Stale;
    std::string manifest_digest;

    bool proceeds() const {
        return verdict == GuardVerdict::NotRequired || verdict == GuardVerdict::Verified;
    }
    std::string action() const { return proceeds() ? "PROCEED" : "HALT"; }
};

/// The five checks, in order.
Ruling apply_checks(const GuardState& state);

/// The suite, as far as the guard needs it.
struct GuardSubject {
    std::string function, suite_digest;
    Names routes;
    Determinism rules;
    std::optional<FileStamps> model_files;  ///< as they are now; empty if they cannot be seen from here
};
GuardSubject subject_of(const Suite& suite);

struct GuardAnswer : Ruling {
    std::string function;
    std::string directive;
    Names routes;  ///< that were judged
    Names allowed_routes, uncovered;
    RouteGroups groups;
    Names reasons;  ///< the findings that stand, or what the test lacks
    double max_age = 0;

    std::optional<SignedTest> test;  ///< that it relies on
    Metric age;
    Metric repeat_bound, new_case_bound;  ///< for the allowed routes, as in a report

    Names finding_keys;
    std::optional<Acceptance> accepted;
    /// How the test's other checks ended on the judged routes. They do not decide the guard's verdict.
    std::vector<Check> budget;
};

/// Empty `routes` judges all. Throws InputError for one that the suite lacks.
GuardAnswer judge(const GuardSubject& subject, const LedgerEvidence& evidence, const Trust& trust, double now,
                  const Names& routes = {});

/// Those of `checks` that are of the budget, and of these routes.
std::vector<Check> budget_on(const Names& routes, const std::vector<Check>& checks);

/// "45 s", "12 min", "3.5 h" or "2 days".
std::string duration_in_words(double seconds);

}  // namespace isoprobe
