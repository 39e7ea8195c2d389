#include "engine/workflows/diagnose.h"

#include <algorithm>
#include <list>
#include <span>

#include "engine/base/digest.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/probe/prober.h"
#include "engine/schedule/pilot_record.h"
#include "engine/schedule/step_sender.h"
#include "engine/schedule/trace_job.h"
#include "engine/workflows/signed_probe.h"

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
              learn(seen);
          }) {
        for (int eval = 0; eval < evals(); ++eval) begin(eval, Stage::Pilot);
    }

    const Route& spec() const { return plan_.suite.routes[route_]; }

    /// True once the survey is in.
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
        if (spec().local.empty() || prober_.client(route_).stopped()) return true;
        if (!trace_ && traced_ < evals())
            trace_.emplace(program, plan_, traced_, route_, known_[traced_].cases.own[0]);
        if (std::optional<Observation> seen = trace_ ? trace_->poll() : std::nullopt) {
            prober_.writer().add(std::move(*seen));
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

    void learn(const Observation& seen) {
        if (seen.status == Status::Error) return;
        RouteKnowledge& known = known_[seen.eval];
        const Reply& reply = seen.reply;
        known.gives_logprobs |= seen.arm == arms::check_logprobs && !reply.logprobs.empty();
        known.takes_temperature |= seen.arm == arms::check_temperature;
        known.takes_seed |= seen.arm == arms::check_seed;
        if (seen.status != Status::Ok) return;
        if (!served_) served_ = reply.served;
        known.attributes_vary |= reply.served != *served_;
        if (seen.purpose != Purpose::Experiment || seen.arm == arms::alone) {
            const auto first =
                prompt_tokens_.try_emplace({seen.eval, seen.case_index}, reply.prompt_tokens).first;
            known.attributes_vary |= first->second != reply.prompt_tokens;
        }
    }

    const DiagnosisPlan& plan_;
    int route_;
    Prober& prober_;
    std::vector<RouteKnowledge> known_;  // by eval
    StepSender sender_;
    std::deque<std::pair<int, Stage>> stages_;
    std::optional<Attributes> served_;
    std::map<std::pair<int, int>, std::optional<int>> prompt_tokens_;
    std::optional<TraceJob> trace_;
    int traced_ = 0;
};

bool run_pilot(std::list<RouteDiagnosis>& routes, Prober& prober, const std::atomic<bool>& cancelled) {
    for (; !cancelled; prober.poll()) {
        if (std::ranges::count_if(routes, &RouteDiagnosis::pilot) == std::ssize(routes)) return true;
    }
    return false;
}

/// Routes of different servers go side by side, and those of one server in turn.
bool run_experiments(std::list<RouteDiagnosis>& routes, Prober& prober, const std::string& runner,
                     const std::atomic<bool>& cancelled) {
    std::map<std::string, std::deque<RouteDiagnosis*>> queues;
    for (RouteDiagnosis& route : routes) queues[server_of(route.spec())].push_back(&route);
    for (; !cancelled; prober.poll()) {
        bool busy = false;
        for (auto& [server, queue] : queues) {
            while (!queue.empty() && queue.front()->experiment() && queue.front()->trace(runner))
                queue.pop_front();
            busy = busy || !queue.empty();
        }
        if (!busy) return true;
    }
    return false;
}

}  // namespace

bool diagnose(const DiagnosisPlan& plan, ProbeOptions options, const std::atomic<bool>& cancelled,
              const ProgressReport& report) {
    options.include_fallbacks = true;
    options.seed = plan.seed;
    const std::string runner =
        options.runner_program.empty() ? beside_program("isoprobe-serve") : options.runner_program;
    options.meta[diagnosis_meta_key] = encode_design(plan.design);
    Prober prober(plan.suite, std::move(options));
    if (!prober.begin(cancelled, report)) return false;

    PilotRecord pilot(plan.suite);
    const std::string salt = random_hex(8);
    std::list<RouteDiagnosis> routes;
    for (const int route : prober.routes()) routes.emplace_back(plan, route, salt, prober, pilot);
    bool completed = run_pilot(routes, prober, cancelled);
    if (completed) {
        const Analysis piloted = pilot.analysis();
        for (RouteDiagnosis& route : routes) route.choose_cases(piloted);
        completed = run_experiments(routes, prober, runner, cancelled);
    }
    prober.end(completed);
    return true;
}

bool diagnose_and_sign(const DiagnosisPlan& plan, const ProbeOptions& options,
                       const std::atomic<bool>& cancelled, const ProgressReport& report) {
    return send_and_sign(plan.suite, options, report,
                         [&](const ProbeOptions& signing, const ProgressReport& watched) {
                             return diagnose(plan, signing, cancelled, watched);
                         });
}

}  // namespace isoprobe
