#include "tests/diagnose/simulated_service.h"

#include <fmt/format.h>

#include <algorithm>

#include <cmath>
#include <numeric>
#include <utility>
#include "engine/base/text.h"
#include "engine/schedule/script.h"

namespace isoprobe::testing {
namespace {

struct FaultSpec {
    const char* name;
    CauseKind cause;
    enum Sign { Always, IfItTells, InDiagnosis, BetweenRoutes } sign;
};

constexpr FaultSpec fault_specs[] = {
    {"second backend", CauseKind::HiddenRouting, FaultSpec::IfItTells},
    {"replicas in turn", CauseKind::HiddenRouting, FaultSpec::Always},
    {"backend swapped", CauseKind::HiddenRouting, FaultSpec::IfItTells},
    {"second model", CauseKind::ModelVersion, FaultSpec::IfItTells},
    {"other model", CauseKind::ModelVersion, FaultSpec::BetweenRoutes},
    {"other template", CauseKind::PromptTemplate, FaultSpec::BetweenRoutes},
    {"small context", CauseKind::CutPrompt, FaultSpec::BetweenRoutes},
    {"filter", CauseKind::ContentFilter, FaultSpec::BetweenRoutes},
    {"dropped temperature", CauseKind::Sampling, FaultSpec::IfItTells},
    {"suite samples", CauseKind::Sampling, FaultSpec::Always},
    {"cold cache", CauseKind::PromptCache, FaultSpec::Always},
    {"load", CauseKind::BatchLoad, FaultSpec::InDiagnosis},
    {"cache under load", CauseKind::PromptCache, FaultSpec::InDiagnosis},
    {"other generator", CauseKind::Rng, FaultSpec::BetweenRoutes},
    {"other parameter", CauseKind::RequestParameters, FaultSpec::BetweenRoutes},
    {"other launch", CauseKind::LaunchFlags, FaultSpec::BetweenRoutes},
    {"cut replies", CauseKind::CutReply, FaultSpec::Always},
    {"crossed replies", CauseKind::CrossedReplies, FaultSpec::Always},
    {"fixed reply", CauseKind::FixedReply, FaultSpec::Always},
    {"reformats", CauseKind::FormatOnly, FaultSpec::Always},
    {"other weights", CauseKind::Backend, FaultSpec::BetweenRoutes},
    {"response cache", CauseKind::ResponseCache, FaultSpec::Always},
    {"column", CauseKind::RecordedAttribute, FaultSpec::IfItTells},
    {"flaky grader", CauseKind::Grader, FaultSpec::Always}};

const FaultSpec& spec_of_fault(Fault fault) {
    return fault_specs[static_cast<int>(fault)];
}

double fixed_draw(std::initializer_list<std::uint64_t> keys) {
    std::uint64_t state = 0;
    for (const std::uint64_t key : keys) state = Random(state ^ key).next();
    return Random(state).uniform();
}

bool is_of_a_log(Fault fault) {
    return fault == Fault::Column || fault == Fault::FlakyGrader;
}

/// A log has no settings or order of requests, and a suite has one way of sampling.
bool go_together(Fault one, Fault other) {
    const auto fits_a_log = [](Fault fault) {
        return is_of_a_log(fault) || fault == Fault::SecondBackend || fault == Fault::Reformats;
    };
    const auto samples = [](Fault fault) {
        return spec_of_fault(fault).cause == CauseKind::Sampling || fault == Fault::OtherGenerator;
    };
    if (is_of_a_log(one) || is_of_a_log(other)) return one != other && fits_a_log(one) && fits_a_log(other);
    return spec_of_fault(one).cause != spec_of_fault(other).cause && !(samples(one) && samples(other));
}

}  // namespace

std::vector<CauseKind> PlantedFault::names() const {
    const CauseKind own = spec_of_fault(fault).cause;
    // `backend` is by definition a steady difference that nothing recorded explains.
    if (fault == Fault::OtherGenerator) return {CauseKind::Backend, own, CauseKind::Sampling};
    if (!tells && is_between_routes() && fault != Fault::OtherParameter && fault != Fault::OtherLaunch)
        return {CauseKind::Backend, own, fault == Fault::Filter ? CauseKind::FixedReply : own};
    return {own};
}

bool PlantedFault::has_sign(bool in_diagnosis) const {
    const FaultSpec::Sign sign = spec_of_fault(fault).sign;
    if (in_diagnosis && (fault == Fault::BackendSwapped)) return false;  // it is over by then
    if (in_diagnosis && fault == Fault::DroppedTemperature) return true;
    return sign == FaultSpec::InDiagnosis ? in_diagnosis : sign != FaultSpec::IfItTells || tells;
}

bool PlantedFault::is_between_routes() const {
    return spec_of_fault(fault).sign == FaultSpec::BetweenRoutes;
}

struct SimulatedService::Call {
    int route;
    int case_index;  // negative for the open-ended prompt
    std::string prompt;
    Sampling sampling;
    bool is_loaded;
    bool is_cold = false;
};

struct SimulatedService::Answer {
    Observation seen;
    int changed_by = untouched;
    bool is_drawn = false;

