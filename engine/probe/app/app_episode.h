#pragma once

#include <list>

#include "engine/probe/app/recording_proxy.h"
#include "engine/probe/child_process.h"
#include "engine/probe/route_client.h"
#include "engine/store/episode_recorder.h"

namespace isoprobe {

/// One run of an app on one case and route, from its start until its last call has ended.
class AppEpisode {
public:
    struct Setting {
        const Eval& eval;
        RouteClient& client;
        const Secrets& secrets;
        ParameterNames overridden;
        std::function<void(const std::string&)> note;  ///< on the route; it continues the route's name
    };
    AppEpisode(Setting setting, Observation place, std::unique_ptr<ChildProcess> process);
    AppEpisode(const AppEpisode&) = delete;

    void receive(std::shared_ptr<ProxiedCall> call);
    /// Forwards the calls that the route has room for, and watches the program. True once it is over.
    bool advance();
    /// Ends the program, for a reason that is not its fault. The episode then counts as missing.
    void abandon(const std::string& reason);

    bool has_called() const { return has_called_; }
    Observation finish() &&;

private:
    using Clock = std::chrono::steady_clock;
    struct Call {
        std::shared_ptr<ProxiedCall> from_app;
        Sampling sampling;
        bool is_sent = false, is_parallel = false, was_delivered = false;
        std::vector<Observation> attempts;
    };

    void forward(std::list<Call>::iterator call);
    /// As when a conversation has outgrown the context. Drawing such an episode again would hide a failure.
    bool refuses_its_history(const Observation& seen) const;
    void deliver(Call& call, const Observation& seen);
    void record(Call& call);
    void watch_process();
    void fail(const char* finish_reason, const std::string& what_happened);
    void end_process();

    Setting setting_;
    App app_;
    Observation result_;
    std::unique_ptr<ChildProcess> process_;
    EpisodeRecorder recorder_;
    std::list<Call> open_calls_, ended_calls_;
    std::set<std::size_t> delivered_,
        given_up_;  // hashes of requests, by whether the app waited for the reply
    std::string fault_, refusal_;
    bool has_called_ = false;
    Clock::time_point watched_at_ = Clock::now();
    Clock::duration own_time_{};
};

}  // namespace isoprobe
