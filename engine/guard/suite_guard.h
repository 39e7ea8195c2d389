// The guard, asked of what is on disk.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "engine/guard/guard.h"

namespace isoprobe {

double now_epoch();

/// The guard of one suite file, for one thread. It reads again when that, or a file that it names, changes.
class SuiteGuard {
public:
    SuiteGuard(std::string suite_path, Trust trust);

    /// Throws InputError for a bad suite or an unknown route. A fault of the ledger is a HALT, and so is
    /// `fault`, which is for a caller who knows that the ledger lacks something.
    GuardAnswer ask(double now, const Names& routes = {}, const std::string& fault = "");
    /// Signs for the divergence that halts these routes now. False, with nothing written, if none does.
    bool accept(const std::string& reason, const SigningKey& key, double now, const Names& routes = {});

    const GuardSubject& subject();
    void set_trust(Trust trust) { trust_ = std::move(trust); }

private:
    using Stamps = std::vector<std::array<std::int64_t, 4>>;
    Stamps stamps() const;

    std::string suite_path_;
    Trust trust_;
    std::vector<std::string> files_;
    Stamps read_at_;
    GuardSubject subject_;
};

/// The suite file that a run was made from, if the run lies in or under its folder; or else empty.
std::string suite_beside(const std::string& run_path);

/// What the guard would say if this run were all that it knew.
GuardAnswer judge_run_alone(const std::string& run_path, const Trust& trust, double now,
                            const Names& routes = {});

}  // namespace isoprobe