    void change(int by, std::string text) {
        changed_by = by;
        seen.reply.text = std::move(text);
        seen.reply.finish_reason = "stop";
        is_drawn = false;
    }
};

class SimulatedService::Recorder {
public:
    explicit Recorder(const Suite& suite) : run(blank_run(suite)) { run.state = RunState::Finished; }

    void add(const Observation& seen, std::int64_t start, std::int64_t duration) {
        const Reply& reply = seen.reply;
        Outcome outcome{.attempts = 1, .status = seen.status, .started_us = start, .duration_us = duration};
        if (seen.status == Status::Ok) {
            outcome.text = number(reply.text, texts_, run.texts);
            outcome.finish_reason = number(reply.finish_reason, texts_, run.texts);
            outcome.served = number(reply.served, attributes_, run.attributes);
            outcome.attributes = number(seen.attributes, attributes_, run.attributes);
            outcome.prompt_tokens = reply.prompt_tokens.value_or(-1);
            outcome.cached_tokens = reply.cached_tokens.value_or(-1);
            outcome.score = run.suite->evals[0].is_scored() ? seen.score.value_or(-1) : -1;
            if (!reply.logprobs.empty()) outcome.logprobs = static_cast<ValueId>(run.logprobs.size());
            if (!reply.logprobs.empty()) run.logprobs.push_back(reply.logprobs);
        }
        Grid& grid = run.grids[0][seen.route];
        if (seen.purpose == Purpose::Measure) {
            grid.cells[grid.index(seen.case_index, seen.rollout)] = outcome;
        } else {
            run.trials[0][seen.route][seen.arm][seen.rollout] = {seen.case_index, outcome};
        }
    }

    Run run;

private:
    template <class Value>
    static ValueId number(const Value& value, std::map<Value, ValueId>& numbers, std::vector<Value>& values) {
        const auto [entry, is_new] = numbers.try_emplace(value, static_cast<ValueId>(values.size()));
        if (is_new) values.push_back(value);
        return entry->second;
    }

