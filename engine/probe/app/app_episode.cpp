#include "engine/probe/app/app_episode.h"

#include <fmt/format.h>

#include "engine/base/text.h"
#include "engine/providers/forwarding.h"
#include "engine/providers/thinking.h"
#include "engine/providers/translated_reply.h"
#include "engine/scoring/flaw.h"

namespace isoprobe {
namespace {

std::string without_last_line_end(std::string text) {
    if (text.ends_with("\r\n")) text.pop_back();
    if (text.ends_with('\n') || text.ends_with('\r')) text.pop_back();
    return text;
}

}  // namespace

AppEpisode::AppEpisode(Setting setting, Observation place, std::unique_ptr<ChildProcess> process)
    : setting_(std::move(setting)),
      app_(setting_.eval.app.value_or(App())),
      result_(std::move(place)),
      process_(std::move(process)),
      recorder_(setting_.overridden) {
    result_.started_us = now_microseconds();
}

void AppEpisode::receive(std::shared_ptr<ProxiedCall> call) {
    if (!process_) return;
    if (!call->refusal.empty()) {
        refusal_ = call->refusal;
        // An app that does without them would be measured on prompts that it never sends in use.
        if (refusal_.starts_with("POST /embeddings")) abandon("the proxy refused a call: " + refusal_);
        return setting_.note("had a call of its app refused by the proxy: " + refusal_);
    }
    has_called_ = true;
    if (recorder_.turns() + std::ssize(open_calls_) + std::ssize(ended_calls_) >= app_.max_turns)
        return fail(app_failure::max_turns,
                    fmt::format("asked for more than {}", counted(app_.max_turns, "turn")));
    RouteClient& client = setting_.client;
    const Route route = route_for(client.route(), call->request);
    if (const std::string reason = why_unforwardable(route, call->request); !reason.empty())
        return client.stop(reason);
    if (needs_translation(route, call->request))
        setting_.note(fmt::format("was sent the app's requests translated from {} to {}", call->request.api,
                                  route.api));
    const Sampling sampling = forwarded_sampling(call->request, setting_.eval.sampling, route);
    const bool is_parallel = !open_calls_.empty();
    for (Call& other : open_calls_) other.is_parallel = true;
    open_calls_.push_back({.from_app = std::move(call), .sampling = sampling, .is_parallel = is_parallel});
}

void AppEpisode::forward(std::list<Call>::iterator call) {
    call->is_sent = true;
    setting_.client.ask(
        {.slot = {result_.eval, result_.case_index, result_.rollout, Purpose::Turn},
         .sampling = call->sampling,
         .raw = call->from_app->request,
         .keep = [call](Observation&& attempt) { call->attempts.push_back(std::move(attempt)); }},
        [this, call](const Observation& seen) {
            ended_calls_.splice(ended_calls_.end(), open_calls_, call);
            deliver(*call, seen);
        });
}

bool AppEpisode::refuses_its_history(const Observation& seen) const {
    const int status = seen.response.status;
    return (status == 400 || status == 413 || status == 422) && recorder_.turns() > 0 &&
           !setting_.client.stopped();
}

void AppEpisode::deliver(Call& call, const Observation& seen) {
    const RawRequest& request = call.from_app->request;
    // The app is never shown the route's fault, since whatever it did next would be taken for its own doing.
    if (seen.status == Status::Error && !refuses_its_history(seen)) return abandon(seen.error);
    if (seen.status == Status::Error) {
        call.was_delivered = call.from_app->answer(seen.response);
        return;
    }
    const bool goes_as_it_came = !needs_translation(route_for(setting_.client.route(), request), request) &&
                                 seen.response.body != withheld_body;
    call.was_delivered =
        call.from_app->answer(goes_as_it_came ? seen.response : translated_reply(request, seen.reply));
}

void AppEpisode::record(Call& call) {
    RawRequest request = call.from_app->request;
    if (!call.was_delivered && !call.attempts.empty() && call.attempts.back().status != Status::Error) {
        call.attempts.back().status = Status::Error;
        call.attempts.back().error = "the app had stopped waiting";
    }
    setting_.secrets.hide_in(request.body);
    recorder_.add_call(request, call.sampling, call.is_parallel, std::move(call.attempts));
    (call.was_delivered ? delivered_ : given_up_)
        .insert(std::hash<std::string>()(call.from_app->request.body));
}

bool AppEpisode::advance() {
    for (; !ended_calls_.empty(); ended_calls_.pop_front()) record(ended_calls_.front());
    if (process_) watch_process();
    if (process_ && setting_.client.stopped()) abandon(setting_.client.progress().stopped);
    if (!process_) {
        for (const Call& call : open_calls_)
            given_up_.insert(std::hash<std::string>()(call.from_app->request.body));
        std::erase_if(open_calls_, [](const Call& call) { return !call.is_sent; });
    }
    for (auto call = open_calls_.begin(); call != open_calls_.end() && setting_.client.has_room(); ++call) {
        if (!call->is_sent) forward(call);
    }
    return !process_ && open_calls_.empty();
}

void AppEpisode::watch_process() {
    const Clock::time_point now = Clock::now();
    if (open_calls_.empty()) own_time_ += now - watched_at_;
    watched_at_ = now;
    const std::optional<ChildProcess::Exit> exit = process_->poll();
    if (process_->output_text().size() >= most_output_bytes)
        return fail(app_failure::crash, "printed over 1 MiB");
    if (exit && (exit->code != 0 || exit->signal != 0)) return fail(app_failure::crash, describe(*exit));
    if (exit) {
        result_.reply = {.text = without_last_line_end(process_->output_text()), .finish_reason = "stop"};
        result_.reply.reasoning = take_thinking(result_.reply.text);
        if (has_called_ && trim(result_.reply.text).empty())
            setting_.note(
                "had episodes in which the app printed nothing, so the model's last reply is their answer");
        return end_process();
    }
    if (own_time_ > as_duration(app_.timeout_seconds))
        fail(app_failure::timeout, fmt::format("did not end within {} s", app_.timeout_seconds));
}

void AppEpisode::fail(const char* finish_reason, const std::string& what_happened) {
    process_->poll();
    const std::string_view said = trim(process_->error_text());
    result_.reply.finish_reason = finish_reason;
    result_.error = "the app " + what_happened + (said.empty() ? "" : "\n") + std::string(said);
    result_.response.body = process_->output_text();
    end_process();
}

void AppEpisode::end_process() {
    process_.reset();
    result_.duration_us = now_microseconds() - result_.started_us;
}

void AppEpisode::abandon(const std::string& reason) {
    if (!process_) return;
    fault_ = reason;
    end_process();
}

Observation AppEpisode::finish() && {
    for (Call& call : ended_calls_) record(call);
    const std::string ending = result_.reply.finish_reason;
    std::erase_if(given_up_, [this](std::size_t request) { return delivered_.contains(request); });
    // It is not known what the app would have done with the reply, had that come sooner.
    if (fault_.empty() && !given_up_.empty() && ending != app_failure::max_turns)
        fault_ = "the app stopped waiting for a reply of the route" +
                 (result_.error.empty() ? "" : ", and " + result_.error);
    if (fault_.empty() && !refusal_.empty() && ending == app_failure::crash)
        fault_ = "the proxy refused a call (" + refusal_ + "), and " + result_.error;
    if (!fault_.empty()) {
        result_.status = Status::Error;
        result_.error = fault_;
    }
    setting_.secrets.hide_in(result_);
    std::move(recorder_).finish(result_);
    return std::move(result_);
}

}  // namespace isoprobe
