#include "engine/import/logged_episodes.h"

#include <algorithm>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/store/episode_recorder.h"

namespace isoprobe {
namespace {

/// Calls `visit` with the first records of a tool's log, which show what kind of log it is.
void each_first_record(const std::vector<ImportSource>& sources, const auto& visit) {
    int left = 2000;
    for (const ImportSource& source : sources) {
        for (std::size_t number = 0; number < source.size() && left > 0; ++number, --left) {
            if (const LoggedRecord record{&source, source.row(number)}; source.passes_filters(record.row))
                visit(record);
        }
    }
}

/// A gateway's retries share a trace too, and a script may wrap a whole eval in one.
bool has_traces_of_several_calls(const std::vector<ImportSource>& sources) {
    std::map<std::string, std::set<std::size_t>> requests;
    each_first_record(sources, [&](const LoggedRecord& record) {
        if (const std::string trace = record.known("episode"); !trace.empty())
            requests[trace].insert(std::hash<std::string>()(record["prompt"].value_or("")));
    });
    const auto several =
        std::ranges::count_if(requests, [](const auto& trace) { return trace.second.size() > 1; });
    return several >= 2 && 10 * several >= std::ssize(requests);
}

bool has_conversations_of_several_turns(const std::vector<ImportSource>& sources) {
    const auto replies_in = [](const std::vector<Message>& messages) {
        return std::ranges::count(messages, "assistant", &Message::role);
    };
    bool found = false;
    each_first_record(sources, [&](const LoggedRecord& record) {
        found = found || replies_in(record.conversation()) > replies_in(record.messages()) + 1;
    });
    return found;
}

RawRequest logged_request(const LoggedRecord& record, const std::vector<Message>& messages) {
    const auto parameters = record.row.cells.find("parameters");
    Json body = parameters == record.row.cells.end()
                    ? Json()
                    : try_parse_json(parameters->second.text).value_or(Json());
    if (!body.is_object()) body = Json::object();
    body["messages"] = chat_messages(messages);
    return {"openai", dump(body)};
}

bool is_cut_off(const LoggedRecord& record) {
    const std::vector<Message> messages = record.conversation();
    return !record["output"] && !messages.empty() && messages.back().role != "assistant";
}

void add_conversation(const LoggedRecord& record, const Observation& episode, EpisodeRecorder& recorder) {
    std::vector<Message> so_far;
    for (Message& message : record.conversation()) {
        if (message.role == "assistant") {
            Observation turn{.reply = reply_of(message)};
            turn.reply.served = episode.reply.served;
            if (recorder.turns() == 0)
                std::tie(turn.reply.id, turn.reply.prompt_tokens) =
                    std::tie(episode.reply.id, episode.reply.prompt_tokens);
            recorder.add_call(logged_request(record, so_far), {}, false, {std::move(turn)});
        }
        so_far.push_back(std::move(message));
    }
}

}  // namespace

LoggedEpisodes::LoggedEpisodes(std::vector<ImportSource>& sources, const ImportOptions& options)
    : sources_(sources) {
    const auto unmap = [&](const char* field) {
        for (ImportSource& source : sources) source.unmap(field);
    };
    const auto is_unasked = [&](const char* field) {
        return sources[0].has(field) && !options.columns.contains(field);
    };
    if (is_unasked("episode") && (sources[0].has("messages") || !has_traces_of_several_calls(sources)))
        unmap("episode");
    if (is_unasked("messages") && (sources[0].has("episode") || !has_conversations_of_several_turns(sources)))
        unmap("messages");
    if (sources[0].has("episode") && sources[0].has("messages"))
        throw InputError(
            "--map has both episode, for a record of each call, and messages, for a record of each "
            "conversation. Keep one of the two.");
    if (sources[0].has("episode")) gather_traces();
}

void LoggedEpisodes::gather_traces() {
    std::unordered_map<std::string, std::vector<PlacedRecord>> by_name;
    for (std::uint32_t file = 0; file < sources_.size(); ++file) {
        for (std::uint32_t number = 0; number < sources_[file].size(); ++number) {
            PlacedRecord place{.source = file, .number = number};
            const LoggedRecord record = read(place);
            if (!record.source->passes_filters(record.row)) continue;
            place.time = record.time();
            // A table may number the episodes of each route and case from 1. A trace's id is its own.
            const std::string name = record.source->is_of_a_tool()
                                         ? record.known("episode")
                                         : join({record.require("episode"), record.word("route"),
                                                 record.word("case"), record.word("rollout")},
                                                "\n");
            (name.empty() ? traces_[key_of(place)] : by_name[name]).push_back(place);
        }
    }
    for (auto& [name, calls] : by_name) {
        if (std::ranges::count(calls, 0, &PlacedRecord::time) == 0)
            std::ranges::stable_sort(calls, {}, &PlacedRecord::time);
        undo_newest_first(calls);
        const std::uint64_t first = key_of(calls[0]);
        traces_[first] = std::move(calls);
    }
}

void LoggedEpisodes::undo_newest_first(std::vector<PlacedRecord>& calls) const {
    const bool has_times = std::ranges::count(calls, 0, &PlacedRecord::time) == 0;
    for (auto first = calls.begin(), end = first; first != calls.end(); first = end) {
        end = std::find_if(first, calls.end(),
                           [&](const PlacedRecord& each) { return has_times && each.time != first->time; });
        if (end - first < 2) continue;
        const std::vector<Message> longer = read(*first).messages(), shorter = read(*(end - 1)).messages();
        if (shorter.size() < longer.size() && std::equal(shorter.begin(), shorter.end(), longer.begin()))
            std::reverse(first, end);
    }
}

LoggedRecord LoggedEpisodes::last_record(const PlacedRecord& first) const {
    const auto trace = traces_.find(key_of(first));
    return read(trace == traces_.end() ? first : trace->second.back());
}

void LoggedEpisodes::add_turns(const PlacedRecord& first, Observation& episode) const {
    EpisodeRecorder recorder({});
    const auto trace = traces_.find(key_of(first));
    if (trace == traces_.end()) add_conversation(read(first), episode, recorder);
    std::map<std::string, std::string> failed;  // errors, by request
    for (const PlacedRecord& place : trace == traces_.end() ? std::vector<PlacedRecord>() : trace->second) {
        const LoggedRecord record = read(place);
        Observation turn = record.observation();
        record.set_status(turn);
        const RawRequest request = logged_request(record, record.messages());
        turn.status == Status::Error ? void(failed[request.body] = turn.error)
                                     : void(failed.erase(request.body));
        recorder.add_call(request, {}, false, {std::move(turn)});
    }
    if (trace == traces_.end() && !episode.score && is_cut_off(read(first)))
        failed[""] = "the conversation ends before the model's answer";
    if (!failed.empty()) {
        episode.status = Status::Error;
        episode.error = failed.begin()->second;
        episode.score.reset();
    }
    episode.started_us = first.time;
    std::move(recorder).finish(episode);
}

}  // namespace isoprobe
