#include "engine/store/episode_recorder.h"

#include <algorithm>

#include "engine/base/digest.h"
#include "engine/base/text.h"
#include "engine/scoring/flaw.h"
#include "engine/store/request_delta.h"

namespace isoprobe {
namespace {

std::string turn_digest(std::string_view text) {
    return sha256_hex(text).substr(0, 16);
}

/// The numbers among them, as "seed=7 temperature=0".
std::string sampling_text(const Sampling& sent) {
    std::vector<std::string> settings;
    for (const auto& [name, value] : sent.values) {
        if (parse_number(value)) settings.push_back(name + "=" + value);
    }
    return join(settings, " ");
}

/// Conversations that run side by side end in any order, so one of them is chosen by its content.
const Observation& last_turn(const std::vector<const Observation*>& turns) {
    std::map<std::string, const Observation*> side_by_side;
    for (const Observation* turn : turns) {
        const std::string& conversation = turn->attributes.at(turn_key::conversation);
        if (turn->attributes.contains(turn_key::parallel) || side_by_side.contains(conversation)) {
            side_by_side[conversation] = turn;
        } else {
            side_by_side.clear();
        }
    }
    return side_by_side.empty() ? *turns.back() : *side_by_side.begin()->second;
}

void take_from_turns(const std::vector<const Observation*>& turns, Observation& episode) {
    Reply& reply = episode.reply;
    const Reply &first = turns.front()->reply, &last = last_turn(turns).reply;
    reply.id = first.id;
    reply.served = first.served;
    reply.prompt_tokens = first.prompt_tokens;
    reply.cached_tokens = first.cached_tokens;
    if (episode.status != Status::Ok) return;
    for (const Observation* turn : turns) {
        if (turn->status != Status::Cached) continue;
        episode.status = Status::Cached;
        episode.error = turn->error;
    }
    if (flaw_of(reply.text, reply.finish_reason) == Flaw::AppFailed) return;
    // A program may turn a refusal or an empty reply into a stock answer, which would seem steady.
    if (const Flaw flaw = flaw_of("any text", last.finish_reason); flaw != Flaw::None)
        reply.finish_reason = last.finish_reason;
    if (!trim(reply.text).empty()) return;
    reply.text = last.text;
    reply.tool_calls = last.tool_calls;
}

}  // namespace

std::string EpisodeRecorder::delta_of(const std::string& body) {
    // An app may keep several conversations going, so the latest request need not be the nearest.
    constexpr std::size_t most_kept = 16;
    const auto base = std::ranges::max_element(recent_requests_, {}, [&](const auto& earlier) {
        return std::pair(std::ranges::mismatch(body, earlier.second).in1 - body.begin(), earlier.first);
    });
    std::string delta = base == recent_requests_.end() ? encode_delta(body, "", 0)
                                                       : encode_delta(body, base->second, base->first);
    if (base != recent_requests_.end() && 2 * delta.size() < body.size()) recent_requests_.erase(base);
    if (recent_requests_.size() == most_kept) recent_requests_.pop_front();
    recent_requests_.emplace_back(calls_, body);
    return delta;
}

void EpisodeRecorder::add_call(const RawRequest& request, const Sampling& sent, bool is_parallel,
                               std::vector<Observation> attempts) {
    if (attempts.empty()) return;
    const std::string delta = delta_of(request.body);
    const RequestText asked = request_text(request, overridden_);
    const Reply& reply = attempts.back().reply;
    const bool is_flawed = flaw_of("any text", reply.finish_reason) != Flaw::None;
    Attributes attributes{
        {turn_key::api, request.api},
        {turn_key::beta, request.beta},
        {turn_key::request, turn_digest(asked.text)},
        {turn_key::reply, turn_digest(std::to_string(reply.text.size()) + " " + reply.text +
                                      reply.tool_calls + (is_flawed ? reply.finish_reason : ""))},
        {turn_key::conversation, turn_digest(asked.text.substr(0, asked.opening))},
        {turn_key::parallel, is_parallel ? "1" : ""},
        {turn_key::sampling, sampling_text(sent)}};
    std::erase_if(attributes, [](const auto& entry) { return entry.second.empty(); });
    turns_ += int{attempts.back().status != Status::Error};
    for (Observation& attempt : attempts) {
        attempt.purpose = Purpose::Turn;
        attempt.arm = std::to_string(calls_);
        attempt.request = delta;
        attempt.attributes = attributes;
        rows_.push_back(std::move(attempt));
    }
    ++calls_;
}

void EpisodeRecorder::finish(Observation& episode) && {
    std::vector<const Observation*> turns;
    for (Observation& row : rows_) {
        row.eval = episode.eval;
        row.route = episode.route;
        row.case_index = episode.case_index;
        row.rollout = episode.rollout;
        if (episode.attempt > 1) row.arm += "/" + std::to_string(episode.attempt);
        if (row.status != Status::Error) turns.push_back(&row);
    }
    if (!turns.empty()) take_from_turns(turns, episode);
    episode.turns = std::move(rows_);
}

}  // namespace isoprobe
