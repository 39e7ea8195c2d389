// OpenAI's legacy Completions: plain text in, with no chat template.
#include "engine/base/text.h"
#include "engine/providers/wire.h"

namespace isoprobe::wire {
namespace {

OrderedJson write_completion(const Question& question) {
    std::vector<std::string> texts;
    for (const Message& message : question.messages) {
        texts.push_back(message.content);
        for (const ToolCall& call : message.tool_calls)
            texts.back() += call.name + "(" + call.arguments + ")";
    }
    OrderedJson body = {{"model", question.route.model}, {"prompt", join(texts, "\n\n")}};
    question.copy(body, {{"temperature", "temperature"},
                         {"top_p", "top_p"},
                         {"top_k", "top_k"},
                         {"seed", "seed"},
                         {"stop", "stop"},
                         {"max_tokens", "max_tokens"},
                         {"logprobs", "logprobs"}});
    if (question.route.stream) {
        body["stream"] = true;
        body["stream_options"] = {{"include_usage", true}};
    }
    return body;
}

void add_completion_piece(Json& choice, const Json& piece) {
    append(choice["text"], member(piece, "text"));
    append_logprobs(choice["logprobs"], member(piece, "logprobs"), member(piece, "text"));
}

Reply read_completion(const Json& body) {
    Reply reply;
    const Json& choice = first_choice(body, reply);
    if (!member(choice, "text").is_string())
        throw BadReply("the reply has no text: " + in_quotes(dump(body)));
    reply.text = choice["text"];
    reply.logprobs = read_choice_logprobs(member(choice, "logprobs"));
    return reply;
}

}  // namespace

const Protocol completions{[](const Route&) -> std::string { return "/completions"; }, write_completion,
                           [](const Events& events) { return join_choices(events, add_completion_piece); },
                           read_completion};

}  // namespace isoprobe::wire
