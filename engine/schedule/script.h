// The requests of each experiment, and their order. Nothing here sends or judges.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/probe/route_client.h"
#include "engine/schedule/diagnosis_plan.h"
#include "engine/schedule/route_knowledge.h"

namespace isoprobe {

/// A request, without a copy of its prompt.
struct ScriptedRequest {
    enum class Prompt { Case, NonceFirst, NonceLast, OpenEnded };
    Slot slot;
    Sampling sampling;
    Prompt prompt = Prompt::Case;
    bool is_background = false;  ///< then it is never retried
};

/// Nothing else is in flight on the route when a step begins.
struct Step {
    std::vector<ScriptedRequest> traffic;  ///< sent in order, `width` at a time
    int width = 1;
    std::optional<ScriptedRequest>
        probe;  ///< sent once the traffic is under way; what is left of that when it returns is not
};

enum class Stage { Pilot, Checks, WarmUp, Cache, Load, Routing, Compared, Temperature, Seed, CacheUnderLoad };
inline constexpr Stage all_stages[] = {
    Stage::Pilot,          Stage::Checks,  Stage::WarmUp,   Stage::Cache,       Stage::Load,
    Stage::CacheUnderLoad, Stage::Routing, Stage::Compared, Stage::Temperature, Stage::Seed};

/// For one eval on one route.
class Script {
public:
    Script(const DiagnosisPlan& plan, int eval, int route);

    std::vector<Step> steps(Stage stage, const RouteKnowledge& known) const;
    /// Whatever is found out.
    std::int64_t most_requests(Stage stage) const;
    int most_at_once() const;

private:
    ScriptedRequest scripted(const std::string& arm, int case_index, int round,
                             const Sampling& sampling) const;
    Random random_for(Stage stage) const;
    std::vector<int> few(std::vector<int> cases) const;
    Sampling as_in_suite(const RouteKnowledge& known) const;
    Sampling steadied(const RouteKnowledge& known) const;

    Step background(const char* arm, int case_index, int round, int count, const Sampling& sampling) const;
    bool takes_part_in(Stage stage) const;

    Step pilot() const;
    Step checks(const RouteKnowledge& known) const;
    Step warm_up(const RouteKnowledge& known) const;
    Step cache(const RouteKnowledge& known) const;
    std::vector<Step> load(const RouteKnowledge& known) const;
    std::vector<Step> cache_under_load(const RouteKnowledge& known) const;
    Step routing(const RouteKnowledge& known) const;
    Step compared(const RouteKnowledge& known) const;
    Step temperature(const RouteKnowledge& known) const;
    Step seed(const RouteKnowledge& known) const;

    const DiagnosisPlan& plan_;
    int eval_;
    int route_;
    ExperimentSizes sizes_;
    Sampling sampling_;
    bool is_local_;
};

/// `salt` makes its nonce unlike that of any other diagnosis, which a server may still have cached.
Request request_of(const ScriptedRequest& scripted, const Suite& suite, int route, const std::string& salt);

}  // namespace isoprobe
