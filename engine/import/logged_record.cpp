#include "engine/import/logged_record.h"

#include <algorithm>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/providers/conversation.h"
#include "engine/providers/thinking.h"
#include "engine/providers/wire.h"

namespace isoprobe {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) > 0;
}

bool means_no(const std::string& word) {
    return parse_number(word) == 0 || is_one_of(lower_case(word), {"", "false", "f", "no", "n", "off", "-",
                                                                   "ok", "success", "{}", "[]"});
}

/// A map from the first token's alternatives to their logprobs, OpenAI's form, or a run file's.
std::vector<TokenLogprobs> logged_logprobs(const std::string& text) {
    if (text.starts_with("[[")) return decode_logprobs(text);
    const Json value = try_parse_json(text).value_or(Json());
    if (value.is_array()) return wire::read_logprobs(value);
    if (!std::ranges::all_of(value, &Json::is_number)) return wire::read_choice_logprobs(value);
    if (!value.is_object() || value.empty()) return {};
    TokenLogprobs first;
    for (const auto& [token, logprob] : value.items()) first.alternatives.push_back({token, logprob});
    std::ranges::stable_sort(first.alternatives, std::greater{}, &Candidate::logprob);
    first.chosen = first.alternatives[0];
    return {first};
}

/// Without the ids, which change at each call. Any other form of a list stays as it is.
std::string logged_tool_calls(const std::string& text) {
    if (means_no(text)) return "";
    Reply reply;
    for (const Json& call : try_parse_json(text).value_or(Json())) {
        const Json& function = member(call, "function").is_object() ? call["function"] : call;
        wire::add_tool_call(reply, function.contains("name") ? function["name"] : function,
                            member(function, function.contains("input") ? "input" : "arguments"));
    }
    if (reply.tool_calls.empty()) wire::add_tool_call(reply, text, "");
    return reply.tool_calls;
}

}  // namespace

Reply reply_of(const Message& message) {
    Reply reply{.text = message.content};
    reply.reasoning = take_thinking(reply.text);
    for (const ToolCall& call : message.tool_calls) wire::add_tool_call(reply, call.name, call.arguments);
    return reply;
}

std::optional<std::string> LoggedRecord::operator[](const std::string& field) const {
    std::optional<Cell> cell = source->cell(row, field);
    return cell ? std::optional(std::move(cell->text)) : std::nullopt;
}

std::string LoggedRecord::word(const std::string& field) const {
    return std::string(trim(replace_all((*this)[field].value_or(""), "\u00a0", " ")));
}

std::string LoggedRecord::known(const std::string& field) const {
    std::string value = word(field);
    if (is_one_of(lower_case(value), {"null", "\\n", "none", "nil", "nan", "nat", "na", "n/a", "#n/a", "<na>",
                                      "(null)", "[null]", "undefined"}))
        value.clear();
    return value;
}

std::string LoggedRecord::require(const std::string& field) const {
    if (std::string value = word(field); !value.empty()) return value;
    throw InputError(where(), "this record has no " + field, "Give it one, or leave it out with --where");
}

std::optional<double> LoggedRecord::score() const {
    const std::string text = lower_case(known("score"));
    if (text.empty()) return std::nullopt;
    if (is_one_of(text, {"true", "t", "pass", "passed", "yes"})) return 1;
    if (is_one_of(text, {"false", "f", "fail", "failed", "no"})) return 0;
    if (const auto number = parse_number(replace_all(text, ",", ".")); number && *number >= 0 && *number <= 1)
        return number;
    throw InputError(where(), "the score is " + in_quotes(text),
                     "Use 0 to 1, true or false, or pass or fail");
}

std::int64_t LoggedRecord::time() const {
    const std::string text = known("time");
    if (text.empty()) return 0;
    if (const auto parsed = parse_time(text)) return *parsed;
    throw InputError(
        where(), "the time is " + in_quotes(text),
        "Use ISO 8601, as in 2026-01-31 14:05, or Unix seconds, or pass --map time= to leave it out");
}

std::vector<Message> LoggedRecord::conversation() const {
    const std::string text = known("messages");
    const Json list = try_parse_json(text).value_or(Json());
    if (!text.empty() && !is_conversation(list))
        throw InputError(where(), "this conversation is not a JSON list of messages: " + in_quotes(text),
                         R"(Write it as [{"role": "user", "content": "..."}, {"role": "assistant", ...}])");
    return with_numbered_calls(read_conversation({}, list).messages);
}

std::vector<Message> LoggedRecord::messages() const {
    const std::optional<Cell> prompt = source->cell(row, "prompt");
    if (!prompt) {
        std::vector<Message> opening = conversation();
        // A greeting may come before the user's first message.
        opening.erase(std::ranges::find(std::ranges::find(opening, "user", &Message::role), opening.end(),
                                        "assistant", &Message::role),
                      opening.end());
        return opening;
    }
    const bool may_be_messages =
        source->has("episode") || (prompt->is_json && (source->is_of_a_tool() || !source->has("case")));
    const Json list = may_be_messages ? try_parse_json(prompt->text).value_or(Json()) : Json();
    if (list.empty() || !is_conversation(list)) return {{"user", prompt->text}};
    return with_numbered_calls(read_conversation({}, list).messages);
}

Observation LoggedRecord::observation() const {
    Observation seen{.started_us = time()};
    Reply& reply = seen.reply;
    const std::optional<std::string> output = (*this)["output"];
    reply.text = output.value_or("");
    reply.tool_calls = logged_tool_calls(known("tool_calls"));
    seen.has_output = output || !reply.tool_calls.empty();
    reply.reasoning = take_thinking(reply.text);
    for (const Message& message : seen.has_output ? std::vector<Message>() : conversation()) {
        if (message.role != "assistant") continue;
        reply = reply_of(message);
        seen.has_output = true;
    }
    reply.finish_reason = common_finish_reason(known("finish_reason"));
    reply.id = known("reply_id");
    try {
        if (const std::string logprobs = known("logprobs"); !logprobs.empty())
            reply.logprobs = logged_logprobs(logprobs);
    } catch (const std::exception&) {
        throw InputError(where(), "these logprobs cannot be read",
                         "Give a map from token to logprob, or pass --map logprobs= to leave them out");
    }
    if (const auto count = parse_number(word("prompt_tokens")); count > 0 && count < 1e9)
        reply.prompt_tokens = static_cast<int>(*count);
    for (const char* field : {"model", "fingerprint", "region", "upstream"}) {
        if (const std::string value = known(field); !value.empty()) reply.served[field] = value;
    }
    return seen;
}

void LoggedRecord::set_status(Observation& seen) const {
    if (const std::string error = known("error"); !means_no(error)) {
        seen.error = error;
    } else if (is_broken_off(lower_case(seen.reply.finish_reason))) {
        seen.error = "the provider broke off the reply";
    } else if (!seen.has_output && !seen.score) {
        seen.error = "the record has no reply";
    }
    // These words are what gateways and CDNs write for a reply that was not served from their cache.
    if (const std::string cached = known("cached");
        !means_no(cached) &&
        !is_one_of(lower_case(cached), {"miss", "bypass", "disabled", "expired", "dynamic"}))
        seen.status = Status::Cached;
    if (seen.error.empty()) return;
    seen.status = Status::Error;
    seen.score.reset();
}

}  // namespace isoprobe
