#include "engine/schedule/trace_job.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/probe/local_runner.h"

namespace isoprobe {

TraceJob::TraceJob(const std::string& program, const DiagnosisPlan& plan, int eval, int route, int case_index)
    : seen_{.eval = eval,
            .route = route,
            .case_index = case_index,
            .started_us = now_microseconds(),
            .purpose = Purpose::Experiment,
            .arm = arms::trace} {
    const std::vector<std::string> command =
        runner_command(program, plan.suite.routes[route],
                       {"trace", "--json", "--request=/dev/fd/3",
                        fmt::format("--neighbours={}", std::max(1, plan.design.sizes[route].background))});
    seen_.request =
        R"({"messages":)" + encode_messages(plan.suite.evals[eval].cases[case_index].messages) + "}";
    try {
        // A prompt can be too long for an argument, and other users can read those.
        const FileDescriptor request(memfd_create("request", MFD_CLOEXEC));
        write_file(fmt::format("/dev/fd/{}", request.get()), seen_.request);
        process_ = std::make_unique<ChildProcess>(command, request);
    } catch (const std::runtime_error& error) {
        seen_.error = std::string("could not be started: ") + error.what();
    }
}

TraceJob::~TraceJob() = default;

std::optional<Observation> TraceJob::poll() {
    if (process_) {
        const std::optional<ChildProcess::Exit> exit = process_->poll();
        if (!exit) return std::nullopt;
        seen_.reply.text = trim(process_->output_text());
        if (exit->code != 0 || exit->signal != 0) {
            const std::string_view said = trim(process_->error_text());
            seen_.error = exit->signal != 0 ? "crashed"
                                            : "failed: " + printable(said.substr(said.rfind('\n') + 1), 400);
        }
    }
    seen_.status = seen_.error.empty() ? Status::Ok : Status::Error;
    seen_.duration_us = now_microseconds() - seen_.started_us;
    return seen_;
}

}  // namespace isoprobe
