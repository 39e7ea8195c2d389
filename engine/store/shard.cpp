#include "engine/store/shard.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

std::int64_t requests_in(const Eval& eval) {
    return std::ssize(eval.cases) * eval.rollouts;
}

/// How many of the eval's requests the first `shards` of `count` take.
std::int64_t taken_by(const Eval& eval, int shards, int count) {
    return requests_in(eval) * shards / count;
}

bool read_whole(std::string_view text, int& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

bool Shard::holds(const Eval& eval, int case_index, int rollout) const {
    const std::int64_t place = rollout * std::ssize(eval.cases) + case_index;
    return place >= taken_by(eval, number - 1, count) && place < taken_by(eval, number, count);
}

std::int64_t Shard::size(const Eval& eval) const {
    return taken_by(eval, number, count) - taken_by(eval, number - 1, count);
}

std::string Shard::text() const {
    return fmt::format("{}/{}", number, count);
}

std::string Shard::in_words() const {
    return fmt::format("shard {} of {}", number, count);
}

std::optional<Shard> parse_shard(std::string_view text) {
    const std::vector<std::string_view> halves = split(text, '/');
    Shard shard;
    if (halves.size() != 2 || !read_whole(halves[0], shard.number) || !read_whole(halves[1], shard.count) ||
        shard.number < 1 || shard.number > shard.count || shard.count > most_shards)
        return std::nullopt;
    return shard;
}

void require_divisible(const Suite& suite, const Shard& shard) {
    std::int64_t most = 0;
    for (const Eval& eval : suite.evals) most = std::max(most, requests_in(eval));
    if (most < shard.count)
        throw InputError(fmt::format("{} to a route cannot be shared among {} shards. Use {} or fewer.",
                                     counted(most, "request"), shard.count, most));
}

}  // namespace isoprobe
