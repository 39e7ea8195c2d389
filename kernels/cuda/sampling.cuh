// Chooses tokens as `choose_token` does, with a block for each row of logits. Every sum is of integers, so
// neither the order of the threads nor an atomic can change it.
#pragma once

#include <algorithm>

#include "kernels/cuda/runtime.cuh"
#include "kernels/model/sampling.h"

namespace isoprobe::kernels::cuda {

inline constexpr int sampling_threads = 1024;
inline constexpr int sampling_warps = sampling_threads / warp_threads;

/// A token's place in the order of likelihood, in which the lower id wins a tie. Higher is likelier.
using Rank = std::uint64_t;
inline constexpr unsigned id_bits = 22;
inline constexpr Rank id_mask = (Rank{1} << id_bits) - 1;

ISOPROBE_INLINE Rank rank_of(float logit, Token token) {
    const std::uint32_t bits = OneLane::bits(logit == 0 ? 0.0F : logit);
    return Rank{bits >> 31U != 0 ? ~bits : bits | 0x80000000U} << id_bits | (id_mask - token);
}

ISOPROBE_INLINE Token token_of(Rank rank) {
    return static_cast<Token>(id_mask - (rank & id_mask));
}

ISOPROBE_INLINE float logit_of(Rank rank) {
    const auto bits = static_cast<std::uint32_t>(rank >> id_bits);
    return OneLane::floats(bits >> 31U != 0 ? bits & 0x7fffffffU : ~bits);
}

struct RowRequest {
    SamplingRule rule;
    std::uint64_t uniform;
    Token forced;
};

/// A row's result is these words, and then the ranks of its alternatives in any order.
enum ResultWord { likeliest_word, chosen_word, total_mass_word, result_words };
inline constexpr Rank not_finite = ~Rank{0};

/// The whole block calls each function together.
struct RowSampler {
    /// Returns the result of each warp. It holds until the next call.
    template <class Combine>
    __device__ static const std::uint64_t* combine_by_warp(std::uint64_t own, Combine combine) {
        __shared__ std::uint64_t of_threads[sampling_warps][warp_threads + 1], of_warps[sampling_warps];
        of_threads[threadIdx.x / warp_threads][threadIdx.x % warp_threads] = own;
        __syncthreads();
        if (threadIdx.x < sampling_warps) {
            std::uint64_t result = 0;
            for (int lane = 0; lane < warp_threads; ++lane)
                result = combine(result, of_threads[threadIdx.x][lane]);
            of_warps[threadIdx.x] = result;
        }
        __syncthreads();
        return of_warps;
    }

    __device__ static const std::uint64_t* sum_by_warp(std::uint64_t own) {
        return combine_by_warp(own, [](std::uint64_t a, std::uint64_t b) { return a + b; });
    }

    template <class Visit>
    __device__ __forceinline__ void each_token(Visit visit) const {
#pragma unroll 4
        for (Token token = threadIdx.x; token < vocabulary; token += sampling_threads)
            visit(logits[token], rank_of(logits[token], token));
    }

    __device__ Rank likeliest() const {
        const auto higher = [](Rank a, Rank b) { return a > b ? a : b; };
        Rank best = 0;
        each_token([&](float logit, Rank rank) {
            best = higher(best, fabsf(logit) < INFINITY ? rank : not_finite);
        });
        const Rank* of_warps = combine_by_warp(best, higher);
        for (int warp = 0; warp < sampling_warps; ++warp) best = higher(best, of_warps[warp]);
        return best;
    }

    /// At a temperature of 0 each token counts as one.
    __device__ std::uint64_t mass(float logit, float temperature) const {
        return temperature == 0 ? 1 : mass_of(exponential((logit - peak) / temperature));
    }

    __device__ std::uint64_t total_from(Rank lowest, float temperature) const {
        std::uint64_t own = 0, total = 0;
        each_token([&](float logit, Rank rank) { own += rank >= lowest ? mass(logit, temperature) : 0; });
        const std::uint64_t* of_warps = sum_by_warp(own);
        for (int warp = 0; warp < sampling_warps; ++warp) total += of_warps[warp];
        return total;
    }

