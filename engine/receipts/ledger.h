// Every receipt of the suites in one folder, with the test receipts in a chain. The format is a promise.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/receipts/test_record.h"
#include "engine/store/sqlite.h"

namespace isoprobe {

inline constexpr const char* ledger_name = "ledger.sqlite";
std::string ledger_path(const std::string& suite_path);
bool is_ledger(const std::string& path);

/// The columns beside the envelope are unsigned: they find a receipt, and never vouch for one.
struct LedgerRow {
    std::string envelope, kind, digest, run_path;
    std::int64_t link = 0;
    std::int64_t signed_us = 0;
};

/// What the guard weighs.
struct LedgerEvidence {
    std::vector<SignedTest> tests;  ///< of the function; the last link first
    std::vector<Receipt> acceptances;
    std::string fault;  ///< why none of it can be relied on
};

/// Faults of the file are thrown as InputError or sqlite::Error.
class Ledger {
public:
    enum class Access { Read, Append };
    /// To append, it is made if need be.
    Ledger(const std::string& path, Access access);

    /// Holds the lock while `make` signs a run's receipts as the next link.
    void append_run(const std::string& run_path, const std::function<std::vector<Receipt>(ChainLink)>& make);
    void append(const Receipt& acceptance);

    /// The newest complete test however old, and those since then that did not pass. Every link since then
    /// is checked against the next.
    LedgerEvidence evidence(const std::string& function, const std::string& suite_digest,
                            double since_epoch) const;
    /// The suite's complete tests, the last link first, for as long as `visit` returns true.
    void each_complete_test(const std::string& suite_digest,
                            const std::function<bool(const LedgerRow&)>& visit) const;
    std::vector<LedgerRow> rows() const;
    bool holds(const SignedTest& test) const;

private:
    void insert(const Receipt& receipt, const std::string& run_path);
    std::optional<SignedTest> newest_complete(const std::string& function,
                                              const std::string& suite_digest) const;
    /// Throws DamagedReceipt. Of the tests that passed it returns only the last link and the `wanted` one.
    std::vector<SignedTest> walk_back(std::int64_t since_us, const std::string& wanted) const;

    std::string folder_;
    sqlite::Database database_;
};

}  // namespace isoprobe
