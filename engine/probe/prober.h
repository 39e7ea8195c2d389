#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "engine/probe/probe_options.h"
#include "engine/probe/route_client.h"

namespace isoprobe {

/// A suite's routes while they are up, and the run file that their replies go to, if the options name one.
/// One thread uses it.
class Prober {
public:
    /// Reads the keys and starts the servers. Throws InputError, before anything is sent or written, for
    /// what the user can fix. The suite must outlive it.
    Prober(const Suite& suite, ProbeOptions options);
    ~Prober();

    /// Waits for the servers, and then makes the run file. False if it was cancelled first.
    bool begin(const std::atomic<bool>& cancelled, const ProgressReport& report);

    /// The indices of the routes that are probed.
    const std::vector<int>& routes() const;
    RouteClient& client(int route);
    const Secrets& secrets() const;
    // These three are the client's, but also count the episodes of apps. A case of such an eval is asked by
    // running its app.
    void ask(int route, Request request, RouteClient::Done done);
    bool has_room(int route) const;
    int unanswered(int route) const;
    /// Whether any route has a request that is not answered yet.
    bool is_waiting() const;
    /// Adds to the run file, if there is one.
    void record(RunWriter::Record&& record);

    /// Writes out the run file and lets go of it, so that `action` can read or change it. No request may be
    /// waiting.
    void with_file_closed(const std::function<void()>& action);

    /// Sends what is due, waits a moment for replies and calls them back. About ten times a second it calls
    /// the `report` that `begin` was given.
    void poll();
    /// Stops a local route's runner once nothing more will be asked of it.
    void release(int route);
    /// Closes the run file. Throws if anything could not be written.
    void end(bool completed);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace isoprobe