    std::map<std::string, ValueId> texts_;
    std::map<Attributes, ValueId> attributes_;
};

SimulatedService::SimulatedService(int seed) : seed_(seed), random_(seed) {
    draw_faults(seed);
    noise_ = chance(0.15) ? 0 : 0.1 * random_.uniform();
    noise_kind_ = static_cast<int>(random_.next() % 4);
    idle_kind_ = static_cast<int>(random_.next() % 4);
    writes_prose_ =
        chance(0.5) || has(Fault::CutReplies) || has(Fault::CrossedReplies) || has(Fault::FixedReply);
    write_suite();
}

void SimulatedService::draw_faults(int seed) {
    std::vector kinds{static_cast<Fault>(seed % fault_kinds)};
    while (seed / fault_kinds % 2 == 1 && kinds.size() < 2) {
        const auto second = static_cast<Fault>(random_.next() % fault_kinds);
        if (go_together(kinds[0], second)) kinds.push_back(second);
    }
    for (const Fault fault : kinds) {
        PlantedFault& planted = faults.emplace_back(PlantedFault{fault, chance(0.7)});
        const double share = 0.1 + 0.15 * random_.uniform();
        planted.chance = planted.is_between_routes() ? 1 : std::max(share, 0.2 + 0.4 * random_.uniform());
        if (fault == Fault::ReplicasInTurn) planted.chance = 1.0 / double(2 + random_.next() % 3);
        planted.cases = share / planted.chance;
        const bool strikes_any_case = fault == Fault::CrossedReplies || fault == Fault::FixedReply ||
                                      fault == Fault::CutReplies || fault == Fault::ColdCache;
        if (strikes_any_case) planted = {fault, planted.tells, 1, share};
    }
}

bool SimulatedService::has(Fault fault) const {
    return std::ranges::count(faults, fault, &PlantedFault::fault) > 0;
}

void SimulatedService::write_suite() {
    const bool compares = std::ranges::any_of(faults, &PlantedFault::is_between_routes);
    const int routes = compares ? 2 + int{chance(0.7)} : 1 + static_cast<int>(random_.next() % 3);
    for (int route = 0; route < routes; ++route) {
        suite.routes.push_back({.name = std::string(1, static_cast<char>('a' + route)),
                                .url = "http://127.0.0.1:1/v1",
                                .model = "m"});
        if (has(Fault::OtherLaunch)) suite.routes.back().launch = Launch{{"engine", "--dtype", "bf16"}};
    }
    if (has(Fault::OtherLaunch))
        suite.routes.back().launch = Launch{{"engine", "--dtype", "bf16", "--speculative"}};
    if (has(Fault::OtherParameter)) suite.routes.back().sampling.values["stop"] = "[\"x\"]";
    Eval& eval =
        suite.evals.emplace_back(Eval{.name = "e", .sampling = {{{"temperature", "0"}}}, .rollouts = 10});
    if (has(Fault::SuiteSamples) || has(Fault::OtherGenerator)) eval.sampling.values["temperature"] = "0.7";
    if (has(Fault::OtherGenerator)) eval.sampling.values["seed"] = "7";
    if (has(Fault::FlakyGrader)) eval.scorer.type = "recorded";
    const auto samples = std::ranges::find(faults, CauseKind::Sampling, [](const PlantedFault& each) {
        return spec_of_fault(each.fault).cause;
    });
    if (samples == faults.end() ? chance(0.3) : samples->tells) eval.sampling.values["logprobs"] = "2";
    const int cases = 30 + static_cast<int>(random_.next() % 31);
    for (int index = 0; index < cases; ++index)
        eval.cases.push_back(
            {std::to_string(index),
             {{"user", fmt::format("ticket {} {}", index, std::string(600 + 100UL * index, 'x'))}}});
}

std::string SimulatedService::description() const {
    std::vector<std::string> parts;
    for (const PlantedFault& each : faults)
        parts.push_back(fmt::format("{}{} ({:.2f} of cases, {:.2f})", spec_of_fault(each.fault).name,
                                    each.tells ? "" : ", untold", each.cases, each.chance));
    return fmt::format("seed {}: {}; noise {:.2f} of kind {}, idle {}, {} routes, {} cases", seed_,
                       join(parts, " + "), noise_, noise_kind_, idle_kind_, suite.routes.size(),
                       suite.evals[0].cases.size());
}

std::string SimulatedService::text_for(int case_index, const std::string& variant) const {
    if (writes_prose_)
        return fmt::format(R"({{"reply": "Order {} is {}, and it will leave the depot this week"}})",
                           case_index, variant);
    return fmt::format(R"({{"label": "{} {}"}})", variant, case_index % 4);
}

/// The same cases on every call, and at least the planted share of them.
bool SimulatedService::can_change(int index, int case_index) const {
    const auto cases = std::ssize(suite.evals[0].cases);
    const auto place = faults[index].fault == Fault::SmallContext
                           ? cases - 1 - case_index
                           : (case_index + (seed_ + 1L) * (index + 1) * 7 + 1) % cases;
    return case_index >= 0 && double(place) < faults[index].cases * double(cases);
}

/// One other reply, a new one each time, only on a few fragile cases, or in bursts.
void SimulatedService::add_noise(const Call& call, Answer& answer) {
    if (chance(0.02)) in_burst_ = chance(0.25);
    const bool is_fragile = fixed_draw({std::uint64_t(seed_), 99, std::uint64_t(call.case_index)}) < 0.3;
    const double rate =
        noise_ * std::array{1.0, 1.0, is_fragile ? 3.3 : 0, in_burst_ ? 4.0 : 0}.at(noise_kind_);
    if (chance(rate))
        answer.change(noise,
                      text_for(call.case_index,
                               noise_kind_ == 1 ? fmt::format("odd{}", random_.next() % 9999) : "odd"));
    // Attributes that mean nothing: at random, in spells, or one for each route.
    if (chance(0.02)) idle_state_ = chance(0.5);
    const std::array hosts{0UL, random_.next() % 3, std::uint64_t{idle_state_}, std::uint64_t(call.route)};
    answer.seen.reply.served["region"] = fmt::format("zone{}", hosts.at(idle_kind_));
}

void SimulatedService::sample(int index, const Call& call, Answer& answer) {
    const PlantedFault& planted = faults[index];
    const bool is_faulty = call.route == faulty_route();
    if (call.sampling.number("temperature") == 0 &&
        !(planted.fault == Fault::DroppedTemperature && is_faulty))
        return;
    const Metric seed = planted.fault == Fault::OtherGenerator ? call.sampling.number("seed") : Metric();
    const double draw =
        seed ? fixed_draw({std::uint64_t(*seed), std::uint64_t(call.case_index), std::uint64_t{is_faulty}})
             : random_.uniform();
    const double rate =
        call.case_index < 0 ? 0.95 : (can_change(index, call.case_index) ? std::min(planted.chance, 0.9) : 0);
    if (draw >= rate) return;
    answer.change(index,
                  text_for(call.case_index,
                           fmt::format("drawn{:.0f}", (call.case_index < 0 || seed ? 40 : 3) * draw / rate)));
    if (call.case_index < 0) answer.seen.reply.text = fmt::format("{:.0f} ships", 40 * draw);
    answer.is_drawn = true;
}

void SimulatedService::apply_to_route(int index, const Call& call, Answer& answer) {
    const PlantedFault& planted = faults[index];
    Reply& reply = answer.seen.reply;
    const bool is_changed = can_change(index, call.case_index);
    if (is_changed) answer.change(index, text_for(call.case_index, fmt::format("other{}", index)));
    if (planted.fault == Fault::Filter && is_changed)
        reply.text = "I am sorry, but I cannot help with that request.";
    if (!planted.tells) return;
    if (planted.fault == Fault::Filter && is_changed) reply.finish_reason = "content_filter";
    if (planted.fault == Fault::OtherModel) reply.served["model"] = "m-2";
    if (planted.fault == Fault::OtherWeights) reply.served["weights"] = "int8";
    if (planted.fault == Fault::OtherTemplate) reply.prompt_tokens = reply.prompt_tokens.value_or(0) + 9;
    if (planted.fault == Fault::SmallContext && is_changed) reply.prompt_tokens = 512;
}

void SimulatedService::apply_by_attribute(int index, const Call& call, Answer& answer) {
    const PlantedFault& planted = faults[index];
    const double requests = 10.0 * double(suite.evals[0].cases.size());
    bool is_second = chance(planted.chance);
    if (planted.fault == Fault::ReplicasInTurn) is_second = served_ % std::lround(1 / planted.chance) == 0;
    if (planted.fault == Fault::BackendSwapped)
        is_second = served_ > (1 - planted.chance) * requests && served_ <= requests;
    if (is_second && can_change(index, call.case_index))
        answer.change(index, text_for(call.case_index, fmt::format("other{}", index)));
    if (!planted.tells) return;
    const std::string value =
        is_second
            ? "bad"
            : fmt::format("good{}",
                          seed_ % 3 == 0 && planted.fault == Fault::SecondBackend ? random_.next() % 3 : 0);
    if (planted.fault == Fault::Column) {
        answer.seen.attributes["batch"] = value;
    } else if (planted.fault == Fault::SecondModel) {
        if (is_second) answer.seen.reply.served["model"] = "m-3";
    } else {
        answer.seen.reply.served[std::array{"fingerprint", "upstream", "service_tier"}.at(seed_ / 48 % 3)] =
            value;
    }
}

void SimulatedService::apply(int index, const Call& call, Answer& answer) {
    const PlantedFault& planted = faults[index];
    if (planted.is_between_routes()) return apply_to_route(index, call, answer);
    const bool strikes = can_change(index, call.case_index) && chance(planted.chance);
    const std::string usual = text_for(call.case_index, "fine"),
                      other = text_for(call.case_index, fmt::format("other{}", index));
    const auto change_if = [&](bool condition, const std::string& text) {
        if (condition) answer.change(index, text);
    };
    switch (planted.fault) {
        case Fault::ColdCache:
            if (planted.tells) answer.seen.reply.cached_tokens = call.is_cold ? 0 : 128;
            return change_if(call.is_cold, other);
        case Fault::Load: return change_if(strikes && call.is_loaded, other);
        case Fault::CacheUnderLoad: return change_if(strikes && call.is_loaded && !call.is_cold, other);
        case Fault::CutReplies:
            change_if(strikes, usual.substr(0, 15 + random_.next() % 30));
            if (strikes && planted.tells) answer.seen.reply.finish_reason = "length";
            return;
        case Fault::CrossedReplies: {
            const int neighbour = std::exchange(last_case_, call.case_index);
            return change_if(strikes && neighbour != call.case_index, text_for(neighbour, "fine"));
        }
        case Fault::FixedReply: return change_if(strikes, "!!!!!!!!!!!!");
        case Fault::Reformats: return change_if(strikes, replace_all(usual, ": ", ":"));
        case Fault::ResponseCache:
            if (!call.is_cold && chance(0.3)) answer.seen.status = Status::Cached;
            return;
        case Fault::FlakyGrader: answer.seen.score = double(!strikes); return;
        default: return apply_by_attribute(index, call, answer);
    }
}

SimulatedService::Answer SimulatedService::answer(const Call& call) {
    Answer answer{{.route = call.route, .score = 1}};
    Reply& reply = answer.seen.reply;
    reply.served = {{"model", "m-1"}};
    reply.prompt_tokens = static_cast<int>(call.prompt.size() / 4);
    answer.change(untouched, text_for(call.case_index, "fine"));
    add_noise(call, answer);
    served_ += int{call.route == faulty_route()};
    for (int index = 0; index < std::ssize(faults); ++index) {
        if (spec_of_fault(faults[index].fault).cause == CauseKind::Sampling ||
            faults[index].fault == Fault::OtherGenerator) {
            sample(index, call, answer);
        } else if (call.route == faulty_route()) {
            apply(index, call, answer);
        }
    }
    if (!suite.evals[0].sampling.values.contains("logprobs")) return answer;
    const Candidate chosen{reply.text, answer.is_drawn ? -2.0 : -0.6};
    const Candidate rival =
        answer.is_drawn ? Candidate{text_for(call.case_index, "fine"), -0.6} : Candidate{"rival", -0.7};
    reply.logprobs = {{chosen, {chosen, rival}}};
    return answer;
}

Run SimulatedService::evaluate() {
    Recorder recorder(suite);
    const Eval& eval = suite.evals[0];
    if (is_of_a_log(faults[0].fault) || is_of_a_log(faults.back().fault))
        recorder.run.design.kind = RunDesign::Kind::Import;
    changed_by.resize(eval.cases.size() * eval.rollouts);
    std::vector<int> order(eval.cases.size());
    std::iota(order.begin(), order.end(), 0);
    std::int64_t clock = 0;
    for (int rollout = 0; rollout < eval.rollouts; ++rollout) {
        random_.shuffle(order);
        for (const int index : order) {
            for (int route = 0; route <= faulty_route(); ++route) {
                const std::string& prompt = eval.cases[index].messages[0].content;
                Answer given = answer(
                    {route, index, prompt, eval.sampling, true, cached_.emplace(route, prompt).second});
                given.seen.case_index = index;
                given.seen.rollout = rollout;
                recorder.add(given.seen, ++clock, 1);
                changed_by[std::size_t(index) * eval.rollouts + rollout] = given.changed_by;
            }
        }
    }
    return std::move(recorder.run);
}

std::optional<Run> SimulatedService::diagnose(const Run& earlier) {
    if (!earlier.design.knows_requests()) return std::nullopt;
    const DiagnosisPlan plan = plan_diagnosis(suite, {.seed = std::uint64_t(seed_)}, &earlier);
    Recorder recorder(plan.suite);
    std::vector<RouteKnowledge> known(plan.suite.routes.size());
    std::int64_t clock = 0;
    const auto send = [&](int route, const ScriptedRequest& request, bool is_loaded, std::int64_t duration) {
        const std::string prompt = request_of(request, plan.suite, route, "salt").messages[0].content;
        const int own_route = plan.suite.routes[route].name[0] - 'a';
        const int index = request.prompt == ScriptedRequest::Prompt::OpenEnded
                              ? -1
                              : std::stoi(plan.suite.evals[0].cases[request.slot.case_index].name);
        Observation seen = answer({own_route, index, prompt, request.sampling, is_loaded,
                                   cached_.emplace(own_route, prompt).second})
                               .seen;
        std::tie(seen.route, seen.case_index, seen.rollout, seen.purpose, seen.arm) = std::tie(
            route, request.slot.case_index, request.slot.rollout, request.slot.purpose, request.slot.arm);
        known[route].learn(seen);
        recorder.add(seen, ++clock, duration);
    };
    const auto run_step = [&](int route, const Step& step) {
        const std::size_t sent = step.probe ? step.width : step.traffic.size();
        for (const ScriptedRequest& request : std::span(step.traffic).first(sent))
            send(route, request, step.width > 1, step.probe ? 100 : 1);
        if (step.probe) send(route, *step.probe, true, 50);
        clock += 200;
    };
    for (const Stage stage : all_stages) {
        const std::optional<Analysis> pilot =
            stage == Stage::Checks ? std::optional(analyse(recorder.run, Depth::Live)) : std::nullopt;
        for (int route = 0; route < std::ssize(known); ++route) {
            if (pilot) known[route].cases = fragile_cases(pilot->evals[0], route);
            for (const Step& step : Script(plan, 0, route).steps(stage, known[route])) run_step(route, step);
        }
    }
    recorder.run.design = {RunDesign::Kind::Diagnosis, {}, plan.design};
    return std::move(recorder.run);
}

}  // namespace isoprobe::testing
