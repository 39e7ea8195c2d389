#include "engine/probe/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <stdexcept>
#include <thread>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

struct Pipe {
    Pipe() {
        std::array<int, 2> ends{};
        // Close-on-exec, or a sibling would hold this child's lifeline open.
        if (pipe2(ends.data(), O_CLOEXEC) != 0)
            throw std::runtime_error("cannot make a pipe: " + system_error_text());
        reader = FileDescriptor(ends[0]);
        writer = FileDescriptor(ends[1]);
    }
    FileDescriptor reader, writer;
};

void drain(const FileDescriptor& pipe, std::string& text, std::size_t most_kept) {
    std::array<char, 4096> block{};
    // No pipe holds more than this, and a child that never stops writing must not hold up its caller.
    for (int blocks = 0; blocks < 256; ++blocks) {
        const ssize_t count = read(pipe.get(), block.data(), block.size());
        if (count <= 0) break;
        text.append(block.data(), count);
    }
    if (text.size() > most_kept) text.erase(0, text.size() - most_kept);
}

/// Other programs do not watch the lifeline, so a shell beside them does, and runs `farewell` when it closes.
std::vector<std::string> guarded(const std::vector<std::string>& command, const std::string& folder,
                                 const std::string& farewell, const std::string& redirections) {
    const std::string script = "exec 4<&0; (read -r _ <&4; " + farewell +
                               R"sh() >/dev/null 2>&1 & cd -- "$1" && shift && exec "$@" 4<&- )sh" +
                               redirections;
    std::vector<std::string> wrapped{"/bin/sh", "-c", script, "isoprobe", folder.empty() ? "." : folder};
    wrapped.insert(wrapped.end(), command.begin(), command.end());
    return wrapped;
}

std::vector<std::string> environment_with(const Variables& variables, const Withheld& withheld) {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string name(*entry, std::strcspn(*entry, "="));
        if (!variables.contains(name) && !withheld.contains(name)) entries.emplace_back(*entry);
    }
    for (const auto& [name, value] : variables) entries.push_back(name + "=" + value);
    return entries;
}

/// As exec takes them, with a null at the end.
std::vector<char*> pointers_to(const std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = const_cast<char*>(words[i].c_str());
    return pointers;
}

}  // namespace

ChildProcess::ChildProcess(const std::vector<std::string>& command, const FileDescriptor& extra_input,
                           const Variables& variables, const Withheld& withheld) {
    Pipe input, output, errors;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input.reader.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output.writer.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, errors.writer.get(), STDERR_FILENO);
    if (extra_input.is_open()) posix_spawn_file_actions_adddup2(&actions, extra_input.get(), 3);
    posix_spawn_file_actions_addclosefrom_np(&actions, extra_input.is_open() ? 4 : 3);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    const std::vector<std::string> entries = environment_with(variables, withheld);
    const std::vector<char*> arguments = pointers_to(command);
    const std::vector<char*> settings = pointers_to(entries);
    errno = posix_spawn(&pid_, arguments[0], &actions, &attributes, arguments.data(), settings.data());
    const std::string failure = errno == 0 ? "" : system_error_text();
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (!failure.empty()) throw std::runtime_error("cannot start " + command[0] + ": " + failure);

    lifeline_ = std::move(input.writer);
    output_ = std::move(output.reader);
    errors_ = std::move(errors.reader);
    fcntl(output_.get(), F_SETFL, O_NONBLOCK);
    fcntl(errors_.get(), F_SETFL, O_NONBLOCK);
}

ChildProcess::~ChildProcess() {
    // While the lifeline is open, its guard ends what the process left behind.
    if (!exit_ || !lifeline_.is_open()) kill(-pid_, SIGKILL);
    if (exit_) return;
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
}

std::optional<ChildProcess::Exit> ChildProcess::poll() {
    if (int status = 0; !exit_ && waitpid(pid_, &status, WNOHANG) == pid_) {
        exit_ = WIFSIGNALED(status) ? Exit{0, WTERMSIG(status)} : Exit{WEXITSTATUS(status), 0};
    }
    drain(output_, output_text_, most_output_bytes);
    drain(errors_, error_text_, 4096);
    return exit_;
}

void ChildProcess::ask_to_end() {
    if (poll()) return;
    lifeline_.close();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    while (!poll() && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

std::optional<std::string> ChildProcess::take_line() {
    const std::size_t end = output_text_.find('\n');
    if (end == std::string::npos) return std::nullopt;
    std::string line = output_text_.substr(0, end);
    output_text_.erase(0, end + 1);
    return line;
}

std::string describe(const ChildProcess::Exit& exit) {
    return exit.signal == 0 ? "exited with " + std::to_string(exit.code)
                            : "was killed (" + std::string(strsignal(exit.signal)) + ")";
}

std::unique_ptr<ChildProcess> start_server(const std::vector<std::string>& command, const std::string& folder,
                                           const Variables& variables) {
    // SIGTERM first, or a container's client would die and leave its container running.
    return std::make_unique<ChildProcess>(
        guarded(command, folder, "trap '' TERM; kill -TERM 0; sleep 10; kill -KILL 0", "</dev/null >&2"),
        FileDescriptor(), variables);
}

std::unique_ptr<ChildProcess> start_command(const std::vector<std::string>& command,
                                            const std::string& folder, std::string_view input,
                                            const Variables& variables, const Withheld& withheld) {
    const FileDescriptor file(memfd_create("input", MFD_CLOEXEC));
    if (pwrite(file.get(), input.data(), input.size(), 0) != std::ssize(input))
        throw std::runtime_error("cannot pass input to a command: " + system_error_text());
    return std::make_unique<ChildProcess>(guarded(command, folder, "kill -KILL 0", "<&3 3<&-"), file,
                                          variables, withheld);
}

CommandResult run_command(const std::vector<std::string>& command, const std::string& folder,
                          std::string_view input, const std::atomic<bool>& cancelled) {
    const std::unique_ptr<ChildProcess> child = start_command(command, folder, input);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    for (; !cancelled && std::chrono::steady_clock::now() < deadline;
         std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
        const std::optional<ChildProcess::Exit> exit = child->poll();
        if (!exit) continue;
        if (exit->code == 0 && exit->signal == 0) return {child->output_text(), ""};
        const std::string_view said = split(trim(child->error_text()), '\n').back();
        return {"", describe(*exit) + (said.empty() ? "" : ": ") + printable(said)};
    }
    return {"", cancelled ? "was interrupted" : "did not end within a minute"};
}

}  // namespace isoprobe
