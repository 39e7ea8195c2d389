// OpenAI's legacy Completions: plain text in, with no chat template.
#include "engine/base/text.h"
#include "engine/providers/wire.h"

namespace isoprobe::wire {
namespace {

OrderedJson write_completion(const Question& question) {
    std::vector<std::string> texts;
    for (const Message& message : question.messages) texts.push_back(message.content);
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
    for (const char* key : {"content", "tokens", "token_logprobs", "top_logprobs"})
        append(choice["logprobs"][key], member(member(piece, "logprobs"), key));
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

Reply read_completion(const Json& body) {
    Reply reply;
    const Json& choice = first_choice(body, reply);
    if (!member(choice, "text").is_string())
        throw BadReply("the reply has no text: " + in_quotes(dump(body)));
    reply.text = choice["text"];
    const Json& logprobs = member(choice, "logprobs");
    // llama-server gives them in the shape of a chat's.
    reply.logprobs = member(logprobs, "content").is_array() ? read_logprobs(logprobs["content"])
                                                            : read_parallel_lists(logprobs);
    return reply;
}

}  // namespace

const Protocol completions{[](const Route&) -> std::string { return "/completions"; }, write_completion,
                           [](const Events& events) { return join_choices(events, add_completion_piece); },
                           read_completion};

}  // namespace isoprobe::wire
