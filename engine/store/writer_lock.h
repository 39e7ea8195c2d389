#pragma once

#include <string>

#include "engine/base/files.h"

namespace isoprobe {

/// The right to write one run file, which ends with this object or its process. It is held on a file beside
/// the run: closing a descriptor of the run itself would drop SQLite's locks on it.
class WriterLock {
public:
    /// Throws InputError if another writer has it.
    explicit WriterLock(const std::string& run_path);
    WriterLock(const WriterLock&) = delete;
    WriterLock& operator=(const WriterLock&) = delete;
    ~WriterLock();

    /// Removes the file that a killed writer left.
    static void tidy(const std::string& run_path);

private:
    std::string path_;
    FileDescriptor file_;
};

}  // namespace isoprobe
