// A seeded service with known causes of variation, run in process through the real schedule and analysis.
#pragma once

#include <set>

#include "engine/analysis/analysis.h"
#include "engine/base/random.h"

namespace isoprobe::testing {

enum class Fault {
    SecondBackend,
    ReplicasInTurn,
    BackendSwapped,
    SecondModel,
    OtherModel,
    OtherTemplate,
    SmallContext,
    Filter,
    DroppedTemperature,
    SuiteSamples,
    ColdCache,
    Load,
    CacheUnderLoad,
    OtherGenerator,
    OtherParameter,
    OtherLaunch,
    CutReplies,
    CrossedReplies,
    FixedReply,
    Reformats,
    OtherWeights,
    ResponseCache,
    Column,
    FlakyGrader
};
inline constexpr int fault_kinds = static_cast<int>(Fault::FlakyGrader) + 1;

struct PlantedFault {
    Fault fault;
    bool tells = true;  ///< the service reports the attribute that gives it away, if it has one
    double cases = 1;   ///< the share of the cases that it can change
    double chance = 1;  ///< that it changes a reply to one of those

    /// The names that are right for it. The first is expected.
    std::vector<CauseKind> names() const;
    bool has_sign(bool in_diagnosis) const;
    /// It makes one route steadily unlike the others.
    bool is_between_routes() const;
};

/// The faults are on the last route.
class SimulatedService {
public:
    /// Draws one or two faults, the noise, and the sizes.
    explicit SimulatedService(int seed);

    Run evaluate();
    /// As `diagnose --from` would run. Nothing for a log, which has no route to ask.
    std::optional<Run> diagnose(const Run& earlier);

    int faulty_route() const { return static_cast<int>(suite.routes.size()) - 1; }
    std::string description() const;

    Suite suite{"f"};
    std::vector<PlantedFault> faults;
    /// For each reply of `evaluate` on the faulty route: the index of the fault that changed it, or else
    /// these.
    static constexpr int untouched = -1, noise = -2;
    std::vector<int> changed_by;

private:
    class Recorder;
    struct Answer;
    struct Call;

    void draw_faults(int seed);
    void write_suite();
    bool has(Fault fault) const;
    bool chance(double share) { return random_.uniform() < share; }
    std::string text_for(int case_index, const std::string& variant) const;
    Answer answer(const Call& call);
    void add_noise(const Call& call, Answer& answer);
    void apply(int index, const Call& call, Answer& answer);
    void apply_to_route(int index, const Call& call, Answer& answer);
    void apply_by_attribute(int index, const Call& call, Answer& answer);
    void sample(int index, const Call& call, Answer& answer);
    bool can_change(int index, int case_index) const;

    int seed_;
    Random random_;
    bool writes_prose_ = false;
    double noise_ = 0;
    int noise_kind_ = 0, idle_kind_ = 0;
    bool in_burst_ = false, idle_state_ = false;
    int served_ = 0, last_case_ = 0;
    std::set<std::pair<int, std::string>> cached_;
};

}  // namespace isoprobe::testing
