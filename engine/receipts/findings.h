// A divergence is a set of findings, so that it can be judged for any choice of routes, and can end for one.
#pragma once

#include <string>
#include <vector>

#include "engine/receipts/test_record.h"

namespace isoprobe {

struct DivergenceFinding {
    enum class Kind { Varies, Drifted, Differ };
    Kind kind;
    std::vector<const RouteRecord*> routes;  ///< two that differ, or else one
    const TestRecord* test;

    /// What an acceptance must hold to cover it. `exact` adds the outputs, where other tests' are comparable.
    std::string key(bool exact) const;
    std::string sentence() const;
    /// Whether a route has, by this later test, reported another model or fingerprint.
    bool is_ended_by(const TestRecord& later) const;
};

/// They point into `test`.
std::vector<DivergenceFinding> findings_of(const TestRecord& test);

struct RouteGroups {
    std::vector<Names> compatible;  ///< the allowed group first
    bool tied = false;
    Names divergent;
};

/// Of the routes in `sound`, which have evidence enough, and any in `routes` that a finding condemns.
RouteGroups group_by_findings(const Names& routes, const Names& sound,
                              const std::vector<DivergenceFinding>& findings, const TestRecord& test);

/// Why the test does not show that the route repeats itself; empty if it does.
std::string shortfall(const TestRecord& test, const std::string& route, const Determinism& rules);

/// Whether another value of this reported attribute means that something else answers.
bool names_a_backend(const std::string& attribute);
/// The attributes that both report, with other values.
std::vector<AttributeChange> reported_changes(const Reported& before, const Reported& after);
std::string drift_sentence(const Drift& drift);

}  // namespace isoprobe
