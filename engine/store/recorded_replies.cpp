#include "engine/store/recorded_replies.h"

#include <map>

#include "engine/base/digest.h"
#include "engine/base/text.h"
#include "engine/providers/forwarding.h"
#include "engine/providers/protocol.h"
#include "engine/providers/thinking.h"
#include "engine/store/episode_requests.h"
#include "engine/store/run_tables.h"

namespace isoprobe {
namespace {

/// Quotes inside a reply's text are escaped, so these keys are found only as keys.
std::string without_what_varies(std::string response, const std::string& id) {
    response = replace_all(response, R"("id":")" + id + '"', "");
    for (const std::string_view key : {R"("created":)", R"("cached_tokens":)"}) {
        for (std::size_t at = response.find(key); at != std::string::npos; at = response.find(key, at))
            response.erase(at, response.find_first_not_of("0123456789", at + key.size()) - at);
    }
    return response;
}

}  // namespace

std::vector<RecordedReply> read_recorded_replies(const std::string& run_path, const Suite& suite, int index) {
    const sqlite::Database database = open_run_file(run_path);
    sqlite::Statement rows = database.prepare(
        "SELECT eval, case_index, rollout, (SELECT content FROM bodies WHERE id = request), "
        "(SELECT content FROM bodies WHERE id = response), "
        "(SELECT content FROM bodies WHERE id = output), (SELECT content FROM bodies WHERE id = logprobs), "
        "id, purpose, CAST(arm AS INTEGER) "
        "FROM observations WHERE route = ? AND purpose IN ('measure', 'turn') AND "
        "status = 'ok' ORDER BY eval, case_index, rollout");
    std::vector<RecordedReply> replies;
    std::map<std::string, std::size_t> known;
    for (rows.with(index); rows.next();) {
        RecordedReply recorded{static_cast<int>(rows.integer(0)), static_cast<int>(rows.integer(1)),
                               static_cast<int>(rows.integer(2)), 1,
                               std::string(rows.text(3)),         std::string(rows.text(4))};
        const Eval& eval = suite.evals.at(recorded.eval);
        if (eval.app.has_value() != (rows.text(8) == name_of(Purpose::Turn))) continue;
        Route route = suite.routes[index];
        if (route.api.empty()) return {};  // an import's
        if (eval.app) {
            const RawRequest asked = EpisodeRequests(database, run_path, rows.integer(7))
                                         .of_call(static_cast<int>(rows.integer(9)));
            route = route_for(route, asked);
            recorded.request =
                forward_request(route, asked, forwarded_sampling(asked, eval.sampling, route)).body;
        }
        const auto parsed = parse_response(route, {200, {}, recorded.response});
        Reply reply = std::holds_alternative<Reply>(parsed) ? std::get<Reply>(parsed) : Reply();
        recorded.fingerprint = reply.served["fingerprint"];
        recorded.has_logprobs = !reply.logprobs.empty();
        recorded.matches_its_row = reply.text == without_thinking(std::string(rows.text(5))) &&
                                   encode_logprobs(reply.logprobs) == rows.text(6);
        const std::string key = Digest()
                                    .add(recorded.request)
                                    .add(recorded.matches_its_row ? "=" : "!")
                                    .add(without_what_varies(recorded.response, reply.id))
                                    .finish();
        const auto [entry, is_new] = known.try_emplace(key, replies.size());
        is_new ? replies.push_back(std::move(recorded)) : void(++replies[entry->second].copies);
    }
    return replies;
}

}  // namespace isoprobe
