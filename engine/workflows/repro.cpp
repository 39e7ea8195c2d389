#include "engine/workflows/repro.h"

#include <algorithm>

#include "engine/analysis/episodes/episode_forms.h"
#include "engine/analysis/episodes/fork_request.h"
#include "engine/analysis/replies.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/guard/suite_guard.h"
#include "engine/providers/curl_command.h"
#include "engine/providers/forwarding.h"
#include "engine/providers/raw_request.h"
#include "engine/providers/secret_names.h"
#include "engine/receipts/run_evidence.h"
#include "engine/receipts/suite_digest.h"
#include "engine/schedule/one_case_schedule.h"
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

/// Where a variant is a group of replies, that of each recorded form.
std::map<std::string, std::size_t> grouped_forms(const Analysis& analysis, const CaseRepro& repro) {
    const EvalResult& result = analysis.evals[repro.eval];
    const int index = repro.case_index;
    std::map<std::string, std::size_t> variants;
    if (repro.turn || !analysis.suite->evals[result.eval].groups_replies()) return variants;
    const Run run = RunReader(analysis.path).take();
    const Replies replies(run, result.eval);
    for (const RouteResult& route : result.routes) {
        const std::vector<int>& groups =
            result.cases[index].routes[result.column_of(route.route)].variant_by_rollout;
        const std::span forms = replies.forms(route.route, index, replies.eval().exact_level());
        for (std::size_t rollout = 0; rollout < groups.size(); ++rollout) {
            if (groups[rollout] >= 0) variants[replies.form_text(forms[rollout])] = groups[rollout];
        }
    }
    return variants;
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

/// The replies that the request got, as the variants of a case are listed.
std::vector<Variant> variants_at(const Run& run, const ForkRequest& fork) {
    const ReplyForms forms_of{Eval()};
    std::vector<Variant> variants;
    for (const EpisodeRef& each : fork.episodes) {
        const Outcome& reply = run.turns_of(*each.outcome)[fork.turn].outcome;
        const std::string form =
            forms_of(run.texts[reply.text], run.texts[reply.tool_calls])[Level::Bytes].text;
        auto variant = std::ranges::find(variants, form, &Variant::compared);
        if (variant == variants.end())
            variant = variants.insert(
                variant, {form, reply_in_words(run, reply), {}, std::vector<int>(run.route_statuses.size())});
        ++variant->counts[each.route];
        ++variant->total;
    }
    std::ranges::stable_sort(variants, std::greater{}, &Variant::total);
    return variants;
}

CaseRepro repro_at_fork(const Analysis& analysis, const EvalResult& result, int index, const Names& routes) {
    const Run run = RunReader(analysis.path).take();
    CaseRepro repro{.eval = result.eval, .case_index = index, .run_path = analysis.path};
    const std::optional<ForkRequest> fork =
        run.design.knows_requests() ? request_at_fork(run, result.eval, index, routes) : std::nullopt;
    if (!fork) return repro;
    repro.variants = variants_at(run, *fork);
    repro.turn = fork->turn;
    repro.request = fork->request;
    repro.app_fork = fork->app_fork;
    for (const RouteResult& each : result.routes) {
        Route route = route_for(run.suite->routes[each.route], fork->request);
        if ((!routes.empty() && std::ranges::count(routes, route.name) == 0) ||
            !why_unforwardable(route, fork->request).empty())
            continue;
        if (sent_signature(analysis.path)) route.headers[sampling_header] = sampling_signature(*run.suite);
        if (!route.local.empty()) route.url = "http://127.0.0.1";  // the command has the runner's usual one
        const Sampling sampling =
            forwarded_sampling(fork->request, run.suite->evals[result.eval].sampling, route);
        RouteRepro& sent = repro.routes.emplace_back(
            RouteRepro{each.route, forward_request(route, fork->request, sampling).body});
        sent.curl = curl_command(route, sent.body);
        for (const Variant& variant : repro.variants) sent.counts.push_back(variant.counts[each.route]);
    }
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
            found.push_back((eval.app ? repro_at_fork : repro_of)(
                analysis, result, static_cast<int>(each - eval.cases.begin()), choice.routes));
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
    std::vector<Route> routes;
    routes.reserve(repro.routes.size());
    for (const RouteRepro& each : repro.routes)
        routes.push_back(as_written(suite.routes[each.route], repro.run_path));
    Suite alone = one_case_suite(suite, repro.eval, repro.case_index, std::move(routes));
    if (!repro.request) return alone;
    Eval& eval = alone.evals[0];
    eval.cases[0].request = repro.request;
    eval.sampling = sampling_in(*repro.request).with(eval.sampling);
    eval.level = Level::Bytes;
    return alone;
}

void resend(const Analysis& analysis, CaseRepro& repro, ProbeOptions options,
            const std::atomic<bool>& cancelled, const ProgressReport& report) {
    const Suite& suite = *analysis.suite;
    const Suite alone = suite_to_resend(suite, repro);
    const std::map<std::string, std::size_t> grouped = grouped_forms(analysis, repro);
    const ReplyForms forms_of(alone.evals[0]);  // so that "the same" means what it meant in the run
    options.run_path.clear();
    options.sampling_signature = sampling_signature(suite);
    for (RouteRepro& each : repro.routes) each.resent = Resent{"it was interrupted"};
    OneCaseSchedule schedule(alone, 3, [&](const Observation& seen) {
        RouteRepro& sent = repro.routes[seen.route];
        const std::string cached = seen.status == Status::Cached ? "a gateway replayed it: " : "";
        sent.resent = Resent{seen.status == Status::Ok ? "" : cached + seen.error,
                             seen.reply.text + seen.reply.tool_calls,
                             {},
                             seen.request.empty() || seen.request == sent.body};
        if (seen.status != Status::Ok) return;
        const std::string form = forms_of(repair_utf8(seen.reply.text),
                                          repair_utf8(seen.reply.tool_calls))[alone.evals[0].exact_level()]
                                     .text;
        if (const auto known = std::ranges::find(repro.variants, form, &Variant::compared);
            known != repro.variants.end())
            sent.resent->variant = known - repro.variants.begin();
        if (grouped.contains(form)) sent.resent->variant = grouped.at(form);
    });
    execute(schedule, alone, options, cancelled, report);
}

}  // namespace isoprobe
