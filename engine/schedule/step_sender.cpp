#include "engine/schedule/step_sender.h"

namespace isoprobe {

StepSender::StepSender(const DiagnosisPlan& plan, int route, std::string salt, RouteClient& client,
                       Observer observer)
    : plan_(plan),
      route_(route),
      salt_(std::move(salt)),
      client_(client),
      observer_(std::move(observer)),
      retries_left_(plan.budgets[route].retries) {
    client.progress().planned = plan.budgets[route].requests;
}

void StepSender::add(std::vector<Step> steps, std::int64_t most) {
    for (Step& step : steps) {
        most -= std::ssize(step.traffic) + int{step.probe.has_value()};
        steps_.push_back(std::move(step));
    }
    client_.progress().planned -= most;
}

void StepSender::advance() {
    while (!steps_.empty()) {
        const Step& step = steps_.front();
        const bool under_way = sent_ > 0;  // a poll has put it on the wire since
        top_up();
        if (step.probe && probe_ == Probe::Waiting && under_way && !client_.stopped())
            send(*step.probe, true);
        const bool over =
            client_.stopped() || (step.probe ? probe_ == Probe::Back : sent_ == step.traffic.size());
        if (!over || in_flight_ > 0 || probe_ == Probe::Sent) return;
        if (!client_.stopped())
            client_.progress().planned -= static_cast<std::int64_t>(step.traffic.size() - sent_);
        steps_.pop_front();
        probe_ = Probe::Waiting;
        sent_ = 0;
    }
}

void StepSender::top_up() {
    const Step& step = steps_.front();
    while (probe_ != Probe::Back && !client_.stopped() && in_flight_ < step.width &&
           sent_ < step.traffic.size())
        send(step.traffic[sent_++], false);
}

void StepSender::send(const ScriptedRequest& scripted, bool is_probe) {
    // Its retries are set aside now, and those that it does not need are given back.
    const int retries = scripted.is_background
                            ? 0
                            : static_cast<int>(std::min<std::int64_t>(most_attempts - 1, retries_left_));
    retries_left_ -= retries;
    if (is_probe) probe_ = Probe::Sent;
    in_flight_ += int{!is_probe};
    Request request = request_of(scripted, plan_.suite, route_, salt_);
    request.attempts = 1 + retries;
    request.outlasts_throttling = !scripted.is_background;
    client_.ask(std::move(request), [this, retries, is_probe](const Observation& seen) {
        retries_left_ += std::max(0, retries - (seen.attempt - 1));
        if (is_probe) probe_ = Probe::Back;
        in_flight_ -= int{!is_probe};
        observer_(seen);
    });
}

}  // namespace isoprobe
