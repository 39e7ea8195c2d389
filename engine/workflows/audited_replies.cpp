#include "engine/workflows/audited_replies.h"

#include <algorithm>
#include <set>

#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/gate/usable_replies.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/store/format.h"

namespace isoprobe {
namespace {

/// Long replies would leave too few prompts to tell a difference from chance.
constexpr std::size_t longest_audited_text = 300;

/// Tools and schemas change the prompt or the choice of tokens in ways that differ by server.
bool asks_plain_greedy_text(const Run& run, const Eval& eval, const Route& route) {
    if (eval.app || route.is_plain_http()) return false;
    const Sampling sent = eval.sampling_for(route);
    return !run.design.knows_requests() ||
           (asks_greedy(sent) && !sent.values.contains("tools") && !sent.values.contains("response_format"));
}

void take_replies(const Run& run, std::span<const Outcome> outcomes, AuditedReply& reply) {
    for (const Outcome& each : outcomes) {
        if (!has_answer(run, each) || each.tool_calls != 0 || each.reasoning != 0) continue;
        const std::string& text = run.texts[each.text];
        if (!reply.text.empty()) return void(reply.second_text = text);
        // The bytes of a broken character are lost.
        reply.text =
            text.substr(0, std::min(text.find("\ufffd"),
                                    character_start(text, std::min(text.size(), longest_audited_text))));
        reply.is_cut_off = reply.text != text || run.texts[each.finish_reason] != "stop";
        reply.prompt_tokens = each.prompt_tokens;
    }
}

}  // namespace

std::vector<AuditedReply> replies_to_audit(const Run& run, int route, int tokens) {
    constexpr std::size_t most_bytes_a_token = 6;
    std::vector<AuditedReply> replies;
    std::set<std::string> prompts;
    std::size_t bytes = 0;
    for (std::size_t eval = 0; eval < run.grids.size(); ++eval) {
        const Eval& spec = run.suite->evals[eval];
        for (int index = 0; index < std::ssize(spec.cases); ++index) {
            const std::vector<Message>& messages = spec.cases[index].messages;
            if (messages.empty() || !prompts.insert(encode_messages(messages)).second) continue;
            AuditedReply& reply = replies.emplace_back();
            if (bytes >= most_bytes_a_token * tokens ||
                !asks_plain_greedy_text(run, spec, run.suite->routes[route]))
                continue;
            reply.messages = messages;
            take_replies(run, run.grids[eval][route].of_case(index), reply);
            bytes += reply.text.size();
        }
    }
    return replies;
}

}  // namespace isoprobe
