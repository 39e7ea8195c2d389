// What a test receipt and an acceptance say. Routes are known by name, since the suite may be gone.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/analysis/analysis.h"
#include "engine/receipts/receipt.h"

namespace isoprobe {

using Names = std::vector<std::string>;
/// Each attribute that a backend reported, with its values in order of spelling.
using Reported = std::map<std::string, Names>;
/// An attribute with more values than this names requests, not backends, and is left out.
inline constexpr std::size_t most_reported_values = 8;

/// A digest of each file's state, by its name.
using FileStamps = std::map<std::string, std::string>;

struct RowsDigest {
    std::int64_t count = 0;
    std::string digest;

    bool operator==(const RowsDigest&) const = default;
};

struct RouteRecord {
    std::string name, region;
    int concurrency = 0;
    bool probed = false;
    Stability stability = Stability::Unknown;
    int fewest_replies = 0;  ///< usable ones, on any one case
    int varying_cases = 0;
    bool replayed = false;  ///< its replies look like a cache's
    std::string outputs;    ///< a digest of each case's one variant; empty unless it is stable
    Metric pass_rate;       ///< when it was signed; it only breaks ties
    Metric agreement;
    Reported reported;
    bool switched = false;  ///< its model or fingerprint changed once, during the test
    RowsDigest observations;
    int warm_cases = 0;
    std::string doubt;  ///< why its equal replies verify nothing
};

struct AttributeChange {
    std::string attribute;
    Names before, after;
};

/// A route's change since its last test.
struct Drift {
    std::string route;
    double since_epoch = 0;
    bool outputs_changed = false;
    bool returned = false;  ///< to what it gave before, or to what the other routes gave
    bool halts = false;
    Metric p;     ///< of the permutation test, for a route that varies
    Names cases;  ///< some that changed, where the earlier run is still there
    std::vector<AttributeChange> attributes;
};

struct ChainLink {
    std::string ledger;       ///< its id; empty for a run that entered none
    std::int64_t number = 0;  ///< from 1
    std::string previous;     ///< the digest of the link before
};

/// A run's verdict, and the digests of all that it rests on beside the observations.
struct GateRecord {
    std::vector<Check> checks;  ///< without their reasons, which may quote a prompt
    RowsDigest scores, events;
    std::string settings_digest;  ///< of what a redacted copy keeps too. Empty if the gate was not signed
    std::string suite_digest;     ///< of the whole suite as the run stores it
};

struct TestRecord {
    std::string result;     ///< "pass", "fail" or "incomplete"
    bool complete = false;  ///< it was planned as a complete test
    bool all_cases = false;
    bool signed_later = false;
    double test_epoch = 0;  ///< of the oldest observation
    double last_epoch = 0;
    std::string level, suite_file;
    int cases = 0;
    std::vector<RouteRecord> routes;
    Names covered, divergent;
    std::vector<Names> compatible;
    std::vector<Names> differing;  ///< pairs that each repeat themselves, with unequal variants
    std::vector<Drift> drift;
    RowsDigest observations;
    std::string layout_digest;
    GateRecord gate;
    FileStamps model_files;
    std::map<std::string, std::string> companions;  ///< the digests of the run's other receipts, by kind
    ChainLink link;

    const RouteRecord* find(const std::string& route) const;
};

struct SignedTest {
    Receipt receipt;
    TestRecord record;
};

struct Acceptance {
    std::string reason, user;
    Names routes;
    Names findings;    ///< their keys
    std::string test;  ///< the digest of the receipt that the guard relied on
    double test_epoch = 0;
    double expires_epoch = 0;
};

std::string encode_test(const TestRecord& record);
std::string encode_drift(const std::vector<Drift>& drift);
std::string encode_acceptance(const Acceptance& acceptance);
/// The fields of a scoring receipt.
std::string encode_scoring(const GateRecord& gate);
// All throw DamagedReceipt.
SignedTest read_test(Receipt receipt);
Acceptance read_acceptance(const Receipt& receipt);
GateRecord read_scoring(const Receipt& receipt);

}  // namespace isoprobe
