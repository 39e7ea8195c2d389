#include "app/cli/probing_flags.h"

#include <unistd.h>

#include <csignal>
#include <iostream>
#include <limits>

#include "engine/base/text.h"
#include "engine/probe/consent.h"

namespace isoprobe::cli {

void add_consent_flags(const Command& command, ProbeOptions& options) {
    command.flag("--allow-launch", options.allow_launch,
                 "Let the suite run its commands: engines, token commands and scorers");
    command
        .list("--allow-host", options.allowed_hosts, "Let the suite send keys to this host; may be repeated")
        .takes("HOST")
        .commas();
}

void add_probing_flags(const Command& command, ProbeOptions& options) {
    add_consent_flags(command, options);
    command.whole("--max-requests", options.caps.requests, 1, std::numeric_limits<int>::max(),
                  "Stop after this many requests, retries included");
    command.number("--max-cost", options.caps.cost, 0, 1e9,
                   "Stop before spending more than this, at the routes' prices");
    command.text("--vantage", options.vantage, "Label the replies with where this prober stands")
        .takes("LABEL")
        .label();
}

void settle_hosts(const std::vector<const Route*>& routes, ProbeOptions& options) {
    if (isatty(STDIN_FILENO) == 0 || isatty(STDERR_FILENO) == 0) return;
    const std::vector<KeyTransfer> transfers = unapproved_transfers(routes, options);
    if (transfers.empty()) return;
    for (const KeyTransfer& transfer : transfers) std::cerr << "warning: " << transfer.describe() << '\n';
    std::string answer;
    std::cerr << "Go on? (--allow-host HOST spares this question) [y/N] ";
    if (!std::getline(std::cin, answer) || !lower_case(trim(answer)).starts_with('y')) return;
    for (const KeyTransfer& transfer : transfers) options.allowed_hosts.push_back(transfer.host);
}

void add_gate_flags(const Command& command, std::optional<double>& pass_rate,
                    std::optional<double>& agreement, std::optional<double>& threshold) {
    command.number("--pass-rate", pass_rate, 0, 1, "The gate for every route").takes("0..1");
    command.number("--agreement", agreement, 0, 1, "The same for agreement with each case's usual reply")
        .takes("0..1");
    command.number("--threshold", threshold, 0, 1, "The score at which a reply passes").takes("0..1");
}

const std::atomic<bool>& stop_cleanly_on_signals() {
    static std::atomic<bool> interrupted = false;
    struct sigaction action {};
    action.sa_handler = [](int) { interrupted = true; };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    return interrupted;
}

}  // namespace isoprobe::cli
