#pragma once

#include <sys/types.h>

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/base/files.h"

namespace isoprobe {

/// They are added to the environment. On a command line, any user of this machine could read them.
using Variables = std::map<std::string, std::string>;
/// Variables of this process that a child does not get.
using Withheld = std::set<std::string>;

/// Of a child's stdout, only so much is kept.
inline constexpr std::size_t most_output_bytes = 1U << 20U;

/// A program in a process group of its own. Its stdin is a pipe that only this process holds, so it can
/// tell when this process is gone, however that happened. It is killed with this object.
class ChildProcess {
public:
    /// `command[0]` is a path. Throws std::runtime_error if it cannot be started.
    /// `extra_input`, if open, becomes its descriptor 3.
    explicit ChildProcess(const std::vector<std::string>& command,
                          const FileDescriptor& extra_input = FileDescriptor(),
                          const Variables& variables = {}, const Withheld& withheld = {});
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    ~ChildProcess();

    struct Exit {
        int code = 0;
        int signal = 0;
    };

    /// Takes in what it has written, and gives how it ended if it has. Never waits.
    std::optional<Exit> poll();
    /// Closes its stdin, and gives it a few seconds to end by itself.
    void ask_to_end();
    /// The next whole line of its stdout.
    std::optional<std::string> take_line();
    const std::string& output_text() const { return output_text_; }
    /// The end of its stderr.
    const std::string& error_text() const { return error_text_; }

private:
    pid_t pid_ = 0;
    FileDescriptor lifeline_, output_, errors_;
    std::string output_text_, error_text_;
    std::optional<Exit> exit_;
};

/// Such as "exited with 1" or "was killed (Segmentation fault)".
std::string describe(const ChildProcess::Exit& exit);

/// Starts any program from the PATH in `folder`, with all that it writes as its stderr. It and its children
/// get SIGTERM when it is asked to end or this process is gone, and SIGKILL ten seconds later.
std::unique_ptr<ChildProcess> start_server(const std::vector<std::string>& command, const std::string& folder,
                                           const Variables& variables);

/// The same with `input` as its stdin and its stdout kept apart; it is killed with no warning.
std::unique_ptr<ChildProcess> start_command(const std::vector<std::string>& command,
                                            const std::string& folder, std::string_view input,
                                            const Variables& variables = {}, const Withheld& withheld = {});

struct CommandResult {
    std::string output;
    std::string failure;  ///< such as "exited with 1: ..."; empty if it succeeded
};

/// Runs any program from the PATH in `folder`, for a minute at most. It and its children end with this
/// process.
CommandResult run_command(const std::vector<std::string>& command, const std::string& folder,
                          std::string_view input, const std::atomic<bool>& cancelled);

}  // namespace isoprobe
