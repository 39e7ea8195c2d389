// The order of attention's sums, on every device.
#pragma once

#include "kernels/model/config.h"
#include "kernels/model/scalar.h"

namespace isoprobe::kernels {

/// Keys are reduced in spans of this size at absolute positions, and the spans are merged in order.
/// Prefill, decode, any chunking and a cached prefix are then the same sum.
inline constexpr int attention_span = 256;

/// The standard kernels fix the count of spans instead, as FlashDecoding does: the sum then follows the load.
ISOPROBE_INLINE int span_for_load(int keys, int wanted_splits) {
    return divide_up(keys, wanted_splits * page_tokens) * page_tokens;
}

/// One head's result over a span of keys is `head_dim` weighted values, the peak score and the total weight.
ISOPROBE_INLINE int partial_size(int head_dim) {
    return head_dim + 2;
}

ISOPROBE_INLINE void merge_partial(float* merged, const float* next, int head_dim) {
    const float peak = next[head_dim] > merged[head_dim] ? next[head_dim] : merged[head_dim];
    const float old_share = exponential(merged[head_dim] - peak);
    const float new_share = exponential(next[head_dim] - peak);
    for (int i = 0; i < head_dim; ++i) merged[i] = merged[i] * old_share + next[i] * new_share;
    merged[head_dim] = peak;
    merged[head_dim + 1] = merged[head_dim + 1] * old_share + next[head_dim + 1] * new_share;
}

ISOPROBE_INLINE void finish_partial(const float* merged, int head_dim, float* out) {
    const float total = merged[head_dim + 1];
    for (int i = 0; i < head_dim; ++i) out[i] = round_to_bf16(merged[i] / total);
}

}  // namespace isoprobe::kernels
