#include "tests/fuzz/target.h"

#include <filesystem>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/temporary_folder.h"
#include "engine/base/text.h"

namespace isoprobe::fuzz {

const Targets& all_targets() {
    static const Targets all = [] {
        Targets targets;
        for (const auto part : {suite_targets, provider_targets, store_targets, runner_targets,
                                receipt_targets, import_targets, proxy_targets})
            targets.merge(part());
        return targets;
    }();
    return all;
}

bool run_target(Target target, std::string_view input) try {
    return target(input);
} catch (const InputError& error) {
    const std::string message = error.what();
    if (!is_safe_to_print(message) || message.find('\n') != std::string::npos)
        throw std::logic_error("a refusal is one printable line, unlike: " + printable(message, 400));
    return false;
}

void require(bool holds, const char* property) {
    if (!holds) throw std::logic_error(std::string("it should hold that ") + property);
}

bool is_safe_to_print(std::string_view text) {
    for (const unsigned char byte : text) {
        if ((byte < 0x20 && byte != '\n') || byte == 0x7f) return false;
    }
    return valid_utf8_length(text) == text.size();
}

std::string_view take_part(std::string_view& input, char separator) {
    const std::string_view part = input.substr(0, input.find(separator));
    input.remove_prefix(std::min(input.size(), part.size() + 1));
    return part;
}

std::string fresh_path(const std::string& name) {
    static const TemporaryFolder folder;
    const std::filesystem::path path = folder.file(name);
    std::filesystem::create_directories(path.parent_path());
    for (const char* suffix : {"", "-wal", "-shm", "-journal"})
        std::filesystem::remove(path.string() + suffix);
    return path;
}

std::string scratch_file(const std::string& name, std::string_view bytes) {
    std::string path = fresh_path(name);
    write_file(path, bytes);
    return path;
}

std::string fixture_path(const std::string& relative) {
    return ISOPROBE_SOURCE_DIR "/" + relative;
}

std::string damaged(std::string file, std::string_view damage) {
    constexpr std::size_t stride = 8;
    const std::string padding(stride, '\0');
    std::vector<std::size_t> used;
    for (std::size_t at = 0; at + stride <= file.size(); at += stride) {
        if (file.compare(at, stride, padding) != 0) used.push_back(at);
    }
    const auto number = [&] { return std::size_t{std::uint8_t(damage[0])} << 8U | std::uint8_t(damage[1]); };
    for (; damage.size() >= 3; damage.remove_prefix(3)) {
        char& byte = file[used[number() / stride % used.size()] + number() % stride];
        byte = static_cast<char>(byte ^ damage[2]);
    }
    if (damage.size() == 2) file.resize(number() % file.size());
    return file;
}

}  // namespace isoprobe::fuzz
