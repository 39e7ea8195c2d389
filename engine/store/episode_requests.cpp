#include "engine/store/episode_requests.h"

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/store/episode_recorder.h"
#include "engine/store/request_delta.h"
#include "engine/store/run_tables.h"
#include "engine/store/soundness.h"

namespace isoprobe {

EpisodeRequests::EpisodeRequests(const sqlite::Database& database, std::string path, std::int64_t observation)
    : path_(std::move(path)) {
    // An episode's turns are the rows just before it.
    sqlite::Statement rows = database.prepare(
        "SELECT id, purpose, CAST(arm AS INTEGER), (SELECT content FROM bodies WHERE id = request), "
        "(SELECT content FROM bodies WHERE id = attributes) FROM observations WHERE id <= ? ORDER BY id "
        "DESC");
    for (rows.with(observation); rows.next();) {
        if (rows.text(1) != name_of(Purpose::Turn)) {
            if (rows.integer(0) == observation) continue;
            break;
        }
        const Json attributes = try_parse_json(rows.text(4)).value_or(Json());
        deltas_[static_cast<int>(rows.integer(2))] = {
            string_member(attributes, turn_key::api), std::string(rows.text(3)),
            printable(string_member(attributes, turn_key::beta), 1000)};
    }
}

EpisodeRequests::EpisodeRequests(const Run& run, const Outcome& episode)
    : EpisodeRequests(open_run_file(run.path), run.path, run.episodes[episode.episode].observation) {}

RawRequest EpisodeRequests::of_call(int call) const try {
    std::vector<int> chain{call};
    for (int base = base_of_delta(deltas_.at(call).body); base >= 0;
         base = base_of_delta(deltas_.at(base).body)) {
        if (base >= chain.back()) throw std::runtime_error("its base is no earlier call");
        chain.push_back(base);
    }
    RawRequest request{deltas_.at(call).api, "", deltas_.at(call).beta};
    for (auto link = chain.rbegin(); link != chain.rend(); ++link)
        request.body = apply_delta(deltas_.at(*link).body, request.body);
    const bool is_apps_protocol =
        request.api == "openai" || request.api == "openai-responses" || request.api == "anthropic";
    if (!is_apps_protocol || !try_parse_json(request.body).value_or(Json()).is_object())
        throw std::runtime_error("it is no request");
    return request;
} catch (const std::exception& error) {
    refuse_damaged_run(path_, std::string("the request of a turn cannot be read: ") + error.what());
}

}  // namespace isoprobe
