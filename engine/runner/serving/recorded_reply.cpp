#include "engine/runner/serving/recorded_reply.h"

#include <sstream>

#include "engine/base/json.h"

namespace isoprobe::runner {
namespace {

/// Texts and lists grow, and anything else is replaced.
void append_piece(Json& whole, const Json& piece) {
    if (whole.is_string() && piece.is_string()) {
        whole.get_ref<std::string&>() += as_text(piece);
    } else if (whole.is_array() && piece.is_array()) {
        whole.insert(whole.end(), piece.begin(), piece.end());
    } else if (whole.is_object() && piece.is_object()) {
        for (const auto& [key, value] : piece.items()) append_piece(whole[key], value);
    } else {
        whole = piece;
    }
}

Json join_events(const std::string& stream) {
    Json reply = Json::object();
    Json choice = Json::object();
    std::istringstream lines(stream);
    for (std::string line; std::getline(lines, line);) {
        const Json chunk = try_parse_json(line.starts_with("data:") ? line.substr(5) : "").value_or(Json());
        if (!chunk.is_object()) continue;
        reply.update(chunk);
        for (const Json& piece : member(chunk, "choices")) {
            if (piece.is_object()) append_piece(choice, piece);
        }
    }
    if (choice.contains("delta")) choice["message"] = member(choice, "delta");
    reply["choices"] = Json::array({choice});
    return reply;
}

}  // namespace

Json recorded_body(const Json& body) {
    return body.is_string() ? try_parse_json(as_text(body)).value_or(Json()) : body;
}

Json recorded_reply(const Json& body) {
    return body.is_string() && as_text(body).starts_with("data:") ? join_events(body) : recorded_body(body);
}

}  // namespace isoprobe::runner
