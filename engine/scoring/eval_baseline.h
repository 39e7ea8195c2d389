// What an eval gave when it was accepted: each case's usual reply, and which replies missed it. A baseline
// file holds this, and a run that is held to a baseline keeps a copy.
#pragma once

#include <set>

#include "engine/scoring/eval.h"

namespace isoprobe {

/// What is compared: the whole reply, whether it passed, or else the JSON Pointer of a field.
namespace aspect {
inline constexpr const char* reply = "reply";
inline constexpr const char* pass = "pass";
/// The fields that are too many to be measured one by one.
inline constexpr const char* other_fields = "/(other fields)";
/// Before another aspect: whether its value is one that the baseline had.
inline constexpr char seen = '+';
}  // namespace aspect

/// One for each reply. These are written to baseline files.
namespace mark {
inline constexpr char hit = '.';  ///< it passed, or agreed
inline constexpr char miss = 'x';
inline constexpr char only_once = 'o';  ///< a miss with a value that no other reply to the case had
inline constexpr char unknown = '-';
}  // namespace mark

/// In place of a route's name, which is never this.
inline constexpr const char* every_route = "default";

struct BaselineCase {
    using ByAspectAndRoute = std::map<std::string, std::map<std::string, std::string>>;

    std::string name;              ///< only where there is no row to know it by
    std::string row, prompt;       ///< short hashes of its row and its last message
    std::string input;             ///< the start of that message, for people
    std::string usual;             ///< in the form that the level compares; empty if no reply had an answer
    ByAspectAndRoute other_usual;  ///< where a field's or a route's usual value does not follow from `usual`
    ByAspectAndRoute marks;        ///< by rollout; left out where no reply missed
    std::map<std::string, std::vector<std::string>> also_seen;  ///< by aspect, beside the usual values

    /// With only hits, misses and unknowns.
    std::string marks_of(const std::string& aspect_name, const std::string& route, int rollouts) const;
};

/// What was recorded about a route: the values of each setting and reported attribute, sorted.
using RouteFacts = std::map<std::string, std::vector<std::string>>;

struct EvalBaseline {
    std::string function, eval;
    std::string comparison, scoring;  ///< digests of the settings
    bool has_scores = false;
    int rollouts = 0;
    std::vector<std::string> routes, fields;
    std::vector<BaselineCase> cases;
    /// Aspects with too many values to list, of which only the types are kept.
    std::set<std::string> by_type;
    std::set<std::string> with_stock_texts;   ///< those of them that give one text to many cases
    std::map<std::string, RouteFacts> facts;  ///< by route
};

/// With only what tells it from other cases.
BaselineCase identify(const Case& each);

/// JSON in a fixed order and with a value on each line, so that a diff shows what changed.
std::string encode_baseline(EvalBaseline baseline);
/// Throws InputError, naming `path`.
EvalBaseline decode_baseline(const std::string& text, const std::string& path);

}  // namespace isoprobe
