#include "engine/store/writer_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "engine/base/error.h"

namespace isoprobe {
namespace {

std::string lock_path_of(const std::string& run_path) {
    std::error_code unresolved;
    const std::string real = std::filesystem::weakly_canonical(run_path, unresolved);
    return (unresolved ? run_path : real) + "-lock";
}

/// A holder removes the file before it lets go, so a lock on a removed file is none.
bool try_lock(const FileDescriptor& file) {
    struct stat held {};
    const bool locked = flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno == ENOLCK ||
                        errno == ENOSYS;  // some mounts have no locks
    return locked && fstat(file.get(), &held) == 0 && held.st_nlink > 0;
}

/// Ours is always empty. Any other file of that name serves as the lock too, and is left as it is.
void remove_lock_file(const std::string& path) {
    struct stat found {};
    if (lstat(path.c_str(), &found) == 0 && S_ISREG(found.st_mode) && found.st_size == 0)
        unlink(path.c_str());
}

}  // namespace

WriterLock::WriterLock(const std::string& run_path) : path_(lock_path_of(run_path)) {
    // A reader that tidies holds it for an instant.
    for (int tries = 0; tries < 20; ++tries, std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
        file_ = FileDescriptor(open(path_.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0666));
        if (!file_.is_open())
            throw InputError({run_path}, "cannot be written: " + system_error_text(),
                             "Use a folder that you may write to");
        if (try_lock(file_)) return;
    }
    throw InputError({run_path}, "another isoprobe is writing this run",
                     "Wait for it to end; `isoprobe report` can read the run meanwhile");
}

WriterLock::~WriterLock() {
    remove_lock_file(path_);
}

void WriterLock::tidy(const std::string& run_path) {
    const std::string path = lock_path_of(run_path);
    const FileDescriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (file.is_open() && try_lock(file)) remove_lock_file(path);
}

}  // namespace isoprobe
