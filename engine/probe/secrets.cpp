#include "engine/probe/secrets.h"

#include <curl/curl.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/providers/secret_names.h"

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

std::string percent_decoded(const std::string& text) {
    const std::unique_ptr<char, void (*)(void*)> decoded(
        curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), nullptr), curl_free);
    return decoded ? decoded.get() : text;
}

/// A server may echo only a part of "Bearer KEY", or of "session=KEY; lang=en".
std::vector<std::string> telling_parts(std::string secret) {
    std::ranges::replace_if(
        secret, [](char letter) { return std::string_view(";'\"").find(letter) != std::string_view::npos; },
        ' ');
    std::vector<std::string> parts;
    for (std::string_view part : split(secret, ' ')) {
        while (part.size() >= shortest_secret) {
            parts.emplace_back(part);
            const std::size_t equals = part.find('=');
            part = equals == std::string_view::npos ? "" : part.substr(equals + 1);
        }
    }
    return parts;
}

/// Whether a reply that holds it can only be an echo of the request's address or headers.
bool is_beyond_chance(const std::string& value, const Route& route, const Suite& suite) {
    constexpr std::size_t longest_name = 19;
    const bool is_path_or_type = value.find('/') != std::string::npos;
    if (!looks_like_key(value) && (value.size() <= longest_name || is_path_or_type)) return false;
    const auto holds_it = [&](const std::string& text) { return text.find(value) != std::string::npos; };
    const auto knows_it = [&](const Case& each) {
        return holds_it(each.expected.value_or("")) ||
               std::ranges::any_of(each.messages, holds_it, &Message::content);
    };
    return !holds_it(route.model) && std::ranges::none_of(suite.evals, [&](const Eval& eval) {
        return std::ranges::any_of(eval.cases, knows_it);
    });
}

/// As "user:password". libcurl quotes a proxy's whole address when it cannot use it.
std::vector<std::string> proxy_logins() {
    std::vector<std::string> logins;
    for (const char* variable : {"https_proxy", "HTTPS_PROXY", "http_proxy", "all_proxy", "ALL_PROXY"}) {
        const std::string address = environment(variable);
        const std::size_t scheme = address.find("://");
        const std::size_t start = scheme == std::string::npos ? 0 : scheme + 3;
        if (const std::size_t at = address.rfind('@'); at != std::string::npos && at > start)
            logins.push_back(address.substr(start, at - start));
    }
    return logins;
}

}  // namespace

void Secrets::add(const std::string& secret) {
    for (const std::string& part : telling_parts(secret)) {
        for (const std::string& spelling :
             {part, replace_all(part, "/", "\\/"), percent_encode(part), percent_decoded(part)}) {
            if (spelling.size() >= shortest_secret && std::ranges::count(spellings_, spelling) == 0)
                spellings_.push_back(spelling);
        }
    }
}

void Secrets::add_written(const Route& route, const Suite& suite) {
    const auto add_word = [this](const std::string& word) {
        if (word.size() >= shortest_secret && std::ranges::count(words_, word) == 0) words_.push_back(word);
    };
    for (const auto& [value, named_as_key] : written_secrets(route)) {
        if (!named_as_key) add_word(value);
        for (const std::string& part : telling_parts(value)) {
            if (named_as_key || is_beyond_chance(part, route, suite)) add(part);
        }
    }
    for (const std::string& login : proxy_logins()) {
        add_word(login);
        add_word(login.substr(login.find(':') + 1));
    }
}

bool Secrets::hide_in(std::string& text) const {
    const std::string before = text;
    hide_keys(text);
    for (const std::string& word : words_) text = replace_all(text, word, hidden_secret);
    return text != before;
}

void Secrets::hide_words(Observation& seen) const {
    const Reply& reply = seen.reply;
    for (const std::string& word : words_) {
        const auto holds_it = [&](const std::string& text) { return text.find(word) != std::string::npos; };
        const auto hide = [&](std::string& text) { text = replace_all(text, word, hidden_secret); };
        hide(seen.error);
        for (auto& [name, value] : seen.response.headers) hide(value);
        if (!holds_it(reply.text) && !holds_it(reply.tool_calls) && !holds_it(reply.reasoning) &&
            holds_it(seen.response.body))
            hide(seen.response.body);
    }
}

bool Secrets::hide_keys(std::string& text) const {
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
        return names_a_secret(entry.first) || entry.first.ends_with("authorization");
    });
    hide_words(seen);
    if (spellings_.empty()) return false;
    for (auto& [name, value] : response.headers) hide_keys(value);
    Reply& reply = seen.reply;
    const bool in_text = hide_keys(reply.text);
    const bool in_output = hide_keys(reply.tool_calls) || in_text;
    bool said = in_output;
    for (std::string* text : {&seen.error, &reply.reasoning, &reply.finish_reason, &reply.id})
        said = hide_keys(*text) || said;
    for (auto& [name, value] : reply.served) said = hide_keys(value) || said;
    const bool in_tokens = spelt_by(reply.logprobs);
    if (in_tokens) reply.logprobs.clear();

    hide_keys(response.body);
    hide_disguised(response.body, said || (seen.status == Status::Error && spelt_by_pieces(response.body)),
                   in_tokens);
    return in_output;
}

void Secrets::hide_disguised(std::string& body, bool said, bool in_tokens) const {
    if (!said && !in_tokens && body.find("\\u00") == std::string::npos) return;
    // Escapes, or the pieces of a stream, can spell it where no search finds it.
    const std::optional<Json> parsed = in_tokens ? std::nullopt : try_parse_json(body);
    if (std::string plain = parsed ? dump(*parsed) : ""; hide_keys(plain)) {
        body = std::move(plain);
    } else if (!parsed && (said || in_tokens)) {
        body = withheld_body;
    }
}

}  // namespace isoprobe
