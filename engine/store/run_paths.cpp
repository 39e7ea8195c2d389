#include "engine/store/run_paths.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/export_file.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/store/sqlite.h"
#include "engine/store/writer_lock.h"

namespace isoprobe {
namespace {

constexpr std::array log_endings{"-wal", "-shm", "-journal"};
constexpr const char* draft_infix = "-draft-";
constexpr int draft_id_bytes = 8;

/// The `.isoprobe` that the file lies in, at any depth; empty if there is none.
std::string own_folder_above(const std::string& path) {
    std::error_code unknown;
    std::filesystem::path folder = std::filesystem::absolute(path, unknown).lexically_normal().parent_path();
    while (folder.has_relative_path() && folder.filename() != ".isoprobe") folder = folder.parent_path();
    return folder.has_relative_path() ? folder.string() : "";
}

/// By the first bytes of a write-ahead log, its index or a journal, each of which begins as zeros.
bool is_sqlite_log(const std::string& path) {
    using namespace std::string_view_literals;
    std::string start(3, '\0');
    if (std::error_code unknown; !std::filesystem::is_regular_file(path, unknown)) return false;
    std::ifstream file(path, std::ios::binary);
    file.read(start.data(), std::ssize(start));
    constexpr std::array starts{"\x37\x7f\x06"sv, "\x18\xe2\x2d"sv, "\xd9\xd5\x05"sv, "\0\0\0"sv};
    return file.is_open() && std::ranges::count(starts, start) > 0;
}

std::string draft_name_for(const std::string& path) {
    return path + draft_infix + random_hex(draft_id_bytes);
}

/// With their logs and locks. The caller holds the run's lock, so none is in use.
void remove_drafts_of(const std::string& path) {
    const std::filesystem::path run = std::filesystem::absolute(path);
    const std::string start = run.filename().string() + draft_infix;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(run.parent_path(), absent)) {
        const std::string name = entry.path().filename();
        const std::size_t id_end =
            std::min(name.size(), name.find_first_not_of("0123456789abcdef", start.size()));
        if (name.starts_with(start) && id_end == start.size() + std::size_t{2} * draft_id_bytes)
            std::filesystem::remove(entry.path(), absent);
    }
}

InputError unwritable_run(const std::string& path, const std::string& reason) {
    return {{path},
            "cannot be written: " + printable(reason),
            "If the disk is full, make room and try again; nothing was left behind"};
}

}  // namespace

void require_unused(const std::string& path) {
    if (is_name_taken(path))
        throw InputError({path}, "this file exists, and a run is never overwritten",
                         "Name another. A run that was cut short goes on with `isoprobe eval --resume`");
    for (const char* ending : log_endings) {
        if (!path.empty() && is_name_taken(path + ending) && !is_sqlite_log(path + ending))
            throw InputError({path + ending}, "this file exists, and the run would need its name for a log",
                             "Name another run, or move this file");
    }
}

const std::string& with_its_folder(const std::string& path) {
    make_private_folder(own_folder_above(path));
    std::error_code reported_by_the_lock;
    std::filesystem::create_directories(std::filesystem::path(path).parent_path(), reported_by_the_lock);
    return path;
}

std::string begin_draft(const std::string& path) {
    std::string draft = draft_name_for(path);
    // The folder may be another user's, and so not ours to close. SQLite gives a log its file's mode.
    const mode_t mode = own_folder_above(path).empty() ? 0666 : 0600;
    if (!FileDescriptor(open(draft.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode)).is_open())
        throw InputError({path}, "cannot be written: " + system_error_text(),
                         "Check the folder, its permissions and the free space");
    return draft;
}

void publish_draft(const std::string& draft, const std::string& path) {
    require_unused(path);
    // A deleted run's log would be played into this one.
    for (const char* ending : log_endings) std::filesystem::remove(path + ending);
    std::filesystem::rename(draft, path);
}

void write_whole_run(const std::string& path, const std::function<void(const std::string&)>& fill) {
    const WriterLock lock(with_its_folder(path));
    require_unused(path);
    remove_drafts_of(path);  // of a writer that was killed
    const std::string draft = draft_name_for(path);
    try {
        fill(draft);
        // The rows are committed, but they stay in the log if the file has no room for them.
        if (std::error_code absent; std::filesystem::file_size(draft + "-wal", absent) > 0 && !absent)
            throw unwritable_run(path, "there is no room for all of it");
        publish_draft(draft, path);
    } catch (const sqlite::Error& error) {
        remove_drafts_of(path);
        throw unwritable_run(path, error.what());
    } catch (const InputError& error) {
        remove_drafts_of(path);
        throw InputError(replace_all(error.what(), draft, path));
    } catch (...) {
        remove_drafts_of(path);
        throw;
    }
    remove_drafts_of(path);
}

std::string runs_folder(const std::string& folder) {
    return std::filesystem::path(folder) / ".isoprobe" / "runs";
}

std::string new_run_path(const std::string& folder, const Suite& suite) {
    std::string name = suite.function.substr(0, 60);
    std::ranges::replace_if(
        name, [](unsigned char letter) { return letter > 127 || std::isalnum(letter) == 0; }, '-');
    return fmt::format("{}/{}-{}-{}.isoprobe", runs_folder(folder), name,
                       format_time(now_microseconds(), "%Y%m%dT%H%M%SZ"), random_hex(2));
}

std::string new_diagnosis_path(const std::string& folder, const Suite& suite) {
    const std::filesystem::path run = new_run_path(folder, suite);
    return run.parent_path() / diagnoses_folder / run.filename();
}

}  // namespace isoprobe
