#include "engine/schedule/script.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "engine/analysis/causes/experiments.h"
#include "engine/base/digest.h"
#include "engine/providers/raw_request.h"
#include "engine/schedule/case_request.h"

namespace isoprobe {
namespace {

constexpr int local_tokens = 8;
constexpr std::size_t most_compared_cases = 4;
constexpr int compared_repeats = 3;
/// A background request that ends early is replaced, up to this many times the load's width in a round.
constexpr int background_waves = 3;
constexpr const char* open_ended_prompt =
    "Invent a name for a ship, and say in one short sentence what it carries.";

const Sampling& temperature_zero() {
    static const Sampling sampling{{{"temperature", "0"}}};
    return sampling;
}

const Sampling& temperature_one() {
    static const Sampling sampling{{{"temperature", "1"}, {"top_k", "null"}, {"top_p", "null"}}};
    return sampling;
}

/// Within 31 bits, which every server keeps whole.
Sampling with_seed(const Sampling& sampling, std::uint64_t draw) {
    return sampling.with({{{"seed", std::to_string(draw >> 33U)}}});
}

int in_turn(const std::vector<int>& cases, int turn) {
    return cases[turn % cases.size()];
}

/// A balancer that takes its backends in turn could stay in step with a fixed pattern of requests, and pass
/// for a cache or for load. A few more requests, by chance, put it out of step.
int spacers(Random& random) {
    return static_cast<int>(random.next() % 3);
}

}  // namespace

Script::Script(const DiagnosisPlan& plan, int eval, int route)
    : plan_(plan),
      eval_(eval),
      route_(route),
      sizes_(plan.design.sizes[route]),
      sampling_(sampling_sent(plan.suite.evals[eval], plan.suite.routes[route])),
      is_local_(!plan.suite.routes[route].local.empty()) {}

ScriptedRequest Script::scripted(const std::string& arm, int case_index, int round,
                                 const Sampling& sampling) const {
    return {{eval_, case_index, round, Purpose::Experiment, arm}, sampling};
}

Random Script::random_for(Stage stage) const {
    // Every route gets the same order in the pilot run, and the same seeds.
    const bool shared = stage == Stage::Pilot || stage == Stage::Seed;
    return Random(Random(plan_.seed).next() ^ Random(std::uint64_t(eval_) << 32U |
                                                     (shared ? 0U : unsigned(route_)) << 8U | unsigned(stage))
                                                  .next());
}

std::vector<int> Script::few(std::vector<int> cases) const {
    cases.resize(std::min<std::size_t>(cases.size(), is_local_ ? 4 : 8));
    return cases;
}

int Script::most_at_once() const {
    return std::max(plan_.suite.routes[route_].concurrency, sizes_.background + 1);
}

Sampling Script::as_in_suite(const RouteKnowledge& known) const {
    Sampling sampling = sampling_;
    if (known.gives_logprobs && sampling.number("logprobs") < 2) sampling.values["logprobs"] = "2";
    if (is_local_ && sampling.number("max_tokens").value_or(local_tokens) >= local_tokens)
        sampling.values["max_tokens"] = std::to_string(local_tokens);
    return sampling;
}

/// Unseeded sampling would drown any other effect.
Sampling Script::steadied(const RouteKnowledge& known) const {
    const bool steady = asks_greedy(sampling_) || sampling_.values.contains("seed");
    return steady || !known.takes_temperature ? as_in_suite(known)
                                              : as_in_suite(known).with(temperature_zero());
}

Step Script::pilot() const {
    const Eval& eval = plan_.suite.evals[eval_];
    Random random = random_for(Stage::Pilot);
    std::vector<int> order(eval.cases.size());
    std::iota(order.begin(), order.end(), 0);
    Step step{{}, most_at_once()};
    for (int rollout = 0; rollout < eval.rollouts; ++rollout) {
        random.shuffle(order);
        for (const int index : order) step.traffic.push_back({{eval_, index, rollout}, sampling_});
    }
    return step;
}

Step Script::checks(const RouteKnowledge& known) const {
    const int index = known.cases.own[0];
    const Sampling plain = as_in_suite({});
    const bool greedy = asks_greedy(sampling_);
    Step step;
    const auto check = [&](const char* arm, const char* parameter, const Sampling& sampling) {
        if (!can_send(plan_.suite.routes[route_], parameter)) return;
        step.traffic.push_back({{eval_, index, 0, Purpose::WarmUp, arm}, sampling});
    };
    RouteKnowledge with_logprobs;
    with_logprobs.gives_logprobs = true;
    // A router would send such requests only to the upstreams that give logprobs, and so test other ones.
    if (!known.has_upstreams || sampling_.values.contains("logprobs"))
        check(arms::check_logprobs, "logprobs", as_in_suite(with_logprobs));
    check(arms::check_temperature, "temperature",
          plain.with(greedy ? temperature_one() : temperature_zero()));
    if (!greedy) check(arms::check_seed, "seed", plain.with({{{"seed", "1"}}}));
    return step;
}

Step Script::warm_up(const RouteKnowledge& known) const {
    Step step;
    for (const int index : few(known.cases.own)) {
        for (int repeat = 0; repeat < warm_up_repeats; ++repeat) {
            step.traffic.push_back(
                scripted(arms::warm_up, index, static_cast<int>(step.traffic.size()), steadied(known)));
            step.traffic.back().slot.purpose = Purpose::WarmUp;
        }
    }
    return step;
}

Step Script::cache(const RouteKnowledge& known) const {
    Random random = random_for(Stage::Cache);
    Step step;
    for (int round = 0; round < sizes_.rounds; ++round) {
        const int sends = 3 + (is_local_ ? 0 : spacers(random));
        for (int send = 0; send < sends; ++send) {
            step.traffic.push_back(scripted(arms::numbered(arms::cache, send),
                                            in_turn(known.cases.own, round), round, steadied(known)));
            step.traffic.back().prompt = ScriptedRequest::Prompt::NonceFirst;
        }
    }
    return step;
}

/// The same case lasts about as long as the probe. Its nonce keeps a gateway from answering it, and what it
/// computes in a batch out of the probe's cache. A local runner never rewrites a cached page, so it may
/// share.
Step Script::background(const char* arm, int case_index, int round, int count,
                        const Sampling& sampling) const {
    Step step{{}, sizes_.background};
    for (int number = 0; number < count; ++number) {
        step.traffic.push_back(
            {scripted(arms::numbered(arm, number), case_index, round, {}).slot, sampling,
             is_local_ ? ScriptedRequest::Prompt::NonceLast : ScriptedRequest::Prompt::NonceFirst, true});
    }
    return step;
}

std::vector<Step> Script::load(const RouteKnowledge& known) const {
    Random random = random_for(Stage::Load);
    const std::vector<int> cases = few(known.cases.own);
    const Sampling sampling = steadied(known);
    std::vector<Step> steps;
    for (int round = 0; round < sizes_.rounds && sizes_.background > 0; ++round) {
        const int index = in_turn(cases, round);
        // Background load comes before both, so that they find the same cache. Only for one is it still
        // running.
        std::vector<Step> both{
            is_local_ ? background(arms::drained_background, index, round, sizes_.background,
                                   sampling.with({{{"max_tokens", "1"}}}))
                      : background(arms::drained_background, index, round,
                                   sizes_.background + spacers(random), sampling),
            {{scripted(arms::alone, index, round, sampling)}},
            background(arms::background, index, round, background_waves * sizes_.background, sampling)};
        both.back().probe = scripted(arms::loaded, index, round, sampling);
        if (random.next() % 2 == 0) std::rotate(both.begin(), both.end() - 1, both.end());
        std::ranges::move(both, std::back_inserter(steps));
    }
    return steps;
}

/// On a local route the kernel trace tells where load enters.
std::vector<Step> Script::cache_under_load(const RouteKnowledge& known) const {
    std::vector<Step> steps;
    if (is_local_ || sizes_.background == 0 || !known.load_seems_to_matter) return steps;
    const std::vector<int> cases = few(known.cases.own);
    const Sampling sampling = steadied(known);
    // A round's number makes its nonce, which must be unlike those of the cache experiment.
    for (int round = sizes_.rounds; round < 2 * sizes_.rounds; ++round) {
        const int index = in_turn(cases, round);
        const auto probe = [&](const char* arm) {
            return ScriptedRequest{scripted(arm, index, round, {}).slot, sampling,
                                   ScriptedRequest::Prompt::NonceFirst};
        };
        steps.push_back(background(arms::cold_background, index, round, 2 * sizes_.background, sampling));
        steps.back().probe = probe(arms::cold_loaded);
        steps.push_back({{probe(arms::warm_alone)}});
        steps.push_back(background(arms::warm_background, index, round, 2 * sizes_.background, sampling));
        steps.back().probe = probe(arms::warm_loaded);
    }
    return steps;
}

Step Script::routing(const RouteKnowledge& known) const {
    const std::vector<int> cases = few(known.cases.own);
    Step step;
    for (int round = 0; round < sizes_.routing_replies() && known.attributes_vary; ++round)
        step.traffic.push_back(scripted(arms::routing, in_turn(cases, round / 2), round, steadied(known)));
    return step;
}

Step Script::compared(const RouteKnowledge& known) const {
    const int cases = static_cast<int>(std::min(known.cases.compared.size(), most_compared_cases));
    Step step;
    for (int round = 0; round < cases * compared_repeats; ++round)
        step.traffic.push_back(
            scripted(arms::compared, known.cases.compared[round / compared_repeats], round, sampling_));
    return step;
}

Step Script::temperature(const RouteKnowledge& known) const {
    Random random = random_for(Stage::Temperature);
    const std::vector<int> cases = few(known.cases.own);
    const bool greedy = asks_greedy(sampling_);
    Sampling own = as_in_suite(known);
    Step step;
    const auto add_round = [&](int round, int index, const std::array<const char*, 2>& names,
                               ScriptedRequest::Prompt prompt) {
        std::vector<ScriptedRequest> requests;
        for (int repeat = 0; repeat < 2; ++repeat) {
            requests.push_back(scripted(arms::numbered(names[greedy ? 0 : 1], repeat), index, round, own));
            if (!known.takes_temperature) continue;
            requests.push_back(scripted(arms::numbered(names[greedy ? 1 : 0], repeat), index, round,
                                        own.with(greedy ? temperature_one() : temperature_zero())));
        }
        random.shuffle(requests);
        for (ScriptedRequest& each : requests) {
            each.prompt = prompt;
            // A seed must not matter to greedy decoding, and would hide that it is not in effect.
            if (greedy && own.values.contains("seed"))
                each.sampling = with_seed(each.sampling, random.next());
            step.traffic.push_back(std::move(each));
        }
    };
    for (int round = 0; round < sizes_.temperature_rounds(); ++round)
        add_round(round, in_turn(cases, round), {arms::greedy, arms::sampled}, ScriptedRequest::Prompt::Case);
    own = own.with({{{"tools", "null"}, {"tool_choice", "null"}, {"response_format", "null"}}});
    for (int round = 0; round < sizes_.open_rounds() && greedy; ++round)
        add_round(round, 0, {arms::open_greedy, arms::open_sampled}, ScriptedRequest::Prompt::OpenEnded);
    return step;
}

Step Script::seed(const RouteKnowledge& known) const {
    Step step;
    if (asks_greedy(sampling_) || !known.takes_seed || !known.takes_temperature) return step;
    Random random = random_for(Stage::Seed);
    for (int round = 0; round < sizes_.rounds; ++round) {
        const int index = in_turn(known.cases.shared, round);
        const Sampling seeded = with_seed(as_in_suite(known), random.next());
        for (int repeat = 0; repeat < 2; ++repeat)
            step.traffic.push_back(scripted(arms::numbered(arms::seeded, repeat), index, round, seeded));
        step.traffic.push_back(scripted(arms::unsampled, index, round, seeded.with(temperature_zero())));
    }
    return step;
}

bool Script::takes_part_in(Stage stage) const {
    const bool compares_seeds = !asks_greedy(sampling_) && sampling_.values.contains("seed");
    return !sizes_.is_reference || stage == Stage::Pilot || stage == Stage::Compared ||
           (compares_seeds && (stage == Stage::Checks || stage == Stage::Seed));
}

std::vector<Step> Script::steps(Stage stage, const RouteKnowledge& known) const {
    if (!takes_part_in(stage)) return {};
    switch (stage) {
        case Stage::Pilot: return {pilot()};
        case Stage::Checks: return {checks(known)};
        case Stage::WarmUp: return {warm_up(known)};
        case Stage::Cache: return {cache(known)};
        case Stage::Load: return load(known);
        case Stage::CacheUnderLoad: return cache_under_load(known);
        case Stage::Routing: return {routing(known)};
        case Stage::Compared: return {compared(known)};
        case Stage::Temperature: return {temperature(known)};
        case Stage::Seed: return {seed(known)};
    }
    return {};
}

std::int64_t Script::most_requests(Stage stage) const {
    std::vector<int> all(plan_.suite.evals[eval_].cases.size());
    std::iota(all.begin(), all.end(), 0);
    RouteKnowledge demanding;
    demanding.cases = {all, all, plan_.suite.routes.size() > 1 ? all : std::vector<int>()};
    demanding.gives_logprobs = demanding.takes_temperature = demanding.takes_seed = true;
    demanding.attributes_vary = demanding.load_seems_to_matter = true;
    std::int64_t requests = 0;
    for (const Step& step : steps(stage, demanding))
        requests += std::ssize(step.traffic) + int{step.probe.has_value()};
    return requests;
}

Request request_of(const ScriptedRequest& scripted, const Suite& suite, int route, const std::string& salt) {
    const Slot& slot = scripted.slot;
    if (scripted.prompt == ScriptedRequest::Prompt::OpenEnded)
        return {slot, {{"user", open_ended_prompt}}, scripted.sampling};
    Request request = case_request(suite, route, slot, scripted.sampling);
    if (scripted.prompt == ScriptedRequest::Prompt::Case) return request;
    if (suite.routes[route].is_plain_http()) {
        // Its body has no place for a nonce. Load needs none, and any other trial is not sent.
        if (!scripted.is_background) request.raw.reset();
        return request;
    }
    // The sends of one cache trial share a nonce; each background request has its own.
    const std::string source = fmt::format("{} {} {} {} {}", salt, route, slot.eval, slot.rollout,
                                           scripted.is_background ? slot.arm : "");
    // A template's own opening stays cached, and engines take other kernels for a short rest (llama-server,
    // under 32 tokens). So a trial's nonce is long enough for the prompt to be computed as a cold one is.
    const std::size_t digits = scripted.is_background || !suite.routes[route].local.empty() ? 8 : 64;
    const std::string nonce = "[" + sha256_hex(source).substr(0, digits) + "]";
    const bool goes_first = scripted.prompt == ScriptedRequest::Prompt::NonceFirst;
    const std::string before = goes_first ? nonce + " " : "", after = goes_first ? "" : " " + nonce;
    request.messages.front().content.insert(0, before);
    request.messages.back().content += after;
    if (request.raw) request.raw = with_text_around(*request.raw, before, after);
    return request;
}

}  // namespace isoprobe
