#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "kernels/model/config.h"

namespace isoprobe::runner {

using Page = std::int32_t;

/// Hands out the KV cache's pages. A full page can be published, and is then shared by every sequence
/// with the same tokens up to its end, until it is the least recently used and its room is needed.
class PagePool {
public:
    /// Names a sequence of whole pages of tokens. Names are never reused, so a stale one matches nothing.
    using Prefix = std::uint64_t;
    static constexpr Prefix empty_prefix = 0;

    explicit PagePool(int pages);

    /// Pages that no sequence holds.
    int available() const { return static_cast<int>(blank_.size() + idle_.size()); }
    /// Needs `available() > 0`.
    Page allocate();
    void release(Page page);

    /// Holds the published page that continues `prefix` with `tokens`, if any, and extends `prefix`.
    std::optional<Page> share(Prefix& prefix, std::span<const kernels::Token> tokens);
    /// Offers a page that now holds `tokens` after `prefix`, and extends `prefix`.
    void publish(Prefix& prefix, std::span<const kernels::Token> tokens, Page page);

private:
    using Key = std::pair<Prefix, std::vector<kernels::Token>>;
    struct State {
        int holders = 0;
        Prefix prefix = empty_prefix;  // set while it is published
        std::map<Key, Page>::iterator entry;
        std::list<Page>::iterator idle_place;
    };

    std::vector<State> states_;
    std::vector<Page> blank_;
    std::list<Page> idle_;  // published and not held, oldest first
    std::map<Key, Page> published_;
    Prefix last_prefix_ = empty_prefix;
};

}  // namespace isoprobe::runner
