#include "kernels/check/trace.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "kernels/check/workload.h"

namespace isoprobe::kernels {
namespace {

/// Every result of one pass is held at once, so passes are kept short.
constexpr int longest_traced_chunk = 64;

OperationGap gap_between(std::span<const float> alone, const TracePoint& point) {
    const std::span<const float> batched = point.values.last(alone.size());
    const Precision precision = point.operation == "logits" || point.operation == "router matmul"
                                    ? Precision::Float32
                                    : Precision::Bfloat16;
    OperationGap gap{point.layer, std::string(point.operation), std::ssize(alone)};
    double error = 0;
    double size = 0;
    for (std::size_t i = 0; i < alone.size(); ++i) {
        size += double(alone[i]) * alone[i];
        if (std::bit_cast<std::uint32_t>(alone[i]) == std::bit_cast<std::uint32_t>(batched[i])) continue;
        const double difference = std::abs(double(alone[i]) - batched[i]);
        ++gap.differing;
        gap.most_ulps = std::max(gap.most_ulps, ulps_between(alone[i], batched[i], precision));
        gap.largest = std::max(gap.largest, difference);
        error += difference * difference;
    }
    gap.relative = size > 0 ? std::sqrt(error / size) : 0;
    return gap;
}

/// One request on two sets of pages: one filled by passes of its own, one by shared passes.
class TwinRequest {
public:
    TwinRequest(Model& model, int length, int passes, int neighbours)
        : model_(model),
          neighbours_(neighbours),
          own_pages_(divide_up(length, page_tokens)),
          neighbour_pages_(divide_up(passes, page_tokens)),
          pages_(2 * own_pages_ + neighbours * neighbour_pages_) {
        if (std::ssize(pages_) > model.capacity().pages)
            throw std::invalid_argument("the cache cannot hold the request twice beside its neighbours");
        std::iota(pages_.begin(), pages_.end(), 0);
    }

    PassGaps feed(std::span<const Token> chunk, int position, bool wants_logits) {
        const std::span<const std::int32_t> pages = pages_;
        Batch alone;
        alone.add(chunk, position, pages.first(own_pages_), int{wants_logits});
        std::vector<std::vector<float>> results;
        model_.forward(alone, [&](const TracePoint& point) {
            results.emplace_back(point.values.begin(), point.values.end());
        });

        // As in the server, older requests come first, each with one token.
        Batch shared;
        const std::vector<Token> tokens = seeded_tokens(passes_, neighbours_, model_.config().vocabulary);
        for (std::size_t index = 0; index < tokens.size(); ++index) {
            shared.add({&tokens[index], 1}, passes_,
                       pages.subspan(2 * own_pages_ + index * neighbour_pages_, neighbour_pages_), 1);
        }
        shared.add(chunk, position, pages.subspan(own_pages_, own_pages_), int{wants_logits});
        PassGaps gaps{position + static_cast<int>(chunk.size()) - 1};
        model_.forward(shared, [&](const TracePoint& point) {
            if (const std::size_t index = gaps.operations.size(); index < results.size())
                gaps.operations.push_back(gap_between(results[index], point));
        });
        ++passes_;
        if (wants_logits) lone_logits_ = std::move(results.back());
        return gaps;
    }

    /// After a pass that wanted logits.
    TokenGap choose(const PassGaps& gaps) {
        const auto top = [](std::span<const float> logits) {
            return static_cast<Token>(std::ranges::max_element(logits) - logits.begin());
        };
        const std::vector<float> shared = model_.logits();
        TokenGap token{top(lone_logits_), top(std::span(shared).last(lone_logits_.size())),
                       gaps.operations.back()};
        std::ranges::partial_sort(lone_logits_, lone_logits_.begin() + 2, std::greater{});
        token.margin = lone_logits_[0] - lone_logits_[1];
        return token;
    }

private:
    Model& model_;
    int neighbours_;
    std::size_t own_pages_, neighbour_pages_;
    std::vector<std::int32_t> pages_;
    std::vector<float> lone_logits_;
    int passes_ = 0;
};

/// 0 if nothing differs, 1 if only the logits do, 2 if something before them does.
int depth_of_difference(const PassGaps& gaps) {
    const auto first =
        std::ranges::find_if(gaps.operations, [](const OperationGap& gap) { return gap.differing > 0; });
    if (first == gaps.operations.end()) return 0;
    return first->operation == "logits" ? 1 : 2;
}

}  // namespace

std::int64_t ulps_between(float a, float b, Precision precision) {
    const auto rank = [&](float value) {
        const std::uint32_t size = std::bit_cast<std::uint32_t>(value) & 0x7fffffffU;
        const std::int64_t steps = precision == Precision::Float32 ? size : size >> 16U;
        return std::signbit(value) ? -steps : steps;
    };
    return std::abs(rank(a) - rank(b));
}

BatchTrace trace_batching(Model& model, std::vector<Token> prompt, const TraceOptions& options) {
    const int chunk = std::min(longest_traced_chunk, model.capacity().rows - options.neighbours);
    if (chunk < 1 || options.neighbours >= model.capacity().logit_rows)
        throw std::invalid_argument("a batch cannot hold that many neighbours");
    const int prompt_length = static_cast<int>(prompt.size());
    const int wanted = std::min(options.tokens, model.config().context - prompt_length);
    if (prompt.empty() || wanted < 1) throw std::invalid_argument("the prompt leaves no room for a reply");
    TwinRequest request(model, prompt_length + wanted, divide_up(prompt_length, chunk) + wanted,
                        options.neighbours);

    BatchTrace trace;
    for (int fed = 0; std::ssize(trace.tokens) < wanted;) {
        const int count = std::min(chunk, static_cast<int>(prompt.size()) - fed);
        const bool wants_logits = fed + count == std::ssize(prompt);
        const PassGaps gaps = request.feed(std::span(prompt).subspan(fed, count), fed, wants_logits);
        fed += count;
        trace.operations_compared += std::ssize(gaps.operations);
        if (depth_of_difference(gaps) > (trace.first ? depth_of_difference(*trace.first) : 0)) {
            trace.first = gaps;
            trace.growth.reset();
        }
        if (!wants_logits) continue;
        if (trace.first && !trace.growth) trace.growth = gaps;
        prompt.push_back(trace.tokens.emplace_back(request.choose(gaps)).alone);
        if (std::ranges::count(options.stop_tokens, prompt.back()) > 0) break;
    }
    return trace;
}

}  // namespace isoprobe::kernels
