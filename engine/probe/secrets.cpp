#include "engine/probe/secrets.h"

#include <algorithm>
#include <cstring>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/suite/secret_names.h"

namespace isoprobe {
namespace {

/// Local servers take placeholders such as "EMPTY", which are no secret and may be in a real reply.
constexpr std::size_t shortest_secret = 8;
/// This much of a secret's start is taken for the secret. Less could be a vendor's prefix, or a word.
constexpr std::size_t telling_start = 16;

bool hide_spelling(std::string& text, std::string_view secret) {
    const std::string_view start = secret.substr(0, telling_start);
    std::string kept;
    std::string_view rest = text;
    while (const void* found = memmem(rest.data(), rest.size(), start.data(), start.size())) {
        const std::size_t at = static_cast<const char*>(found) - rest.data();
        kept.append(rest.substr(0, at)).append(hidden_secret);
        rest.remove_prefix(at);
        rest.remove_prefix(std::ranges::mismatch(rest, secret).in1 - rest.begin());
    }
    if (kept.empty()) return false;
    text = kept.append(rest);
    return true;
}

}  // namespace

void Secrets::add(const std::string& secret) {
    // A server may echo only a part of "Bearer KEY", or of "session=KEY; lang=en".
    if (secret.find_first_of(" ;") != std::string::npos) {
        const std::string spaced = replace_all(secret, ";", " ");
        for (const std::string_view part : split(spaced, ' ')) add(std::string(part));
        return;
    }
    if (const std::size_t equals = secret.find('='); equals != std::string::npos)
        add(secret.substr(equals + 1));
    if (secret.size() < shortest_secret) return;
    for (const std::string& spelling : {secret, replace_all(secret, "/", "\\/"), percent_encode(secret)}) {
        if (std::ranges::count(spellings_, spelling) == 0) spellings_.push_back(spelling);
    }
}

bool Secrets::hide_in(std::string& text) const {
    // Two secrets may begin alike, so the whole ones go first.
    bool found = false;
    for (const std::string& spelling : spellings_) {
        if (memmem(text.data(), text.size(), spelling.data(), spelling.size()) == nullptr) continue;
        text = replace_all(text, spelling, hidden_secret);
        found = true;
    }
    for (const std::string& spelling : spellings_) found = hide_spelling(text, spelling) || found;
    return found;
}

bool Secrets::spelt_by(const std::vector<TokenLogprobs>& tokens) const {
    std::string text;
    for (const TokenLogprobs& token : tokens) text += token.chosen.token;
    return holds_one(std::move(text));
}

/// A stream that failed was never joined, so its pieces are joined here, by the keys that they come under.
bool Secrets::spelt_by_pieces(std::string_view stream) const {
    for (const std::string_view key : {"content\"", "text\"", "thinking\"", "reasoning\"", "arguments\"",
                                       "partial_json\"", "delta\"", "input\""}) {
        std::string joined;
        for (std::size_t at = stream.find(key); at != std::string_view::npos; at = stream.find(key, at + 1)) {
            const std::string_view value =
                stream.substr(std::min(stream.size(), stream.find_first_not_of(": ", at + key.size())));
            if (value.starts_with('"')) joined += value.substr(1, value.find('"', 1) - 1);
        }
        if (holds_one(std::move(joined))) return true;
    }
    return false;
}

bool Secrets::hide_in(Observation& seen) const {
    HttpResponse& response = seen.response;
    std::erase_if(response.headers, [](const auto& entry) {
        return entry.first == "set-cookie" || entry.first.ends_with("authorization") ||
               entry.first.ends_with("api-key");
    });
    if (spellings_.empty()) return false;
    for (auto& [name, value] : response.headers) hide_in(value);
    Reply& reply = seen.reply;
    const bool in_text = hide_in(reply.text);
    const bool in_output = hide_in(reply.tool_calls) || in_text;
    bool said = in_output;
    for (std::string* text : {&seen.error, &reply.reasoning, &reply.finish_reason, &reply.id})
        said = hide_in(*text) || said;
    for (auto& [name, value] : reply.served) said = hide_in(value) || said;
    const bool in_tokens = spelt_by(reply.logprobs);
    if (in_tokens) reply.logprobs.clear();

    hide_in(response.body);
    hide_disguised(response.body, said || (seen.status == Status::Error && spelt_by_pieces(response.body)),
                   in_tokens);
    return in_output;
}

void Secrets::hide_disguised(std::string& body, bool said, bool in_tokens) const {
    if (!said && !in_tokens && body.find("\\u00") == std::string::npos) return;
    // Escapes, or the pieces of a stream, can spell it where no search finds it.
    const std::optional<Json> parsed = in_tokens ? std::nullopt : try_parse_json(body);
    if (std::string plain = parsed ? dump(*parsed) : ""; hide_in(plain)) {
        body = std::move(plain);
    } else if (!parsed && (said || in_tokens)) {
        body = "[not kept: it held a key]";
    }
}

}  // namespace isoprobe
