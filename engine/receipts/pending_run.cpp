#include "engine/receipts/pending_run.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/receipts/ledger.h"

namespace isoprobe {
namespace {

std::filesystem::path pending_folder(const std::string& suite_path) {
    return std::filesystem::absolute(ledger_path(suite_path)).replace_filename("pending");
}

bool is_abandoned(const std::string& path) {
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    const bool is_held = file.is_open() && flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    // A settled note is removed before its lock ends.
    return !is_held && std::filesystem::exists(path);
}

}  // namespace

PendingRun::PendingRun(const std::string& suite_path, const PendingNote& note) {
    const std::filesystem::path folder = pending_folder(suite_path);
    make_private_folder(folder.parent_path());
    std::error_code reported_below;
    std::filesystem::create_directories(folder, reported_below);
    const std::string text =
        dump(Json{{"function", note.function},
                  {"suite_digest", note.suite_digest},
                  {"all_cases", note.all_cases},
                  {"run", std::filesystem::proximate(std::filesystem::absolute(note.run_path), folder,
                                                     reported_below)}});
    // It takes its name once it is whole and locked, so that no reader finds it otherwise.
    const std::string draft = folder / random_hex(8);
    path_ = draft + ".json";
    file_ = FileDescriptor(open(draft.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666));
    if (file_.is_open() && flock(file_.get(), LOCK_EX) == 0 &&
        write(file_.get(), text.data(), text.size()) == std::ssize(text) && fsync(file_.get()) == 0 &&
        rename(draft.c_str(), path_.c_str()) == 0)
        return;
    const std::string reason = system_error_text();
    unlink(draft.c_str());
    throw InputError({folder.parent_path()},
                     "cannot be written (" + reason + "), so the guard would never learn what this run finds",
                     "Check the folder's permissions and the free space");
}

void PendingRun::settle() {
    unlink(path_.c_str());
    file_.close();
}

std::vector<PendingNote> abandoned_runs(const std::string& suite_path, const std::string& function) {
    const std::filesystem::path folder = pending_folder(suite_path);
    std::vector<PendingNote> notes;
    if (!std::filesystem::exists(folder)) return notes;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        if (entry.path().extension() != ".json" || !is_abandoned(entry.path())) continue;
        const Json note = try_parse_json(read_file(entry.path())).value_or(Json());
        if (note.contains("function") && note["function"] != function) continue;
        notes.push_back({function, string_member(note, "suite_digest"),
                         std::filesystem::weakly_canonical(folder / string_member(note, "run")),
                         member(note, "all_cases") == true, entry.path()});
    }
    return notes;
}

}  // namespace isoprobe