    /// The rank of the last token that it takes to gather `wanted` mass, going from the likeliest down. It is
    /// found ten bits at a time, by a histogram with a bin for each thread.
    __device__ Rank rank_that_reaches(std::uint64_t wanted, float temperature) const {
        constexpr int digit_bits = 10;
        static_assert(1 << digit_bits == sampling_threads);
        // Shared memory has no quick atomic sum of 64 bits.
        __shared__ std::uint32_t low[sampling_threads], high[sampling_threads];
        const auto bin_mass = [&](int bin) { return std::uint64_t{high[bin]} << 32U | low[bin]; };
        Rank found = 0;
        for (int shift = 5 * digit_bits; shift >= 0; shift -= digit_bits) {
            low[threadIdx.x] = high[threadIdx.x] = 0;
            __syncthreads();
            each_token([&](float logit, Rank rank) {
                if (rank >> (shift + digit_bits) != found) return;
                const std::uint64_t added = mass(logit, temperature);
                const auto added_low = static_cast<std::uint32_t>(added);
                const auto bin = static_cast<int>((rank >> shift) % sampling_threads);
                const bool carries =
                    added_low != 0 && atomicAdd(&low[bin], added_low) + added_low < added_low;
                if (const auto added_high = static_cast<std::uint32_t>(added >> 32U) + int{carries};
                    added_high != 0)
                    atomicAdd(&high[bin], added_high);
            });
            __syncthreads();
            const std::uint64_t* of_warps = sum_by_warp(bin_mass(threadIdx.x));
            int warp = sampling_warps - 1;
            for (; warp > 0 && of_warps[warp] < wanted; --warp) wanted -= of_warps[warp];
            int bin = (warp + 1) * warp_threads - 1;
            for (; bin > 0 && bin_mass(bin) < wanted; --bin) wanted -= bin_mass(bin);
            found = found << digit_bits | bin;
            __syncthreads();
        }
        return found;
    }

    /// The lowest rank that top-k, and then top-p, keep.
    __device__ Rank lowest_kept(const SamplingRule& rule) const {
        const Rank lowest = rule.top_k > 0 && rule.top_k < vocabulary ? rank_that_reaches(rule.top_k, 0) : 0;
        if (rule.top_k <= 0 && rule.top_p >= 1) return lowest;
        const std::int64_t wanted = nucleus_mass(total_from(lowest, rule.temperature), rule.top_p);
        return rank_that_reaches(wanted > 0 ? wanted : 1, rule.temperature);
    }

    /// Walks the tokens by id. Each round gives every warp a part of the range, and keeps the part that was
    /// hit.
    __device__ Token draw(Rank lowest, const RowRequest& request) const {
        Token first = 0;
        std::uint64_t left = 0;
        for (int size = vocabulary; size > 1;) {
            const int part = divide_up(size, sampling_warps);
            const int begin = threadIdx.x / warp_threads * part;
            std::uint64_t own = 0;
#pragma unroll 4
            for (Token token = first + begin + threadIdx.x % warp_threads;
                 token < first + min(size, begin + part); token += warp_threads)
                own += rank_of(logits[token], token) >= lowest ? mass(logits[token], request.rule.temperature)
                                                               : 0;
            const std::uint64_t* of_warps = sum_by_warp(own);
            if (size == vocabulary) {
                for (int warp = 0; warp < sampling_warps; ++warp) left += of_warps[warp];
                left = __umul64hi(request.uniform, left);
            }
            int warp = 0;
            for (; left >= of_warps[warp]; ++warp) left -= of_warps[warp];
            first += warp * part;
            size = min(part, size - warp * part);
        }
        return first;
    }

