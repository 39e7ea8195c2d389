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
    if (const std::size_t space = secret.find(' '); space != std::string::npos)
        return add(secret.substr(space + 1));  // "Bearer ..."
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

void Secrets::hide_in(Observation& seen) const {
    HttpResponse& response = seen.response;
    std::erase_if(response.headers, [](const auto& entry) {
        return entry.first == "set-cookie" || entry.first.ends_with("authorization") ||
               entry.first.ends_with("api-key");
    });
    if (spellings_.empty()) return;
    for (auto& [name, value] : response.headers) hide_in(value);
    Reply& reply = seen.reply;
    bool said = false;
    for (std::string* text :
         {&seen.error, &reply.text, &reply.tool_calls, &reply.reasoning, &reply.finish_reason, &reply.id})
        said = hide_in(*text) || said;
    for (auto& [name, value] : reply.served) said = hide_in(value) || said;
    const bool in_tokens = spelt_by(reply.logprobs);
    if (in_tokens) reply.logprobs.clear();

    hide_in(response.body);
    if (!said && !in_tokens && response.body.find("\\u00") == std::string::npos) return;
    // Escapes, or the pieces of a stream, can spell it where no search finds it.
    const std::optional<Json> parsed = in_tokens ? std::nullopt : try_parse_json(response.body);
    if (std::string plain = parsed ? dump(*parsed) : ""; hide_in(plain)) {
        response.body = std::move(plain);
    } else if (!parsed && (said || in_tokens)) {
        response.body = "[not kept: it held a key]";
    }
}

}  // namespace isoprobe
