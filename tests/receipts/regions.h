#pragma once

#include "engine/guard/suite_guard.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"

namespace isoprobe::testing {

/// A provider that a test can change while it serves. At first it answers with the prompt, as model "m1".
class Region {
public:
    void behave(MockProvider::Handler handler);
    /// Each reply to "c2" is `text`.
    void serve(const std::string& model, const std::string& text = "c2");
    /// Replies to "c2" take turns.
    void vary(const std::string& model = "m1");
    void refuse();

private:
    std::mutex mutex_;
    MockProvider::Handler handler_;

public:
    MockProvider provider{[this](const MockRequest& request) {
        const std::lock_guard lock(mutex_);
        return handler_ ? handler_(request) : chat_reply(request.prompt, "m1");
    }};
};

/// A suite of three cases on three regions, for which two rollouts are a complete test, and the CLI beside
/// it.
class Regions : public Program {
public:
    Regions() { write_suite(); }

    Region us, eu, ap;
    void write_suite(const std::string& determinism = "", const std::string& eval_keys = "rollouts: 2",
                     const std::string& ap_keys = "");
    std::string suite() const { return path("isoprobe.yml"); }

    /// Runs `eval`, and returns the run file.
    std::string test(const QStringList& flags = {});
    GuardAnswer ask(const Names& routes = {}, double seconds_on = 0) const;
    /// The verdict and the allowed routes, such as "DIVERGENCE_DETECTED us,ap".
    std::string verdict(const Names& routes = {}, double seconds_on = 0) const;
    /// Runs SQL on a run file or the ledger, as someone would who first removed its triggers.
    void tamper(const std::string& file, const std::string& sql) const;
    /// The one exported file of this kind.
    std::string exported(const std::string& folder, const std::string& kind) const;

private:
    int runs_ = 0;
};

inline QString qt(const std::string& text) {
    return QString::fromStdString(text);
}

/// Empty if the program is not installed.
std::string find_tool(const std::string& name);
Result run_tool(const std::string& program, const QStringList& arguments, const std::string& folder);
/// The Python of tests/receipts/install-tools; empty if that has not been run.
std::string readers_python();

}  // namespace isoprobe::testing
