#include "engine/base/export_file.h"

#include <sys/xattr.h>
#include <unistd.h>

#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

constexpr const char* export_mark = "user.isoprobe.sha256";

}  // namespace

bool is_name_taken(const std::string& path) {
    std::error_code unknown;
    return std::filesystem::exists(std::filesystem::symlink_status(path, unknown));
}

bool holds_foreign_file(const std::string& path) {
    std::error_code unknown;
    if (!is_name_taken(path) || std::filesystem::is_other(path, unknown))
        return false;  // a pipe keeps nothing
    if (!std::filesystem::is_regular_file(path, unknown)) return true;
    if (std::filesystem::is_empty(path, unknown)) return false;  // as mktemp leaves it
    std::string mark(64, '\0');
    return getxattr(path.c_str(), export_mark, mark.data(), mark.size()) != std::ssize(mark) ||
           mark != sha256_hex(read_file(path));
}

void write_export(const std::string& path, std::string_view bytes) {
    namespace fs = std::filesystem;
    std::error_code fault;
    const fs::file_status earlier = fs::status(path, fault);
    // A pipe takes no draft, and a file that may not be written must say so.
    if (fs::exists(earlier) && (!fs::is_regular_file(earlier) || access(path.c_str(), W_OK) != 0))
        return write_file(path, bytes);
    const fs::path target = fs::exists(earlier) ? fs::canonical(path) : fs::path(path);
    const std::string draft = target.parent_path() / (".isoprobe-" + random_hex(8));
    try {
        write_file(draft, "");
        if (fs::exists(earlier)) fs::permissions(draft, earlier.permissions(), fault);
        write_file(draft, bytes);
        // Where the file system has no such attributes, the file will count as someone else's.
        const std::string mark = sha256_hex(bytes);
        setxattr(draft.c_str(), export_mark, mark.data(), mark.size(), 0);
        if (fs::rename(draft, target, fault); fault)
            throw InputError({path}, "cannot be written: " + fault.message(), "Name another file");
    } catch (const InputError& error) {
        fs::remove(draft, fault);
        throw InputError(replace_all(error.what(), draft, path));
    }
}

}  // namespace isoprobe
