#include "engine/base/files.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr const char* save_as_utf8 = "Save the file as UTF-8";
constexpr std::size_t most_file_bytes = (std::size_t{2} << 30U) - 2;  // so that an int can count its lines

InputError unreadable(const std::string& path) {
    return {{path}, "cannot be read: " + system_error_text(), "Check the path and its permissions"};
}

std::string convert(std::string bytes, const std::string& encoding, const std::string& path) {
    std::string text(bytes.size() * 3, '\0');
    char* in = bytes.data();
    char* out = text.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = text.size();
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
    text.resize(text.size() - out_left);
    if (in_left != 0)
        throw InputError({path, line_at(text, text.size())}, "this is neither UTF-8 nor " + encoding,
                         save_as_utf8);
    return text;
}

}  // namespace

void FileDescriptor::close() {
    if (is_open()) ::close(std::exchange(number_, -1));
}

void require_readable(const std::string& path) {
    if (access(path.c_str(), R_OK) != 0) throw unreadable(path);
    if (std::filesystem::is_directory(path)) throw InputError({path}, "this is a folder", "Name a file");
}

std::string read_file(const std::string& path) {
    require_readable(path);
    const auto require_holdable = [&](std::size_t size) {
        if (size > most_file_bytes) throw InputError({path}, "the file is over 2 GiB", "Split it");
    };
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (!file.is_open() || fstat(file.get(), &status) != 0) throw unreadable(path);
    require_holdable(status.st_size);
    std::string bytes;
    bytes.reserve(status.st_size);
    // A pipe or a device does not say its size.
    for (std::array<char, 1U << 16U> block;;) {
        const ssize_t count = read(file.get(), block.data(), block.size());
        if (count == 0) return bytes;
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) throw unreadable(path);
        require_holdable(bytes.size() + count);
        bytes.append(block.data(), count);
    }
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

std::string decode_text(std::string bytes, const std::string& path) {
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
        bytes = convert(std::move(bytes), "UTF-16", path);
    if (const std::size_t zero = bytes.find('\0'); zero != std::string::npos) {
        throw InputError({path, line_at(bytes, zero)},
                         "this is not text, or is UTF-16 with no byte-order mark", save_as_utf8);
    }
    if (const std::size_t bad = valid_utf8_length(bytes); bad < bytes.size()) {
        const std::string rest = replace_all(repair_utf8(bytes), "\ufffd", "");
        if (character_count(rest) < rest.size()) {
            throw InputError({path, line_at(bytes, bad)},
                             "this is not UTF-8, though other text in the file is", save_as_utf8);
        }
        return convert(std::move(bytes), "WINDOWS-1252", path);
    }
    if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
    return bytes;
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
