#include "engine/workflows/run_replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/probe/local_runner.h"
#include "engine/store/recorded_replies.h"
#include "engine/store/run_reader.h"

namespace isoprobe {
namespace {

bool is_runners(const RecordedReply& reply) {
    return reply.fingerprint.starts_with("isoprobe-");
}

class RouteReplayer {
public:
    RouteReplayer(const Suite& suite, const Route& route, const ReplayOptions& options,
                  const std::atomic<bool>& cancelled, const ProgressReport& report)
        : suite_(suite), route_(route), options_(options), cancelled_(cancelled), report_(report) {}

    RouteReplay replay(const std::vector<RecordedReply>& replies) {
        std::map<std::string, std::vector<const RecordedReply*>> by_fingerprint;
        for (const RecordedReply& reply : replies) {
            if (!is_runners(reply)) {
                note(reply, false, "it is not a reply of isoprobe-serve");
            } else if (!reply.matches_its_row) {
                note(reply, true, "its stored output is not the one in its response");
            } else if (reply.fingerprint.find("-standard-") != std::string::npos) {
                note(reply, false,
                     "it came from standard kernels, whose bits depend on the load at the time");
            } else {
                by_fingerprint[reply.fingerprint].push_back(&reply);
                ++progress_.routes[0].planned;
            }
        }
        for (const auto& [fingerprint, some] : by_fingerprint) recompute(fingerprint, some);
        return found_;
    }

private:
    void note(const RecordedReply& reply, bool differs, const std::string& reason,
              std::optional<int> token = {}) {
        (differs ? found_.differs : found_.unverifiable) += reply.copies;
        const Eval& eval = suite_.evals.at(reply.eval);
        found_.findings.push_back({differs, eval.name, eval.cases.at(reply.case_index).name, reply.rollout,
                                   reply.copies, token, reason});
    }

    /// Of the run's flags, only those that name or fit the weights: the file may be anyone's.
    std::vector<std::string> command_for(const std::string& fingerprint) {
        const std::string& arithmetic =
            found_.arithmetics.emplace_back(fingerprint.substr(fingerprint.rfind('-') + 1));
        std::map<std::string, std::string> flags{
            {"model", route_.model},
            {"arithmetic", arithmetic},
            {"weights", fingerprint.find("-int8-") == std::string::npos ? "bf16" : "int8"}};
        for (const char* name : {"model", "revision", "context", "cache-tokens"}) {
            if (route_.local.contains(name)) flags[name] = route_.local.at(name);
        }
        if (!options_.model.empty()) flags["model"] = options_.model;
        std::vector<std::string> command{runner_program(), "replay", "--json"};
        for (const auto& [name, value] : flags) command.push_back(fmt::format("--{}={}", name, value));
        return command;
    }

    void take_verdict(const RecordedReply& reply, const Json& verdict) {
        ++progress_.routes[0].done;
        if (member(verdict, "result") == "equal") {
            found_.equal += reply.copies;
            found_.equal_in_logprobs += reply.has_logprobs ? reply.copies : 0;
            return;
        }
        const Json& index = member(member(verdict, "first_difference"), "index");
        note(reply, member(verdict, "result") == "differs", string_member(verdict, "reason"),
             index.is_number() ? std::optional<int>(index) : std::nullopt);
    }

    void recompute(const std::string& fingerprint, const std::vector<const RecordedReply*>& replies) {
        std::string input;
        for (const RecordedReply* reply : replies)
            input += dump(Json{{"request", reply->request}, {"response", reply->response}}) + "\n";
        const std::unique_ptr<ChildProcess> runner = start_command(command_for(fingerprint), "", input);
        for (auto next = replies.begin(); next != replies.end();
             std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
            if (cancelled_) throw std::runtime_error("interrupted");
            const std::optional<ChildProcess::Exit> exit = runner->poll();
            for (std::optional<std::string> line; next != replies.end() && (line = runner->take_line());)
                take_verdict(**next++, try_parse_json(*line).value_or(Json()));
            report_(progress_);
            if (!exit || next == replies.end()) continue;
            const std::string said = fmt::format("route {} cannot be replayed: {}", printable(route_.name),
                                                 last_words(runner->error_text()));
            if (exit->code == ExitBadInput)
                throw InputError(said + " If its weights are elsewhere on this machine, pass --model.");
            throw std::runtime_error(said + " (the runner " + describe(*exit) + ")");
        }
    }

    const Suite& suite_;
    const Route& route_;
    const ReplayOptions& options_;
    const std::atomic<bool>& cancelled_;
    const ProgressReport& report_;
    RouteReplay found_{route_.name};
    Progress progress_{true, {{.name = route_.name}}, 0, "distinct replies of " + printable(route_.name)};
};

}  // namespace

Verdict RunReplay::verdict() const {
    if (std::ranges::any_of(routes, &RouteReplay::differs)) return Verdict::Fail;
    const auto is_proved = [](const RouteReplay& route) {
        return route.equal > 0 && route.unverifiable == 0;
    };
    return std::ranges::all_of(routes, is_proved) ? Verdict::Pass : Verdict::Inconclusive;
}

RunReplay replay_run(const std::string& path, const ReplayOptions& options,
                     const std::atomic<bool>& cancelled, const ProgressReport& report) {
    const std::shared_ptr<const Suite> suite = RunReader(path).run().suite;
    std::vector<std::string> names;
    for (const Route& route : suite->routes) names.push_back(route.name);
    for (const std::string& name : options.routes) {
        if (std::ranges::count(names, name) == 0)
            throw InputError({path}, "it has no route " + in_quotes(name), suggest(name, names));
    }
    RunReplay replayed{path};
    for (int index = 0; index < std::ssize(names); ++index) {
        const bool is_named = std::ranges::count(options.routes, names[index]) > 0;
        if (!options.routes.empty() && !is_named) continue;
        const std::vector<RecordedReply> replies = read_recorded_replies(path, *suite, index);
        if (is_named || std::ranges::any_of(replies, is_runners))
            replayed.routes.push_back(
                RouteReplayer(*suite, suite->routes[index], options, cancelled, report).replay(replies));
    }
    if (replayed.routes.empty())
        throw InputError({path}, "none of its replies came from isoprobe-serve",
                         "Only a local route can be recomputed");
    return replayed;
}

}  // namespace isoprobe
