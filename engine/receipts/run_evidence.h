// What receipts need of a run file: its digests, its canaries, and the table that keeps them.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "engine/receipts/test_record.h"
#include "engine/store/sqlite.h"

namespace isoprobe {

/// A field of a line that is hashed, as LENGTH:VALUE.
inline void add_field(std::string& line, std::string_view value) {
    line.append(std::to_string(value.size())).append(":").append(value);
}

struct ObservationDigests {
    RowsDigest all;
    std::vector<RowsDigest> routes;
    std::int64_t first_us = 0, last_us = 0;  ///< 0 if no observation has a time
};

struct CanaryReplies {
    std::string digest;           ///< empty unless every prompt got a reply
    std::optional<bool> repeats;  ///< under the seed; empty if too few came to tell
};

struct TextCheck {
    std::vector<std::string> edited;  ///< where each lies; the first few
    std::int64_t redacted = 0;
};

/// Faults of the file are thrown as InputError or sqlite::Error.
class RunEvidence {
public:
    explicit RunEvidence(const std::string& path);

    std::string meta(const std::string& key) const;
    const Suite& suite() const { return suite_; }

    /// Of the first `most` observations. Texts enter by their hashes, so that a redacted copy agrees.
    ObservationDigests digest(std::int64_t most = std::numeric_limits<std::int64_t>::max()) const;
    /// Of the names that the observations' indices stand for, and the cases' prompts.
    std::string layout_digest() const;
    /// These checks, with the digests of the run as it is now.
    GateRecord gate_record(std::vector<Check> checks = {}) const;
    bool is_redacted() const { return !meta("redacted").empty(); }
    /// Whether each text is still what its hash says.
    TextCheck check_texts() const;
    CanaryReplies canaries(int route) const;
    /// What a server that the run started said of itself; empty for any other route.
    std::string server_health(int route) const;

    std::vector<std::string> envelopes() const;
    /// The last first. Their signatures are not checked. Throws DamagedReceipt.
    std::vector<SignedTest> tests() const;
    void store(const std::vector<Receipt>& receipts) const;

private:
    std::string place_of_text(std::int64_t body) const;

    sqlite::Database database_;
    Suite suite_;  // without its cases
};

}  // namespace isoprobe
