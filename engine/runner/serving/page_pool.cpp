#include "engine/runner/serving/page_pool.h"

namespace isoprobe::runner {

PagePool::PagePool(int pages) : states_(pages) {
    for (Page page = pages - 1; page >= 0; --page) blank_.push_back(page);
}

Page PagePool::allocate() {
    if (blank_.empty()) {
        blank_.push_back(idle_.front());
        published_.erase(states_[idle_.front()].entry);
        idle_.pop_front();
    }
    const Page page = blank_.back();
    blank_.pop_back();
    states_[page] = {.holders = 1};
    return page;
}

void PagePool::release(Page page) {
    State& state = states_[page];
    if (--state.holders > 0) return;
    if (state.prefix == empty_prefix) {
        blank_.push_back(page);
    } else {
        state.idle_place = idle_.insert(idle_.end(), page);
    }
}

std::optional<Page> PagePool::share(Prefix& prefix, std::span<const kernels::Token> tokens) {
    const auto found = published_.find({prefix, {tokens.begin(), tokens.end()}});
    if (found == published_.end()) return std::nullopt;
    State& state = states_[found->second];
    if (state.holders++ == 0) idle_.erase(state.idle_place);
    prefix = state.prefix;
    return found->second;
}

void PagePool::publish(Prefix& prefix, std::span<const kernels::Token> tokens, Page page) {
    const auto [entry, is_first] = published_.try_emplace({prefix, {tokens.begin(), tokens.end()}}, page);
    if (is_first) {
        states_[page].prefix = ++last_prefix_;
        states_[page].entry = entry;
    }
    prefix = states_[entry->second].prefix;
}

}  // namespace isoprobe::runner
