// libFuzzer's entry points. --target=NAME chooses the target; the other flags are libFuzzer's own.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "engine/base/random.h"
#include "engine/base/text.h"
#include "tests/fuzz/target.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace {

using namespace isoprobe;

fuzz::Target chosen_target = nullptr;

const std::vector<std::string_view> awkward_values = split(
    R"(null true false 0 1 2 -1 0.5 -0.0 1e-320 1e39 1e308 -1e308 65536 2147483647 2147483648 -2147483648 )"
    R"(9223372036854775807 -9223372036854775808 18446744073709551615 "" "a" "\u0000" "\u001b[2J" "\n" "é" )"
    R"([] {} [[]] [null] [{}] {"":{}} [1,"a"] )",
    ' ');

/// What looks like a string, number, word, list or object, from a random place on.
std::string_view random_value_in(std::string_view text, Random& random) {
    const std::size_t mark = text.find_first_of(":,[|", random.next() % (text.size() + 1));
    if (mark == std::string_view::npos) return text.substr(text.size());
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ', mark + 1)));
    int depth = 0;
    bool in_string = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char byte = text[at];
        in_string = in_string != (byte == '"');
        if (in_string) {
            at += std::size_t{byte == '\\'};
            continue;
        }
        depth += int{byte == '[' || byte == '{'} - int{byte == ']' || byte == '}'};
        if (depth < 0 || (depth == 0 && (byte == ',' || byte == '\n' || byte == '|')))
            return text.substr(0, at);
    }
    return text;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
    for (const auto& [name, target] : fuzz::all_targets()) {
        if (std::count(*argv, *argv + *argc, "--target=" + name) > 0) chosen_target = target;
    }
    if (chosen_target != nullptr) return 0;
    std::fputs("pass --target=NAME, with the name of a folder in tests/fuzz/corpus\n", stderr);
    std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    fuzz::run_target(chosen_target, {reinterpret_cast<const char*>(data), size});
    return 0;
}

/// Changed bytes mostly give bad syntax, so half the mutations replace one whole value.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
    Random random(seed);
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    const std::string_view old = random_value_in(text, random);
    const std::string_view value = random.next() % 3 == 0
                                       ? random_value_in(text, random)
                                       : awkward_values[random.next() % awkward_values.size()];
    const std::string changed = std::string(text).replace(old.data() - text.data(), old.size(), value);
    if (random.next() % 2 == 0 || old.data() == text.data() + size || changed.size() > most)
        return LLVMFuzzerMutate(data, size, most);
    return changed.copy(reinterpret_cast<char*>(data), most);
}
