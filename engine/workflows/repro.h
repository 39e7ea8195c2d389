// One case's exact request, for "it gives something else for me".
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/analysis.h"
#include "engine/probe/probe_options.h"
#include "engine/probe/progress.h"

namespace isoprobe {

struct Resent {
    std::string failure;  ///< why no reply of the model's came
    std::string text;
    std::optional<std::size_t> variant;  ///< among the recorded ones; empty for a new one
    bool same_request = true;            ///< byte for byte
};

struct RouteRepro {
    int route = 0;
    std::string body, curl;
    std::vector<int> counts;  ///< of each variant in the run
    std::optional<Resent> resent;
};

struct CaseRepro {
    int eval = 0;
    int case_index = 0;
    std::vector<Variant> variants;
    std::vector<RouteRepro> routes;
    std::string run_path;
    /// For a case of an app: the turn whose request and replies these are.
    std::optional<int> turn;
    std::optional<RawRequest> request;
    std::optional<Fork> app_fork;  ///< if the app's side differed first
};

struct ReproChoice {
    std::string case_name;
    std::string eval;                 ///< empty for each that has the case
    std::vector<std::string> routes;  ///< empty for each that was sent it
};

/// It sends nothing. Throws InputError for an unknown name, or a run that holds no request for the case.
std::vector<CaseRepro> find_requests(const Analysis& analysis, const ReproChoice& choice);

/// The case and its routes alone, with nothing that scores.
Suite suite_to_resend(const Suite& suite, const CaseRepro& repro);
/// Asks each route once more, and sets each reply against the recorded variants. Nothing is stored.
void resend(const Analysis& analysis, CaseRepro& repro, ProbeOptions options,
            const std::atomic<bool>& cancelled, const ProgressReport& report);

}  // namespace isoprobe
