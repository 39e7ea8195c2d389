// What each protocol's file provides, and what they share. For this folder's source files only.
#pragma once

#include <functional>
#include <map>

#include "engine/base/json.h"
#include "engine/providers/catalog.h"
#include "engine/providers/protocol.h"
#include "engine/providers/route.h"

namespace isoprobe::wire {

/// What is asked. Its JSON keeps the suite's order of keys, since a model follows a schema's order.
struct Question {
    const Route& route;
    const std::vector<Message>& messages;
    /// Those of `sampling`; `tools` as [{name, description, parameters, strict}]; `tool_choice` as "auto",
    /// "none", "required" or {name}; `response_format` as {} for any JSON, or {name, schema, strict}.
    OrderedJson parameters;

    /// Null if it is not set.
    const OrderedJson& operator[](const char* name) const;
    /// Sets `to[second]` for each `first` that is set.
    void copy(OrderedJson& to, std::initializer_list<std::pair<const char*, const char*>> names) const;
    /// The system and developer messages, joined.
    std::string instructions() const;
    std::vector<const Message*> turns() const;
};

/// Calls its argument with each event of a stream. A stream's "[DONE]" comes as that string.
using Events = std::function<void(const std::function<void(const Json&)>&)>;

struct Protocol {
    /// What follows the route's `url`.
    std::string (*path)(const Route& route);
    OrderedJson (*write)(const Question& question);
    /// The body that the same reply would have had without streaming.
    Json (*join)(const Events& events);
    Reply (*read)(const Json& body);
};

extern const Protocol chat, responses, completions, messages, generate_content, converse, ollama_chat;

const Protocol& protocol_of(Wire wire);
/// Any JSON is a reply, and the route says where its answer is.
std::variant<Reply, Failure> read_plain_json(const Route& route, const std::string& body);

/// Thrown by `join` and `read` for whatever is not a whole reply.
struct BadReply : std::runtime_error {
    explicit BadReply(const std::string& message, std::string reported = "")
        : std::runtime_error(message), error(std::move(reported)) {}
    std::string error;  ///< the JSON of one that the server reported
};

/// What OpenRouter passes on from its upstream, as JSON or as a string. Null if there is nothing.
Json upstream_error(const Json& body);
/// Servers nest an error's text under "error", as an object or a string, or leave it flat.
std::string error_message(const Json& body, std::string_view otherwise);
/// Throws BadReply if `value` holds an "error".
void require_no_error(const Json& value);
void require_stream_ended(bool ended);

std::optional<int> token_count(const Json& object, std::string_view key);
/// Nothing if all are absent.
std::optional<int> token_sum(const Json& object, std::initializer_list<std::string_view> keys);
/// Reads [{token, logprob, bytes, top_logprobs}].
std::vector<TokenLogprobs> read_logprobs(const Json& entries);
/// Reads {content: those entries}, or the lists {tokens, token_logprobs, top_logprobs}. Chat Completions and
/// Completions each have one shape, but some servers give the other's.
std::vector<TokenLogprobs> read_choice_logprobs(const Json& logprobs);
/// Adds the logprobs that were streamed with `text`.
void append_logprobs(Json& whole, const Json& piece, const Json& text);
/// `arguments` is JSON text, or an object.
void add_tool_call(Reply& reply, const Json& name, const Json& arguments);

/// The blocks or tool calls of a streamed reply. Some servers give several of them one index, or none, so an
/// index names only the latest that began under it.
class StreamedParts {
public:
    /// Begins another, as an empty object.
    Json& begin(const Json& index);
    /// Null if none has begun under this index.
    Json* latest(const Json& index);
    /// The latest under this index that has this "id"; null if there is none.
    Json* with_id(const Json& index, const std::string& id);
    /// By index, and then as they began.
    Json in_order() &&;

private:
    std::size_t number_of(const Json& index);

    std::multimap<std::size_t, Json> parts_;
    std::size_t last_index_ = 0;
};

/// Adds a streamed piece of text, or of a list, to what came before.
void append(Json& whole, const Json& piece);
/// Takes over those members that `event` has with a value.
void keep_latest(Json& whole, const Json& event, std::initializer_list<const char*> keys);
/// Streamed arguments as the object that they spell. The token cap can cut them, and then they stay text.
Json parsed_arguments(const Json& text);

/// As an object, for the protocols that take no text there.
OrderedJson arguments_of(const ToolCall& call);
/// Adds the parts to the last of `turns` if it has this role, since one turn's results must go together.
void add_parts(OrderedJson& turns, const std::string& role, const char* key, const OrderedJson& parts);

/// OpenAI's form of the tools, which Ollama shares.
OrderedJson function_tools(const OrderedJson& tools);
/// What Chat Completions and Completions have in common.
Json join_choices(const Events& events,
                  const std::function<void(Json& choice, const Json& piece)>& add_piece);
const Json& first_choice(const Json& body, Reply& reply);

}  // namespace isoprobe::wire