    __device__ void list_likeliest(int count, Rank* ranks) const {
        __shared__ std::uint32_t listed;
        if (threadIdx.x == 0) listed = 0;
        const Rank lowest = rank_that_reaches(count, 0);
        each_token([&](float /*logit*/, Rank rank) {
            if (rank >= lowest) ranks[atomicAdd(&listed, 1U)] = rank;
        });
    }

    const float* logits;
    int vocabulary;
    float peak = 0;
};

__global__ void __launch_bounds__(sampling_threads)
    choose_kernel(const float* logits, int vocabulary, const RowRequest* requests, std::uint64_t* results,
                  int stride) {
    const RowRequest request = requests[blockIdx.x];
    const SamplingRule& rule = request.rule;
    RowSampler row{logits + std::ptrdiff_t{vocabulary} * blockIdx.x, vocabulary};
    std::uint64_t* result = results + std::ptrdiff_t{stride} * blockIdx.x;
    const Rank likeliest = row.likeliest();
    const bool is_finite = likeliest != not_finite;
    row.peak = logit_of(likeliest);
    Rank chosen = likeliest;
    if (is_finite && (rule.temperature > 0 || request.forced != not_forced)) {
        const Token token =
            request.forced != not_forced ? request.forced : row.draw(row.lowest_kept(rule), request);
        chosen = rank_of(row.logits[token], token);
    }
    const std::uint64_t total = is_finite && rule.logprobs ? row.total_from(0, 1) : 0;
    const int listed = is_finite ? rule.alternatives : 0;
    if (listed > 0) row.list_likeliest(listed, result + result_words);
    for (int i = result_words + listed + threadIdx.x; i < stride; i += sampling_threads) result[i] = 0;
    if (threadIdx.x > 0) return;
    result[likeliest_word] = likeliest;
    result[chosen_word] = chosen;
    result[total_mass_word] = total;
}

/// Only a few words for each row come back to the host.
class DeviceSampler {
public:
    std::vector<Choice> choose(const float* logits, int vocabulary, std::span<const Draw> draws) {
        if (draws.empty()) return {};
        std::vector<RowRequest> requests;
        int stride = result_words;
        for (const Draw& draw : draws) {
            SamplingRule& rule =
                requests.emplace_back(RowRequest{draw.rule, uniform_of(draw), draw.forced}).rule;
            rule.alternatives = rule.logprobs ? std::min(rule.alternatives, vocabulary) : 0;
            stride = std::max(stride, result_words + rule.alternatives);
        }
        requests_.upload<RowRequest>(requests);
        results_.reserve(sizeof(std::uint64_t) * stride * draws.size());
        launch(choose_kernel, draws.size(), sampling_threads, logits, vocabulary, requests_.as<RowRequest>(),
               results_.as<std::uint64_t>(), stride);
        std::vector<std::uint64_t> results = results_.download<std::uint64_t>(stride * draws.size());
        std::vector<Choice> choices;
        choices.reserve(requests.size());
        for (const RowRequest& request : requests)
            choices.push_back(read_choice(request.rule, &results[stride * choices.size()]));
        return choices;
    }

private:
    static Choice read_choice(const SamplingRule& rule, std::uint64_t* result) {
        if (result[likeliest_word] == not_finite) throw LogitNotFinite();
        if (!rule.logprobs) return {{token_of(result[chosen_word])}, {}};
        const LogSoftmax logprob(logit_of(result[likeliest_word]),
                                 static_cast<std::int64_t>(result[total_mass_word]));
        const auto scored = [&](Rank rank) { return ScoredToken{token_of(rank), logprob(logit_of(rank))}; };
        Choice choice{scored(result[chosen_word]), {}};
        const std::span<Rank> ranks(result + result_words, rule.alternatives);
        std::sort(ranks.rbegin(), ranks.rend());
        for (const Rank rank : ranks) choice.alternatives.push_back(scored(rank));
        return choice;
    }

    DeviceMemory requests_, results_;
};

}  // namespace isoprobe::kernels::cuda
