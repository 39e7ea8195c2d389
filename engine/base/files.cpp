#include "engine/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "engine/base/error.h"
#include "engine/base/text_decoder.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_file_bytes = (std::size_t{2} << 30U) - 2;  // so that an int can count its lines

InputError unreadable(const std::string& path) {
    return {{path}, "cannot be read: " + system_error_text(), "Check the path and its permissions"};
}

}  // namespace

void FileDescriptor::close() {
    if (is_open()) ::close(std::exchange(number_, -1));
}

void require_readable(const std::string& path) {
    if (access(path.c_str(), R_OK) != 0) throw unreadable(path);
    if (std::filesystem::is_directory(path)) throw InputError({path}, "this is a folder", "Name a file");
}

void require_file_size(std::size_t bytes, const std::string& path) {
    if (bytes > most_file_bytes) throw InputError({path}, "the file is over 2 GiB", "Split it");
}

void read_in_blocks(const std::string& path, const std::function<void(std::string_view)>& take) {
    require_readable(path);
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (!file.is_open() || fstat(file.get(), &status) != 0) throw unreadable(path);
    require_file_size(status.st_size, path);
    std::size_t total = 0;  // a pipe or a device does not say its size
    for (std::array<char, 1U << 16U> block;;) {
        const ssize_t count = read(file.get(), block.data(), block.size());
        if (count == 0) return;
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) throw unreadable(path);
        require_file_size(total += count, path);
        take(std::string_view(block.data(), count));
    }
}

std::string read_file(const std::string& path) {
    std::string bytes;
    read_in_blocks(path, [&](std::string_view block) { bytes += block; });
    return bytes;
}

void write_file(const std::string& path, std::string_view bytes) {
    std::ofstream file(path, std::ios::binary);
    file << bytes;
    file.close();
    if (!file) {
        throw InputError({path}, "cannot be written: " + system_error_text(),
                         "Check the folder, its permissions and the free space");
    }
}

void make_private_folder(const std::string& path) {
    namespace fs = std::filesystem;
    std::error_code fault;
    if (path.empty()) return;
    fs::create_directories(path, fault);
    if (!fs::is_directory(path, fault)) return;
    fs::permissions(path, fs::perms::owner_all, fault);
    // One with rules in it is the user's own choice. An empty one is what a full disk left.
    const fs::path rules = fs::path(path) / ".gitignore";
    if (!fs::is_symlink(rules, fault) && (!fs::exists(rules, fault) || fs::is_empty(rules, fault)))
        std::ofstream(rules) << "*\n";
}

std::string read_text_file(const std::string& path) {
    return decode_text(read_file(path), path);
}

std::string beside_program(const std::string& relative) {
    return (std::filesystem::read_symlink("/proc/self/exe").parent_path() / relative).lexically_normal();
}

std::string environment(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value == nullptr ? "" : value;
}

std::string system_error_text() {
    return std::generic_category().message(errno);
}

std::int64_t now_microseconds() {
    const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
    return std::chrono::duration_cast<std::chrono::microseconds>(since_epoch).count();
}

}  // namespace isoprobe
