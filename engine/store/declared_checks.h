// The checks that a run must hold to pass. They are stored before its first request, so that a check which is
// never made cannot be forgotten.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/suite/suite.h"

namespace isoprobe {

namespace check_name {
inline constexpr const char* pass_rate = "pass_rate";
inline constexpr const char* agreement = "agreement";
inline constexpr const char* case_floor = "case_floor";
inline constexpr const char* pass_hat = "pass_hat";
inline constexpr const char* baseline = "baseline";
inline constexpr const char* determinism = "determinism";
/// Never declared: in a sequential run it stands for the three that `is_of_rates`.
inline constexpr const char* sequential = "sequential";
/// Never declared: it stands for a route that lacks replies where no declared check says so.
inline constexpr const char* replies = "replies";
/// Never declared: each route has it in a run of an audit's own questions.
inline constexpr const char* audit = "audit";
}  // namespace check_name

struct DeclaredCheck {
    std::string name;
    int eval = 0;
    int route = 0;

    bool is_of_rates() const {
        return name == check_name::pass_rate || name == check_name::agreement || name == check_name::baseline;
    }
    bool operator==(const DeclaredCheck&) const = default;
};

/// The run that another is held to.
struct NamedBaseline {
    std::string path;  ///< from the folder of the run that names it; empty if it is not known
    std::string run_id;
    std::vector<int> fallbacks;  ///< those of the later run that it probed too
};

struct Declaration {
    std::vector<DeclaredCheck> checks;
    std::optional<NamedBaseline> baseline;
};

/// `skipped` are the fallbacks that the run does not probe.
Declaration declare_checks(const Suite& suite, const std::vector<int>& skipped = {},
                           const std::optional<NamedBaseline>& baseline = {});

std::string encode_declaration(const Declaration& declaration);
/// Throws std::exception on anything else.
Declaration decode_declaration(std::string_view encoded);

namespace sqlite {
class Database;
}

/// The newest in a run file. One that stores none gets what its suite and its baseline's findings imply.
/// Throws std::exception if it is damaged.
Declaration read_declaration(const sqlite::Database& run, const Suite& suite);

}  // namespace isoprobe
