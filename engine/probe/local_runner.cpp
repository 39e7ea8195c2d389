#include "engine/probe/local_runner.h"

#include <fmt/format.h>

#include <cstring>

#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {

std::vector<std::string> runner_command(const std::string& program, const Route& route,
                                        const std::vector<std::string>& arguments) {
    std::vector<std::string> command{program, "--supervised"};
    for (const auto& [flag, value] : route.local) command.push_back(fmt::format("--{}={}", flag, value));
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
}

std::string runner_program(const std::string& named) {
    return named.empty() ? beside_program("isoprobe-serve") : named;
}

std::string last_words(std::string_view errors) {
    constexpr std::string_view mark = "error: ";
    errors = trim(errors);
    const std::size_t marked = errors.starts_with(mark) ? 0 : errors.find("\n" + std::string(mark));
    if (marked != std::string_view::npos)
        return printable(errors.substr(errors.find(mark, marked) + mark.size()), 600);
    return printable(replace_all(errors, "\n", " "), 600);
}

LocalRunner::LocalRunner(const std::string& program, const Route& route)
    : process_(runner_command(program, route, {"--port=0"})) {}

void LocalRunner::poll() {
    const std::optional<ChildProcess::Exit> exit = process_.poll();
    while (const auto line = process_.take_line()) {
        const Json report = try_parse_json(*line).value_or(Json());
        if (report.contains("status")) status = string_member(report, "status");
        if (report.contains("port")) {
            url = fmt::format("http://127.0.0.1:{}/v1", dump(report["port"]));
            health = dump(member(report, "health"));
        }
    }
    if (!exit) return;
    const std::string said = last_words(process_.error_text());
    if (url.empty() && exit->code == ExitBadInput) throw InputError(said);
    failure = exit->signal != 0 ? fmt::format("its runner crashed ({})", strsignal(exit->signal))
                                : fmt::format("its runner {} (exit code {})",
                                              url.empty() ? "did not start" : "stopped", exit->code);
    if (!said.empty()) failure += ": " + said;
}

}  // namespace isoprobe
