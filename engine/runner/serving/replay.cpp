#include "engine/runner/serving/replay.h"

#include <fmt/format.h>

#include <numeric>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/runner/serving/api_response.h"
#include "engine/runner/serving/recorded_reply.h"

namespace isoprobe::runner {
namespace {

/// Ends a replay that can say nothing either way.
struct CannotVerify : std::runtime_error {
    using std::runtime_error::runtime_error;
};

void require_fingerprint(const std::string& recorded, const std::string& own) {
    if (recorded == own) return;
    if (!recorded.starts_with("isoprobe-")) throw CannotVerify("this is not a reply of isoprobe-serve");
    if (recorded.find("-standard-") != std::string::npos)
        throw CannotVerify("it came from standard kernels, whose bits depend on the load at the time");
    const std::size_t arithmetic = own.rfind('-') + 1;
    if (recorded.starts_with(own.substr(0, arithmetic))) {
        throw CannotVerify(fmt::format("it was computed in the arithmetic {}, not {}",
                                       printable(recorded.substr(arithmetic)), own.substr(arithmetic)));
    }
    throw CannotVerify(fmt::format("it came from other weights: {}, not {}", printable(recorded), own));
}

bool means_the_same(const std::string& key, const Json& asked, const Json& used) {
    if (key == "temperature" || key == "top_p") return asked.get<float>() == used.get<float>();
    return asked == used || (key == "top_k" && asked == -1 && used == 0);
}

/// The request as the runner says it served it. Notes what it was asked for and did not use.
ApiRequest request_as_served(Json request, const Json& reply, const LoadedModel& loaded, std::string& note) {
    if (!request.is_object()) throw CannotVerify("the request is not a JSON object");
    if (const Json limit = member(request, "max_completion_tokens"); !limit.is_null())
        request["max_tokens"] = limit;
    for (const char* key : {"temperature", "top_p", "top_k", "seed", "max_tokens"}) {
        const Json& used = member(member(reply, "sampling"), key);
        if (used.is_null()) continue;
        const Json& asked = member(request, key);
        if (asked.is_number() && used.is_number() && !means_the_same(key, asked, used)) {
            note +=
                fmt::format("; the runner used {} {}, not the {} requested", key, dump(used), dump(asked));
        }
        request[key] = used;
    }
    request["stream"] = false;
    const Endpoint endpoint =
        string_member(reply, "object") == "text_completion" ? Endpoint::Completions : Endpoint::Chat;
    ApiRequest served = parse_api_request(endpoint, dump(request), loaded, {});
    if (served.rule.temperature > 0 && member(request, "seed").is_null())
        throw CannotVerify("it was sampled, and its seed is not known");
    const Json& counted = member(member(reply, "usage"), "prompt_tokens");
    if (!counted.is_null() && counted != served.prompt.size()) {
        throw CannotVerify(fmt::format("its prompt had {} tokens, and this request gives {}",
                                       printable(dump(counted)), served.prompt.size()));
    }
    return served;
}

/// The logprob of the token at `index`, then those of its alternatives, in either endpoint's form.
std::vector<double> logprobs_at(const Json& choice, std::size_t index) {
    const auto column = [&](const char* name) {
        const Json& list = member(member(choice, "logprobs"), name);
        return list.is_array() && index < list.size() ? list[index] : Json();
    };
    std::vector<double> values;
    const auto add = [&](const Json& entry) {
        const Json& value = entry.is_object() ? member(entry, "logprob") : entry;
        if (value.is_number()) values.push_back(value);
    };
    const Json content = column("content");
    add(content.is_null() ? column("token_logprobs") : content);
    for (const Json& each : content.is_null() ? column("top_logprobs") : member(content, "top_logprobs"))
        add(each);
    return values;
}

std::optional<Difference> first_difference(const Json& recorded, const Json& computed) {
    const std::size_t count = std::min(recorded["token_ids"].size(), computed["token_ids"].size());
    for (std::size_t index = 0; index < count; ++index) {
        const int place = static_cast<int>(index);
        if (recorded["token_ids"][index] != computed["token_ids"][index])
            return Difference{place, "token", recorded["token_ids"][index], computed["token_ids"][index]};
        const std::vector<double> theirs = logprobs_at(recorded, index);
        const std::vector<double> ours = logprobs_at(computed, index);
        const auto [their, our] = std::ranges::mismatch(theirs, ours);
        if (their != theirs.end() && our != ours.end()) return Difference{place, "logprob", *their, *our};
    }
    return std::nullopt;
}

}  // namespace

ReplayVerdict Replayer::replay(const Json& request_body, const Json& response_body) try {
    const Json reply = recorded_reply(response_body);
    require_fingerprint(string_member(reply, "system_fingerprint"), loaded_.fingerprint);
    const Json& choices = member(reply, "choices");
    if (!choices.is_array() || choices.size() != 1 || string_member(choices[0], "finish_reason").empty())
        throw CannotVerify("the reply is not complete");
    std::string note;
    ReplayVerdict verdict =
        recompute(request_as_served(recorded_body(request_body), reply, loaded_, note), choices[0]);
    verdict.reason += note;
    return verdict;
} catch (const CannotVerify& error) {
    return {ReplayVerdict::Unverifiable, error.what()};
} catch (const BadRequest& error) {
    return {ReplayVerdict::Unverifiable, std::string("the request cannot run here: ") + error.what()};
}

ReplayVerdict Replayer::recompute(const ApiRequest& request, const Json& choice) {
    const Json& ids = member(choice, "token_ids");
    if (!is_token_list(ids, loaded_) || ids.empty()) throw CannotVerify("the reply has no valid token_ids");
    std::vector<Token> tokens = ids;
    tokens.resize(std::min<std::size_t>(tokens.size(), request.stop.max_tokens));

    Completion completion(loaded_.tokenizer, request.stop);
    for (const kernels::Choice& each : choices_along(request, tokens)) completion.accept(each);
    const Json computed = ApiResponse(request, loaded_).choice(completion.next({}));

    ReplayVerdict verdict{ReplayVerdict::Differs, "", static_cast<int>(tokens.size()),
                          first_difference(choice, computed)};
    if (verdict.first_difference) {
        const auto& [index, what, theirs, ours] = *verdict.first_difference;
        verdict.reason = fmt::format("{} {} is {}, and the replay gives {}", what, index, theirs, ours);
        return verdict;
    }
    for (const char* key : {"token_ids", "finish_reason", "message", "text", "logprobs"}) {
        if (member(choice, key) == member(computed, key)) continue;
        verdict.reason = fmt::format("the tokens agree as far as both go, but its {} field does not", key);
        return verdict;
    }
    verdict.result = ReplayVerdict::Equal;
    verdict.reason = request.rule.logprobs ? "every token and logprob is equal"
                                           : "every token is equal; it holds no logprobs to compare";
    return verdict;
}

std::vector<kernels::Choice> Replayer::choices_along(const ApiRequest& request,
                                                     const std::vector<Token>& reply) {
    kernels::Model& model = *loaded_.model;
    std::vector<Token> sequence = request.prompt;
    sequence.insert(sequence.end(), reply.begin(), reply.end() - 1);
    const int length = static_cast<int>(sequence.size());
    const int last_of_prompt = static_cast<int>(request.prompt.size()) - 1;
    std::vector<Page> pages(kernels::divide_up(length, kernels::page_tokens));
    std::iota(pages.begin(), pages.end(), 0);

    const auto shared = static_cast<int>(std::ranges::mismatch(cached_, sequence).in1 - cached_.begin());
    cached_.clear();
    std::vector<kernels::Choice> choices;
    for (int begin = std::min(shared, last_of_prompt), end = 0; begin < length; begin = end) {
        const int first_scored = std::max(begin, last_of_prompt);
        end = std::min({length, begin + model.capacity().rows, first_scored + model.capacity().logit_rows});
        std::vector<kernels::Draw> draws;
        for (int position = first_scored; position < end; ++position)
            draws.push_back({request.rule, position + 1});
        kernels::Batch batch;
        batch.add(std::span(sequence).subspan(begin, end - begin), begin, pages,
                  static_cast<int>(draws.size()));
        model.forward(batch);
        std::ranges::move(model.choose(draws), std::back_inserter(choices));
    }
    cached_ = std::move(sequence);
    return choices;
}

}  // namespace isoprobe::runner
