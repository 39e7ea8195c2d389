#include "engine/report/document/output_reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "engine/base/json_values.h"
#include "engine/base/text.h"
#include "engine/report/document/evidence_wording.h"
#include "engine/report/document/text_layout.h"
#include "engine/report/document/wording.h"

namespace isoprobe {
namespace {

std::string comment(const std::string& text) {
    return "# " + printable(text, 2000) + "\n";
}

std::string recorded_counts(const RouteRepro& route) {
    std::vector<std::string> counts;
    for (std::size_t variant = 0; variant < route.counts.size(); ++variant) {
        if (route.counts[variant] > 0)
            counts.push_back(fmt::format("{} ×{}", variant_label(variant), route.counts[variant]));
    }
    return counts.empty() ? "no reply" : join(counts);
}

std::string resent_sentence(const Resent& resent, const RouteRepro& route) {
    if (!resent.failure.empty()) return "no reply came: " + resent.failure;
    if (!resent.variant) return "a new variant, which the run never saw: " + in_quotes(resent.text, 400);
    return fmt::format(
        "variant {}{}", variant_label(*resent.variant),
        route.counts[*resent.variant] > 0 ? ", as in the run" : ", which only other routes gave in the run");
}

std::string how_to_start(const Route& route) {
    if (route.launch) return comment("Its server must be running; the suite launches it.");
    std::string flags;
    for (const auto& [name, value] : route.local)
        flags += " '--" + replace_all(name + "=" + value, "'", R"('\'')") + "'";
    return flags.empty() ? "" : comment("First start: isoprobe-serve --port=8000" + flags);
}

}  // namespace

std::string search_text(const Search& search) {
    constexpr std::size_t most_shown = 20;
    const std::string scope =
        counted(search.replies, "reply", "replies") + " of " + counted(search.runs, "run");
    if (search.by_case.empty())
        return paragraph(fmt::format("No route gave {} in the {}.", in_quotes(search.text), scope), 0);
    std::string text = paragraph(
        fmt::format(
            "{} came from {}{}, in the {}.", in_quotes(search.text), list_in_words(search.routes),
            search.other_routes.empty() ? "" : ", and never from " + list_in_words(search.other_routes),
            scope),
        0);
    for (const FoundOutput& each :
         std::span(search.by_case).first(std::min(most_shown, search.by_case.size()))) {
        std::vector<std::string> counts;
        for (const auto& [route, count, replies] : each.routes)
            counts.push_back(fmt::format("{} {} of {}", route, count, replies));
        text += paragraph(fmt::format("{}{}, case {}: {}", search.runs > 1 ? each.run + ": " : "", each.eval,
                                      printable(each.case_name, 60), join(counts)),
                          2, 4);
        if (!each.exact) text += paragraph("as part of " + in_quotes(each.text, 80), 4);
    }
    if (search.by_case.size() > most_shown)
        text += fmt::format("  {} more; --json lists them all.\n", search.by_case.size() - most_shown);
    return text;
}

std::string search_json(const Search& search) {
    const auto found_output_json = [](const FoundOutput& each) {
        OrderedJson counts = OrderedJson::object();
        for (const FoundOutput::OnRoute& route : each.routes) counts[route.route] = route.count;
        return OrderedJson{{"run", each.run},   {"eval", each.eval},   {"case", each.case_name},
                           {"text", each.text}, {"exact", each.exact}, {"counts", counts}};
    };
    return dump(OrderedJson{{"find", search.text},
                            {"routes", search.routes},
                            {"other_routes", search.other_routes},
                            {"runs", search.runs},
                            {"replies", search.replies},
                            {"matches", list(search.by_case, found_output_json)}}) +
           "\n";
}

std::string repro_text(const Suite& suite, const CaseRepro& repro) {
    constexpr std::size_t most_listed = 8;
    const Eval& eval = suite.evals[repro.eval];
    std::string text =
        comment(fmt::format("{}, case {}: {} at level {}", eval.name, eval.cases[repro.case_index].name,
                            counted(std::ssize(repro.variants), "variant"), name_of(eval.level)));
    if (repro.turn)
        text = comment(fmt::format("{}, case {}: the request of turn {}, which got {}", eval.name,
                                   eval.cases[repro.case_index].name, *repro.turn,
                                   counted(std::ssize(repro.variants), "variant")));
    for (std::size_t index = 0; index < std::min(most_listed, repro.variants.size()); ++index)
        text += comment("  " + variant_label(index) + " " + in_quotes(repro.variants[index].text, 90));
    if (repro.app_fork) text += comment(fork_sentence(eval, *repro.app_fork));
    for (const RouteRepro& each : repro.routes) {
        const Route& route = suite.routes[each.route];
        text += "\n" + comment(route.name + " gave " + recorded_counts(each)) + how_to_start(route) +
                each.curl + "\n";
        if (!each.resent) continue;
        text += comment("Sent again: " + resent_sentence(*each.resent, each));
        if (!each.resent->same_request)
            text += comment("This isoprobe words the request otherwise than the run did.");
    }
    return text;
}

std::string repro_json(const Suite& suite, const CaseRepro& repro) {
    const auto route_json = [&](const RouteRepro& each) {
        OrderedJson sent;
        if (const std::optional<Resent>& resent = each.resent) {
            const bool replied = resent->failure.empty();
            sent = {{"error", or_null(resent->failure)},
                    {"text", replied ? OrderedJson(resent->text) : OrderedJson()},
                    {"variant", resent->variant ? OrderedJson(*resent->variant) : OrderedJson()},
                    {"new", replied && !resent->variant},
                    {"same_request", resent->same_request}};
        }
        return OrderedJson{{"name", suite.routes[each.route].name},
                           {"curl", each.curl},
                           {"body", each.body},
                           {"counts", each.counts},
                           {"sent", sent}};
    };
    const Eval& eval = suite.evals[repro.eval];
    return dump(OrderedJson{{"eval", eval.name},
                            {"case", eval.cases[repro.case_index].name},
                            {"level", name_of(repro.turn ? Level::Bytes : eval.level)},
                            {"turn", repro.turn ? OrderedJson(*repro.turn) : OrderedJson()},
                            {"variants", list(repro.variants, [](const Variant& each) { return each.text; })},
                            {"routes", list(repro.routes, route_json)}}) +
           "\n";
}

}  // namespace isoprobe
