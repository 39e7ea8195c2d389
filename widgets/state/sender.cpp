#include "widgets/state/sender.h"

#include <algorithm>

#include "engine/probe/consent.h"
#include "engine/probe/meter.h"
#include "widgets/state/keychain.h"

namespace isoprobe {

void Sender::reset() {
    cancelled_ = paused_ = false;
    meter_ = std::make_shared<Meter>(SpendingCaps());
    last_seconds_ = paused_seconds_ = 0;
}

void Sender::pause(bool paused) {
    meter_->pause(paused_ = paused);
}

ProbeOptions Sender::prepare(const Suite& suite, ProbeOptions options) {
    std::vector<std::string> actions = actions_needing_consent(suite, options);
    std::erase_if(actions,
                  [this](const std::string& action) { return std::ranges::count(granted_, action) > 0; });
    if (!actions.empty()) throw ConsentNeeded{actions};
    options.allow_launch = true;
    const std::vector<const Route*> routes = routes_in_use(suite, options);
    for (const KeyTransfer& transfer : unapproved_transfers(routes, options))
        options.allowed_hosts.push_back(transfer.host);
    fetch_keys(routes, *this, cancelled_);
    options.meter = meter_;
    return options;
}

Progress Sender::less_pauses(Progress progress) {
    const double passed = progress.seconds - std::exchange(last_seconds_, progress.seconds);
    paused_seconds_ = passed < 0 ? 0 : paused_seconds_ + (paused_ ? passed : 0);
    progress.seconds -= paused_seconds_;
    return progress;
}

}  // namespace isoprobe
