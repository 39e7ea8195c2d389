#include "app/serve/meaning_command.h"

#include <iostream>

#include "app/serve/status.h"
#include "engine/base/json.h"
#include "engine/runner/serving/contradiction.h"

namespace isoprobe::runner {

int meaning_command(const ModelOptions& options, bool with_logits) {
    StatusReporter status(false);
    EntailmentModel model(
        ModelFiles(options.model.empty() ? "cross-encoder/nli-MiniLM2-L6-H768" : options.model,
                   options.revision, std::bind_front(&StatusReporter::downloading, &status)),
        cpu_options(options.backend));
    constexpr const char* remedy = R"(Write each line as {"first": TEXT, "second": TEXT})";
    int number = 0;
    for (std::string line; std::getline(std::cin, line);) {
        const Location where{"stdin", ++number};
        const Json pair = parse_json(line, where, remedy);
        if (!member(pair, "first").is_string() || !member(pair, "second").is_string())
            throw InputError(where, "this is not a pair of texts", remedy);
        const TextPair texts{as_text(pair["first"]), as_text(pair["second"])};
        const int in_english = int{looks_english(model, texts[0])} + int{looks_english(model, texts[1])};
        // A reply that has changed its language has changed, whatever it says.
        std::optional<TextPair> conflict = in_english == 1 ? std::optional(texts) : std::nullopt;
        if (in_english == 2) conflict = find_contradiction(model, texts);
        OrderedJson verdict{{"agree", in_english == 0 ? OrderedJson() : OrderedJson(!conflict)},
                            {"conflict", conflict ? OrderedJson(*conflict) : OrderedJson()}};
        if (with_logits && model.tokens_in(texts[0]) + model.tokens_in(texts[1]) <= model.most_tokens())
            verdict["logits"] = model.both_ways(texts[0], texts[1])[0].logits;
        std::cout << dump(verdict) << std::endl;
    }
    return ExitDone;
}

}  // namespace isoprobe::runner
