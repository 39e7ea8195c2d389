#include "engine/workflows/audited_replies.h"

#include <fmt/format.h>
#include <algorithm>
#include <set>

#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/gate/usable_replies.h"
#include "engine/base/json.h"
#include "engine/base/random.h"
#include "engine/base/regex.h"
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

void take_replies(const Run& run, std::span<const Outcome> outcomes, Random& random, AuditedReply& reply) {
    std::vector<const Outcome*> readable;
    for (const Outcome& each : outcomes) {
        const bool repeats_another = each.replayed || each.status == Status::Cached;
        if (repeats_another || (each.attempts == 0 && !run.design.is_audit())) continue;
        ++reply.asked;
        if (has_answer(run, each) && each.tool_calls == 0 && each.reasoning == 0) readable.push_back(&each);
    }
    reply.unreadable = reply.asked - static_cast<int>(readable.size());
    if (readable.empty()) return;
    random.shuffle(readable);
    // Some servers leave the line ends that followed an empty block of reasoning.
    const auto text_of = [&](const Outcome* outcome) {
        const std::string& text = run.texts[outcome->text];
        return text.substr(std::min(text.size(), text.find_first_not_of('\n')));
    };
    const std::string text = text_of(readable[0]);
    // The bytes of a broken character are lost.
    reply.text = text.substr(
        0, std::min(text.find("\ufffd"), character_start(text, std::min(text.size(), longest_audited_text))));
    reply.is_cut_off = reply.text != text || run.texts[readable[0]->finish_reason] != "stop";
    reply.prompt_tokens = readable[0]->prompt_tokens;
    if (readable.size() > 1) reply.second_text = text_of(readable[1]);
}

}  // namespace

std::vector<AuditedReply> replies_to_audit(const Run& run, int route, int tokens) {
    constexpr std::size_t most_bytes_a_token = 6;
    std::vector<AuditedReply> replies;
    std::set<std::string> prompts;
    std::size_t bytes = 0;
    Random random(run.created_us);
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
            take_replies(run, run.grids[eval][route].of_case(index), random, reply);
            bytes += reply.text.size();
        }
    }
    return replies;
}

std::string why_not_cleared(const std::vector<AuditedReply>& replies) {
    int asked = 0, unreadable = 0;
    for (const AuditedReply& reply : replies) {
        asked += reply.asked;
        unreadable += reply.unreadable;
    }
    if (20 * unreadable <= asked) return "";
    return fmt::format(
        "cannot be cleared, since {} of its {} failed, or were empty or filtered, or had reasoning or tool "
        "calls",
        unreadable, counted(asked, "reply", "replies"));
}

std::string why_not_blamed(const Run& run, int route) {
    if (!run.design.knows_requests())
        return "lies far from the reference, but a log may lack a request's system prompt or temperature. "
               "Audit the route live";
    static const Regex changes_logits("penalty|logit_bias|bad_words|guided_|grammar");
    const Route& spec = run.suite->routes[route];
    std::string settings = spec.body;
    for (const Eval& eval : run.suite->evals) {
        for (const auto& [name, value] : eval.sampling_for(spec).values) settings += " " + name;
    }
    return changes_logits.is_found_in(settings) ? "lies far from the reference, but its requests set a "
                                                  "penalty, a bias or a grammar. Audit it without that"
                                                : "";
}

}  // namespace isoprobe
