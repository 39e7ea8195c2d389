#include "engine/report/document/replay_report.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/json_values.h"
#include "engine/base/text.h"
#include "engine/report/document/text_layout.h"

namespace isoprobe {

std::string replay_sentence(const RunReplay& replay) {
    if (replay.verdict() == Verdict::Pass) return "Every reply is as this machine computes it.";
    return replay.verdict() == Verdict::Fail ? "Some replies are not what these weights give."
                                             : "No reply differs, but not all could be recomputed.";
}

std::string replay_counts(const RouteReplay& route) {
    return fmt::format(
        "{} equal, {} different, {} unverifiable{}", route.equal, route.differs, route.unverifiable,
        route.arithmetics.empty() ? "" : ", in the arithmetic " + printable(join(route.arithmetics)));
}

std::vector<std::string> replay_details(const RouteReplay& route) {
    constexpr int most_differences = 10;
    std::vector<std::string> details;
    if (route.equal > route.equal_in_logprobs)
        details.push_back(
            fmt::format("{} of the equal replies hold no logprobs, so only their tokens were compared.",
                        route.equal - route.equal_in_logprobs));
    int differences = 0;
    std::set<std::string> said;
    for (const ReplayFinding& finding : route.findings) {
        const std::string reason = printable(finding.reason, 300);
        if (finding.differs && ++differences <= most_differences) {
            details.push_back(fmt::format("Case {} of {}, rollout {}: {}.", in_quotes(finding.case_name),
                                          printable(finding.eval), finding.rollout, reason));
        } else if (!finding.differs && said.insert(reason).second) {
            details.push_back("Unverifiable: " + reason + ".");
        }
    }
    if (differences > most_differences)
        details.push_back(
            fmt::format("`isoprobe replay --json` lists the other {}.", differences - most_differences));
    return details;
}

std::string replay_text(const RunReplay& replay) {
    std::string text;
    for (const RouteReplay& route : replay.routes) {
        text += printable(route.name) + ": " + replay_counts(route) + "\n";
        for (const std::string& detail : replay_details(route)) text += paragraph(detail, 2, 2);
    }
    return text + "\n" + replay_sentence(replay) + "\n";
}

std::string replay_json(const RunReplay& replay) {
    const auto finding = [](const ReplayFinding& each) {
        return OrderedJson{{"result", each.differs ? "differs" : "unverifiable"},
                           {"eval", each.eval},
                           {"case", each.case_name},
                           {"rollout", each.rollout},
                           {"replies", each.replies},
                           {"token", each.token ? OrderedJson(*each.token) : OrderedJson()},
                           {"reason", each.reason}};
    };
    const auto route = [&](const RouteReplay& each) {
        return OrderedJson{{"name", each.name},
                           {"arithmetic", each.arithmetics},
                           {"equal", each.equal},
                           {"equal_in_logprobs", each.equal_in_logprobs},
                           {"differs", each.differs},
                           {"unverifiable", each.unverifiable},
                           {"findings", list(each.findings, finding)}};
    };
    return dump(OrderedJson{{"schema", 1},
                            {"run", replay.path},
                            {"verdict", name_of(replay.verdict())},
                            {"routes", list(replay.routes, route)}}) +
           "\n";
}

}  // namespace isoprobe
