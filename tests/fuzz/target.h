// A target hands any bytes to one of our readers and checks what must hold of the result. libFuzzer drives
// the targets in isoprobe-fuzz, and the ordinary tests replay tests/fuzz/corpus through them. None opens a
// connection or runs a command.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace isoprobe::fuzz {

/// True if the reader took the input. To refuse it, a target returns false or lets an InputError through.
using Target = bool (*)(std::string_view input);
using Targets = std::map<std::string, Target>;

const Targets& all_targets();
Targets suite_targets(), provider_targets(), store_targets(), runner_targets(), receipt_targets(),
    import_targets(), proxy_targets();

/// Whether the input was taken. Any exception from here is a find.
bool run_target(Target target, std::string_view input);

/// Throws std::logic_error.
void require(bool holds, const char* property);
/// Valid UTF-8 with no control character but line feeds.
bool is_safe_to_print(std::string_view text);

/// Takes the text before the first `separator` off `input`.
std::string_view take_part(std::string_view& input, char separator = '\n');

/// A path in this process's own folder, with nothing there.
std::string fresh_path(const std::string& name);
std::string scratch_file(const std::string& name, std::string_view bytes);
/// A path from the top of the source tree.
std::string fixture_path(const std::string& relative);

/// Each three bytes of `damage` flip bits in one byte of the file that is not padding. Two left over cut the
/// file short.
std::string damaged(std::string file, std::string_view damage);

}  // namespace isoprobe::fuzz
