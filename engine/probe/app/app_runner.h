#pragma once

#include "engine/probe/app/app_episode.h"
#include "engine/probe/app/app_launcher.h"

namespace isoprobe {

/// The episodes that are under way, and the proxy that their apps call. One thread uses it.
class AppRunner {
public:
    AppRunner(const Suite& suite, const std::string& folder, const RouteClient::Shared& shared,
              Attributes attributes);
    AppRunner(const AppRunner&) = delete;
    ~AppRunner();

    /// `done` gets the episode before it is stored.
    void start(int route, RouteClient& client, const Request& request, RouteClient::Done done);
    int under_way(int route) const;

    void advance();
    /// Stores the turns that were paid for, as episodes that are missing.
    void interrupt();

private:
    struct Running {
        int route;
        int number;  // among the route's episodes
        RouteClient& client;
        RouteClient::Done done;
        std::unique_ptr<AppEpisode> episode;
    };
    struct RouteTally {
        int started = 0, under_way = 0, false_starts = 0;
        std::set<std::string> notes;
    };

    void note(int route, const std::string& text);
    void conclude(const std::string& token, Running& running);

    const Suite& suite_;
    RouteClient::Shared shared_;
    Attributes attributes_;
    AppLauncher launcher_;
    RecordingProxy proxy_;
    std::map<std::string, Running> running_;  // by token
    std::map<int, RouteTally> tallies_;
};

}  // namespace isoprobe
