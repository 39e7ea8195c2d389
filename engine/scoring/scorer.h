#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/scoring/answer.h"
#include "engine/scoring/eval.h"
#include "engine/scoring/flaw.h"

namespace isoprobe {

class JsonSchema;

/// The types that a suite can name, each also with "not-" before it.
const std::vector<std::string>& scorer_types();
/// Sets `type` and `negated` from such a name. False if there is no such scorer.
bool set_scorer_type(Scorer& scorer, std::string_view name);
bool needs_expected(const Scorer& scorer);
/// A command or a judge: too slow to run as replies arrive, so it runs after them.
bool is_deferred(const Scorer& scorer);

/// Whether such a reply scores 0 without being looked at. A judge would find that nothing breaks its rubric.
bool fails_unseen(const Scorer& scorer, Flaw flaw);

/// Scores an eval's replies with a scorer that is not deferred.
class ReplyScorer {
public:
    /// Throws std::invalid_argument for a bad rule or schema.
    explicit ReplyScorer(const Eval& eval);

    /// Throws std::invalid_argument if the scorer cannot use this expected value.
    void check_expected(const std::string& expected) const;
    /// From 0 to 1; 0 if `extract` finds no answer. Nothing if the scorer had to give up.
    std::optional<double> operator()(std::string_view text, const Case& each,
                                     std::string_view finish_reason = {}) const;

private:
    std::optional<double> score(const std::string& answer, const std::string& expected, Flaw flaw) const;

    Scorer scorer_;
    AnswerExtractor extract_;
    std::shared_ptr<const JsonSchema> schema_;
};

}  // namespace isoprobe
