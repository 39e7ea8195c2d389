// Shows the reference checks what the API does not. For each request on stdin, a JSON line, it prints the
// prompt's token ids; where the request has "logits": FILE, it writes every position's logits there as fp32.
// With the argument "text" it only renders each chat.
#include <iostream>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/runner/serving/api_request.h"
#include "kernels/check/workload.h"

using namespace isoprobe;
using namespace isoprobe::runner;

namespace {

void print_rendered(const std::string& folder) {
    const ChatTemplate chat_template{ModelFiles(folder, "main")};
    for (std::string line; std::getline(std::cin, line);) {
        try {
            std::string text;
            for (const Tokenizer::Segment& segment : chat_template.render(line)) text += segment.text;
            std::cout << dump(Json(text)) << '\n';
        } catch (const jinja::TemplateError& error) {
            std::cout << dump(Json{{"error", error.what()}}) << '\n';
        }
    }
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 2) throw InputError("usage: reference_probe MODEL [text]");
    if (argc == 3) {
        print_rendered(argv[1]);
        return ExitDone;
    }
    ModelOptions options{.model = argv[1]};
    options.backend.device = "cpu";
    LoadedModel loaded(options);
    for (std::string line; std::getline(std::cin, line);) {
        const Json request = Json::parse(line);
        const Endpoint endpoint = request.contains("messages") ? Endpoint::Chat : Endpoint::Completions;
        const std::vector<Token> tokens = parse_api_request(endpoint, line, loaded, {}).prompt;
        std::cout << dump(Json(tokens)) << '\n';
        if (!request.contains("logits")) continue;
        const std::vector<float> logits = kernels::logits_amid(*loaded.model, tokens, {.largest_chunk = 64});
        write_file(request["logits"], {reinterpret_cast<const char*>(logits.data()), 4 * logits.size()});
    }
    return ExitDone;
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return ExitBadInput;
}
