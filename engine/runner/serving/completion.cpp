#include "engine/runner/serving/completion.h"

#include <algorithm>

#include "engine/base/text.h"

namespace isoprobe::runner {
namespace {

/// The length of the longest end of `text` that `stop` begins with.
std::size_t overlap(std::string_view text, std::string_view stop) {
    std::size_t length = std::min(text.size(), stop.size());
    while (length > 0 && !text.ends_with(stop.substr(0, length))) --length;
    return length;
}

}  // namespace

void Completion::begin(int cached_tokens) {
    const std::lock_guard lock(mutex_);
    output_.cached_tokens = cached_tokens;
}

void Completion::accept_prompt(const kernels::Choice& choice) {
    const std::lock_guard lock(mutex_);
    output_.prompt_choices.push_back(choice);
}

void Completion::accept(const kernels::Choice& choice) {
    const std::lock_guard lock(mutex_);
    if (finished_) return;
    if (stop_.max_tokens > 0) add(choice);
    if (output_.completion_tokens == stop_.max_tokens && !output_.ended()) output_.finish_reason = "length";
    release_text();
    finished_ = output_.ended();
    changed_.notify_all();
}

void Completion::add(const kernels::Choice& choice) {
    const Token token = choice.chosen.token;
    output_.tokens.push_back(token);
    ++output_.completion_tokens;
    if (std::ranges::find(stop_.tokens, token) != stop_.tokens.end()) {
        output_.finish_reason = "stop";
    } else {
        output_.choices.push_back(choice);
        if (!tokenizer_.is_special(token)) held_ += tokenizer_.bytes_of(token);
    }
}

void Completion::release_text() {
    std::size_t stop_at = std::string::npos;
    std::size_t undecided = unfinished_utf8_length(held_);
    for (const std::string& stop : stop_.texts) {
        stop_at = std::min(stop_at, held_.find(stop));
        undecided = std::max(undecided, overlap(held_, stop));
    }
    if (stop_at != std::string::npos) {
        held_.resize(stop_at);
        output_.finish_reason = "stop";
    }
    const std::size_t ready = output_.ended() ? held_.size() : held_.size() - undecided;
    output_.text += repair_utf8(std::string_view(held_).substr(0, ready));
    held_.erase(0, ready);
}

void Completion::fail(const std::string& reason) {
    const std::lock_guard lock(mutex_);
    if (finished_) return;
    output_.error = reason;
    finished_ = true;
    changed_.notify_all();
}

Output Completion::take() {
    Output taken = output_;
    output_.text.clear();
    output_.tokens.clear();
    output_.choices.clear();
    return taken;
}

bool Completion::ends_within(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, patience, [&] { return output_.ended(); });
}

Output Completion::wait() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return output_.ended(); });
    return take();
}

Output Completion::next(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, patience, [&] { return output_.ended() || !output_.choices.empty(); });
    return take();
}

}  // namespace isoprobe::runner
