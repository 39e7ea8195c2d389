#include "engine/workflows/repro.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/temporary_folder.h"
#include "engine/base/text.h"
#include "engine/guard/suite_guard.h"
#include "engine/probe/prober.h"
#include "engine/providers/curl_command.h"
#include "engine/providers/secret_names.h"
#include "engine/receipts/run_evidence.h"
#include "engine/receipts/suite_digest.h"
#include "engine/store/queries.h"
#include "engine/store/run_reader.h"
#include "engine/suite/suite_file.h"

namespace isoprobe {
namespace {

template <class Items>
void require_named(const Analysis& analysis, const char* what, const std::string& name, const Items& items) {
    Names known;
    for (const auto& item : items) known.push_back(item.name);
    if (std::ranges::count(known, name) == 0)
        throw InputError({analysis.path}, std::string("it has no ") + what + " " + in_quotes(name),
                         suggest(name, known));
}

/// Runs from before there were receipts sent no signature.
bool sent_signature(const std::string& run_path) try {
    const std::vector<SignedTest> tests = RunEvidence(run_path).tests();
    return !tests.empty() && !tests[0].record.signed_later;
} catch (const DamagedReceipt&) {
    return false;
}

CaseRepro repro_of(const Analysis& analysis, const EvalResult& result, int index, const Names& routes) {
    const Suite& suite = *analysis.suite;
    const bool with_signature = sent_signature(analysis.path);
    CaseRepro repro{result.eval, index, result.cases[index].variants};
    for (std::size_t column = 0; column < result.routes.size(); ++column) {
        const int number = result.routes[column].route;
        Route route = suite.routes[number];
        if (!routes.empty() && std::ranges::count(routes, route.name) == 0) continue;
        const std::optional<std::string> request =
            recorded_request(analysis.path, result.eval, number, index);
        if (!request) continue;
        if (with_signature) route.headers[sampling_header] = sampling_signature(suite);
        RouteRepro& sent = repro.routes.emplace_back(RouteRepro{number, *request});
        sent.curl = curl_command(route, sent.body);
        for (const Variant& variant : repro.variants) sent.counts.push_back(variant.counts[column]);
    }
    repro.run_path = analysis.path;
    return repro;
}

/// The stored route with its hidden values, if the suite that it came from is at hand and has not changed.
Route as_written(const Route& stored, const std::string& run_path) {
    if (hidden_variables(stored).empty()) return stored;
    for (const std::string& path : Names{suite_beside(run_path), "isoprobe.yml"}) {
        try {
            for (const Route& route : load_suite(path).routes) {
                if (without_secrets(route) == stored) return route;
            }
        } catch (const InputError&) {
            // The values must then come from the environment.
        }
    }
    return stored;
}

/// Through the analysis, so that "the same" means what it meant in the run.
void match_variants(const std::string& run_path, CaseRepro& repro) {
    const Analysis fresh = analyse(RunReader(run_path).run(), Depth::Live);
    for (const Variant& variant : fresh.evals[0].cases[0].variants) {
        const auto known = std::ranges::find(repro.variants, variant.compared, &Variant::compared);
        for (std::size_t column = 0; column < repro.routes.size(); ++column) {
            std::optional<Resent>& resent = repro.routes[column].resent;
            if (resent && variant.counts[column] > 0 && known != repro.variants.end())
                resent->variant = known - repro.variants.begin();
        }
    }
}

}  // namespace

std::vector<CaseRepro> find_requests(const Analysis& analysis, const ReproChoice& choice) {
    const Suite& suite = *analysis.suite;
    if (!choice.eval.empty()) require_named(analysis, "eval", choice.eval, suite.evals);
    for (const std::string& route : choice.routes) require_named(analysis, "route", route, suite.routes);
    std::vector<CaseRepro> found;
    for (const EvalResult& result : analysis.evals) {
        const Eval& eval = suite.evals[result.eval];
        const auto each = std::ranges::find(eval.cases, choice.case_name, &Case::name);
        if (each != eval.cases.end() && (choice.eval.empty() || choice.eval == eval.name))
            found.push_back(
                repro_of(analysis, result, static_cast<int>(each - eval.cases.begin()), choice.routes));
    }
    if (found.empty()) {
        throw InputError({analysis.path}, "it has no case " + in_quotes(choice.case_name),
                         "Name a case as the report does: by its id, or else by its number from 1");
    }
    std::erase_if(found, [](const CaseRepro& repro) { return repro.routes.empty(); });
    if (found.empty()) {
        throw InputError({analysis.path},
                         "it holds no request for this case: the run was imported, or never sent it",
                         "Use a run of `isoprobe eval` that reached the case");
    }
    return found;
}

Suite suite_to_resend(const Suite& suite, const CaseRepro& repro) {
    const Eval& eval = suite.evals[repro.eval];
    Suite alone{.function = suite.function,
                .evals = {{.name = eval.name,
                           .sampling = eval.sampling,
                           .level = eval.level,
                           .extract = eval.extract,
                           .rollouts = 1,
                           .cases = {eval.cases[repro.case_index]}}}};
    for (const RouteRepro& each : repro.routes)
        alone.routes.emplace_back(as_written(suite.routes[each.route], repro.run_path)).fallback = false;
    return alone;
}

void resend(const Suite& suite, CaseRepro& repro, ProbeOptions options, const std::atomic<bool>& cancelled,
            const ProgressReport& report) {
    const Suite alone = suite_to_resend(suite, repro);
    const Eval& eval = alone.evals[0];
    const TemporaryFolder folder;
    options.run_path = folder.file("repro.isoprobe");
    options.sampling_signature = sampling_signature(suite);
    for (RouteRepro& each : repro.routes) each.resent = Resent{"it was interrupted"};
    {
        Prober prober(alone, options);
        if (!prober.begin(cancelled, report)) return;
        for (const int route : prober.routes()) {
            const auto keep = [&sent = repro.routes[route]](const Observation& seen) {
                const std::string cached = seen.status == Status::Cached ? "a gateway replayed it: " : "";
                sent.resent = Resent{seen.status == Status::Ok ? "" : cached + seen.error,
                                     seen.reply.text + seen.reply.tool_calls,
                                     {},
                                     seen.request.empty() || seen.request == sent.body};
            };
            prober.client(route).ask({.messages = eval.cases[0].messages,
                                      .sampling = eval.sampling_for(alone.routes[route]),
                                      .attempts = 3,
                                      .outlasts_throttling = false},
                                     keep);
        }
        const auto is_waiting = [&](int route) { return prober.client(route).unanswered() > 0; };
        while (!cancelled && std::ranges::any_of(prober.routes(), is_waiting)) prober.poll();
        prober.end(!cancelled);
    }
    match_variants(options.run_path, repro);
}

}  // namespace isoprobe
