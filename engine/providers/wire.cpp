#include "engine/providers/wire.h"

#include "engine/base/text.h"

namespace isoprobe::wire {
namespace {

constexpr std::size_t most_streamed_parts = 1024;

bool is_instruction(const Message& message) {
    return message.role == "system" || message.role == "developer";
}

std::optional<Candidate> read_candidate(const Json& entry) {
    if (!member(entry, "logprob").is_number()) return std::nullopt;
    Candidate candidate{string_member(entry, "token"), entry["logprob"]};
    const Json& bytes = member(entry, "bytes");
    const auto is_byte = [](const Json& byte) { return is_index(byte, 256); };
    if (bytes.is_array() && !bytes.empty() && std::ranges::all_of(bytes, is_byte)) {
        candidate.token.clear();
        for (const Json& byte : bytes) candidate.token += static_cast<char>(byte.get<int>());
    }
    return candidate;
}

std::vector<TokenLogprobs> read_parallel_lists(const Json& logprobs) {
    const Json& texts = member(logprobs, "tokens");
    const Json& values = member(logprobs, "token_logprobs");
    const Json& tops = member(logprobs, "top_logprobs");
    if (!texts.is_array() || !values.is_array() || texts.size() != values.size()) return {};
    std::vector<TokenLogprobs> tokens;
    for (std::size_t i = 0; i < texts.size(); ++i) {
        if (!values[i].is_number()) return {};
        TokenLogprobs& token = tokens.emplace_back(TokenLogprobs{{as_text(texts[i]), values[i]}, {}});
        if (!tops.is_array() || i >= tops.size() || !tops[i].is_object()) continue;
        for (const auto& [text, logprob] : tops[i].items()) {
            if (logprob.is_number()) token.alternatives.push_back({text, logprob});
        }
        std::ranges::stable_sort(token.alternatives, std::greater(), &Candidate::logprob);
    }
    return tokens;
}

std::string own_message(const Json& body, std::string_view otherwise) {
    const Json& error = member(body, "error");
    for (const Json* message : {&member(error, "message"), &error, &member(body, "message"),
                                &member(body, "Message"), &member(body, "detail")}) {
        if (message->is_string()) return printable(as_text(*message), 300);
    }
    return printable(trim(otherwise), 120);
}

}  // namespace

const OrderedJson& Question::operator[](const char* name) const {
    static const OrderedJson unset;
    const auto found = parameters.find(name);
    return found == parameters.end() ? unset : *found;
}

void Question::copy(OrderedJson& to, std::initializer_list<std::pair<const char*, const char*>> names) const {
    for (const auto& [ours, theirs] : names) {
        if (parameters.contains(ours)) to[theirs] = parameters[ours];
    }
}

std::string Question::instructions() const {
    std::vector<std::string> texts;
    for (const Message& message : messages) {
        if (is_instruction(message)) texts.push_back(message.content);
    }
    return join(texts, "\n\n");
}

std::vector<const Message*> Question::turns() const {
    std::vector<const Message*> kept;
    for (const Message& message : messages) {
        if (!is_instruction(message)) kept.push_back(&message);
    }
    return kept;
}

OrderedJson arguments_of(const ToolCall& call) {
    const bool is_object = try_parse_json(call.arguments).value_or(Json()).is_object();
    if (is_object) return OrderedJson::parse(call.arguments);
    return trim(call.arguments).empty() ? OrderedJson::object() : OrderedJson{{"input", call.arguments}};
}

void add_parts(OrderedJson& turns, const std::string& role, const char* key, const OrderedJson& parts) {
    if (turns.empty() || turns.back()["role"] != role || !turns.back()[key].is_array())
        turns.push_back({{"role", role}, {key, OrderedJson::array()}});
    for (const OrderedJson& part : parts) turns.back()[key].push_back(part);
}

Json upstream_error(const Json& body) {
    const Json& raw = member(member(member(body, "error"), "metadata"), "raw");
    return raw.is_string() ? try_parse_json(as_text(raw)).value_or(raw) : raw;
}

std::string error_message(const Json& body, std::string_view otherwise) {
    std::string message = own_message(body, otherwise);
    if (const Json upstream = upstream_error(body); !upstream.is_null())
        message += "; the upstream said: " + own_message(upstream, as_text(upstream));
    return message;
}

void require_no_error(const Json& value) {
    if (!member(value, "error").is_null() || member(value, "object") == "error" ||
        member(value, "type") == "error")
        throw BadReply("an error came with status 200: " + error_message(value, dump(value)), dump(value));
}

void require_stream_ended(bool ended) {
    if (!ended) throw BadReply("the stream was cut before its end");
}

std::optional<int> token_count(const Json& object, std::string_view key) {
    const Json& value = member(object, key);
    return is_index(value, 1U << 29U) ? std::optional<int>(value) : std::nullopt;
}

std::optional<int> token_sum(const Json& object, std::initializer_list<std::string_view> keys) {
    std::optional<int> sum;
    for (const std::string_view key : keys) {
        if (const auto count = token_count(object, key)) sum = sum.value_or(0) + *count;
    }
    return sum;
}

std::vector<TokenLogprobs> read_logprobs(const Json& entries) {
    std::vector<TokenLogprobs> tokens;
    for (const Json& entry : entries) {
        const auto chosen = read_candidate(entry);
        if (!chosen) return {};  // a gap would shift every later position
        TokenLogprobs& token = tokens.emplace_back(TokenLogprobs{*chosen, {}});
        for (const Json& alternative : member(entry, "top_logprobs")) {
            if (auto candidate = read_candidate(alternative))
                token.alternatives.push_back(std::move(*candidate));
        }
    }
    return tokens;
}

std::vector<TokenLogprobs> read_choice_logprobs(const Json& logprobs) {
    return member(logprobs, "content").is_array() ? read_logprobs(logprobs["content"])
                                                  : read_parallel_lists(logprobs);
}

void append_logprobs(Json& whole, const Json& piece, const Json& text) {
    // Together streams one token at a time, with its logprob as a bare number.
    if (piece.is_number() && text.is_string() && !as_text(text).empty()) {
        append(whole["tokens"], Json::array({text}));
        append(whole["token_logprobs"], Json::array({piece}));
    }
    for (const char* key : {"content", "tokens", "token_logprobs", "top_logprobs"}) {
        if (member(piece, key).is_array()) append(whole[key], piece[key]);
    }
}

void add_tool_call(Reply& reply, const Json& name, const Json& arguments) {
    std::string& list = reply.tool_calls;
    list.empty() ? list.push_back('[') : void(list.back() = ',');
    list +=
        dump(Json{{"name", name}, {"arguments", arguments.is_object() ? Json(dump(arguments)) : arguments}}) +
        "]";
}

void append(Json& whole, const Json& piece) {
    if (piece.is_null()) return;
    if (whole.is_null()) {
        whole = piece;
    } else if (whole.is_string() && piece.is_string()) {
        whole.get_ref<std::string&>() += piece.get_ref<const std::string&>();
    } else if (whole.is_array() && piece.is_array()) {
        whole.insert(whole.end(), piece.begin(), piece.end());
    } else {
        throw BadReply("the stream's pieces do not fit together");
    }
}

std::size_t StreamedParts::number_of(const Json& index) {
    if (index.is_null()) return last_index_;
    if (!is_index(index, most_streamed_parts)) throw BadReply("a piece of the stream has no usable index");
    return last_index_ = index.get<std::size_t>();
}

Json& StreamedParts::begin(const Json& index) {
    if (parts_.size() == most_streamed_parts) throw BadReply("the stream has too many parts");
    return parts_.emplace(number_of(index), Json::object())->second;
}

Json* StreamedParts::latest(const Json& index) {
    const auto [first, end] = parts_.equal_range(number_of(index));
    return first == end ? nullptr : &std::prev(end)->second;
}

Json* StreamedParts::with_id(const Json& index, const std::string& id) {
    Json* found = nullptr;
    for (auto [part, end] = parts_.equal_range(number_of(index)); part != end; ++part) {
        if (!id.empty() && string_member(part->second, "id") == id) found = &part->second;
    }
    return found;
}

Json StreamedParts::in_order() && {
    Json list = Json::array();
    for (auto& [index, part] : parts_) list.push_back(std::move(part));
    return list;
}

void keep_latest(Json& whole, const Json& event, std::initializer_list<const char*> keys) {
    for (const char* key : keys) {
        const Json& value = member(event, key);
        if (!value.is_null() && !(value.is_string() && as_text(value).empty())) whole[key] = value;
    }
}

Json parsed_arguments(const Json& text) {
    if (!text.is_string()) return text.is_null() ? Json::object() : text;
    return as_text(text).empty() ? Json::object() : try_parse_json(as_text(text)).value_or(text);
}

}  // namespace isoprobe::wire
