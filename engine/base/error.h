#pragma once

#include <stdexcept>
#include <string>

namespace isoprobe {

/// The exit codes of every program.
enum ExitCode { ExitDone = 0, ExitFailed = 1, ExitBadInput = 2, ExitInconclusive = 3 };

struct Location {
    std::string file;
    int line = 0;  ///< from 1; 0 where the file has no lines
};

/// A fault that the user can fix. It reads "file:line: problem. Remedy."
class InputError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
    InputError(const Location& where, const std::string& problem, const std::string& remedy)
        : std::runtime_error(where.file + (where.line > 0 ? ":" + std::to_string(where.line) : "") + ": " +
                             problem + ". " + remedy + ".") {}
};

}  // namespace isoprobe
