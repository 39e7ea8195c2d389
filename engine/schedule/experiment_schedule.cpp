#include "engine/schedule/experiment_schedule.h"

#include <algorithm>
#include <list>
#include <span>

#include "engine/base/digest.h"
#include "engine/base/text.h"
#include "engine/schedule/pilot_record.h"
#include "engine/schedule/step_sender.h"
#include "engine/schedule/trace_job.h"

namespace isoprobe {
namespace {

/// Equal for routes that may be one server, where one's requests would be load on the other.
std::string server_of(const Route& route) {
    if (!route.local.empty()) return "local " + route.name;
    const std::size_t scheme = route.url.find("://");
    if (scheme == std::string::npos) return route.api + " " + route.region;
    const std::string address = route.url.substr(0, route.url.find_first_of("/?", scheme + 3));
    return replace_all(address, "://localhost", "://127.0.0.1");
}

/// Takes one route through the stages of every eval, and then through its traces.
class RouteDiagnosis {
public:
    RouteDiagnosis(const DiagnosisPlan& plan, int route, const std::string& salt, Prober& prober,
                   PilotRecord& pilot)
        : plan_(plan),
          route_(route),
          prober_(prober),
          known_(plan.suite.evals.size()),
          sender_(plan, route, salt, prober.client(route), [this, &pilot](const Observation& seen) {
              pilot.add(seen);
              known_[seen.eval].learn(seen);
          }) {
        for (int eval = 0; eval < evals(); ++eval) begin(eval, Stage::Pilot);
    }

    const Route& spec() const { return plan_.suite.routes[route_]; }

    /// True once the pilot run is in.
    bool pilot() {
        sender_.advance();
        return sender_.idle();
    }

    void choose_cases(const Analysis& pilot) {
        for (int eval = 0; eval < evals(); ++eval) {
            known_[eval].cases = fragile_cases(pilot.evals[eval], route_);
            for (const Stage stage : std::span(all_stages).subspan(1)) stages_.emplace_back(eval, stage);
        }
    }

    /// True once nothing more will be sent.
    bool experiment() {
        for (sender_.advance(); sender_.idle() && !stages_.empty(); sender_.advance()) {
            begin(stages_.front().first, stages_.front().second);
            stages_.pop_front();
        }
        return sender_.idle();
    }

    /// True once every trace is stored.
    bool trace(const std::string& program) {
        if (!trace_ && traced_ == 0) prober_.release(route_);  // to make room for the model
        if (spec().local.empty() || plan_.design.sizes[route_].is_reference ||
            prober_.client(route_).stopped())
            return true;
        if (!trace_ && traced_ < evals())
            trace_.emplace(program, plan_, traced_, route_, known_[traced_].cases.own[0]);
        if (std::optional<Observation> seen = trace_ ? trace_->poll() : std::nullopt) {
            prober_.record(std::move(*seen));
            trace_.reset();
            ++traced_;
        }
        return traced_ == evals();
    }

private:
    int evals() const { return static_cast<int>(known_.size()); }

    void begin(int eval, Stage stage) {
        const Script script(plan_, eval, route_);
        sender_.add(script.steps(stage, known_[eval]), script.most_requests(stage));
    }

    const DiagnosisPlan& plan_;
    int route_;
    Prober& prober_;
    std::vector<RouteKnowledge> known_;  // by eval
    StepSender sender_;
    std::deque<std::pair<int, Stage>> stages_;
    std::optional<TraceJob> trace_;
    int traced_ = 0;
};

class ExperimentSchedule : public Schedule {
public:
    ExperimentSchedule(const DiagnosisPlan& plan, std::string runner_program)
        : plan_(plan), runner_program_(std::move(runner_program)), pilot_(plan.suite) {}

    void begin(Prober& prober) override {
        const std::string salt = random_hex(8);
        for (const int route : prober.routes()) routes_.emplace_back(plan_, route, salt, prober, pilot_);
    }

    bool advance(Prober& /*prober*/) override {
        if (queues_.empty()) {
            if (std::ranges::count_if(routes_, &RouteDiagnosis::pilot) < std::ssize(routes_)) return true;
            queue_experiments();
        }
        bool busy = false;
        for (auto& [server, queue] : queues_) {
            while (!queue.empty() && queue.front()->experiment() && queue.front()->trace(runner_program_))
                queue.pop_front();
            busy = busy || !queue.empty();
        }
        return busy;
    }

private:
    void queue_experiments() {
        const Analysis piloted = pilot_.analysis();
        for (RouteDiagnosis& route : routes_) {
            route.choose_cases(piloted);
            queues_[server_of(route.spec())].push_back(&route);
        }
    }

    const DiagnosisPlan& plan_;
    std::string runner_program_;
    PilotRecord pilot_;
    std::list<RouteDiagnosis> routes_;
    // By server, once the pilot run is in. Routes of different servers go side by side, and those of one in
    // turn.
    std::map<std::string, std::deque<RouteDiagnosis*>> queues_;
};

}  // namespace

std::unique_ptr<Schedule> experiment_schedule(const DiagnosisPlan& plan, std::string runner_program) {
    return std::make_unique<ExperimentSchedule>(plan, std::move(runner_program));
}

}  // namespace isoprobe
