#include "engine/report/replay_report.h"

#include <fmt/core.h>

#include <set>

#include "engine/base/text.h"
#include "engine/report/json_values.h"
#include "engine/report/text_layout.h"

namespace isoprobe {
namespace {

std::string replayed_route_text(const RouteReplay& route) {
    constexpr int most_differences = 10;
    std::string text = fmt::format("{}: {} equal, {} different, {} unverifiable", printable(route.name),
                                   route.equal, route.differs, route.unverifiable);
    text +=
        (route.arithmetics.empty() ? "" : ", in the arithmetic " + printable(join(route.arithmetics))) + "\n";
    if (route.equal > route.equal_in_logprobs)
        text += paragraph(
            fmt::format("{} of the equal replies hold no logprobs, so only their tokens were compared.",
                        route.equal - route.equal_in_logprobs),
            2);
    int differences = 0;
    std::set<std::string> said;
    for (const ReplayFinding& finding : route.findings) {
        const std::string reason = printable(finding.reason, 300);
        if (finding.differs && ++differences <= most_differences) {
            text += paragraph(fmt::format("Case {} of {}, rollout {}: {}.", in_quotes(finding.case_name),
                                          printable(finding.eval), finding.rollout, reason),
                              2, 2);
        } else if (!finding.differs && said.insert(reason).second) {
            text += paragraph("Unverifiable: " + reason + ".", 2, 2);
        }
    }
    return differences > most_differences
               ? text + fmt::format("  --json lists the other {}.\n", differences - most_differences)
               : text;
}

}  // namespace

std::string replay_text(const RunReplay& replay) {
    std::string text;
    for (const RouteReplay& route : replay.routes) text += replayed_route_text(route);
    if (replay.verdict() == Verdict::Pass) return text + "\nEvery reply is as this machine computes it.\n";
    return text + (replay.verdict() == Verdict::Fail
                       ? "\nSome replies are not what these weights give.\n"
                       : "\nNo reply differs, but not all could be recomputed.\n");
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
