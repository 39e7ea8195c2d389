// The vector kernels of one instruction set, behind plain function pointers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/model/backend.h"
#include "kernels/replay/tensor_core.h"

namespace isoprobe::kernels {

/// Weights are packed in panels of 2 × lanes outputs. A panel has `lanes` words for each input; a word
/// holds output j in its low half and output lanes + j in its high half, so a shift and a mask widen them.
struct MatmulTask {
    const float* in;
    int rows;
    int inputs;
    int outputs;
    const std::uint32_t* panels;
    int first_panel;
    int end_panel;
    float* out;
    Precision precision;
    Write write;
    const std::uint32_t* in_pairs = nullptr;  ///< the same inputs from `pair_inputs`, if it took them all
};

inline constexpr int most_chain_rows = 32;

/// Continues a chain of tensor-core steps from input `begin` to `end`, for each row and each output of a
/// panel.
struct ChainTask {
    const TensorCore* core;
    const float* in;
    const std::int32_t* exponents;  ///< `aligning_exponent` of each of `in`
    int rows;
    int inputs;
    const std::uint32_t* panel;
    int begin;
    int end;
    float* sums;  ///< [rows][2 × lanes]
};

/// The query heads that share one key-value head, over the keys from `begin`, a page boundary, to `end`.
struct AttentionTask {
    const float* queries;
    int heads;
    int head_dim;
    const Bf16* keys;  ///< this head's block in page 0
    const Bf16* values;
    std::ptrdiff_t page_size;
    const std::int32_t* pages;
    float scale;
    int begin;
    int end;
    float* scores;    ///< scratch for `attention_scratch(end - begin)` floats
    float* partials;  ///< receives a partial for each head
};

inline constexpr int heads_per_tile = 3;
inline constexpr int attention_tile = 2 * page_tokens;

constexpr int attention_scratch(int keys) {
    return heads_per_tile * (keys + attention_tile);
}

struct InstructionSet {
    const char* name;
    int lanes;
    void (*matmul)(const MatmulTask& task);
    void (*tensor_core_chains)(const ChainTask& task);
    void (*store_sums)(const float* sums, int count, Precision precision, Write write, float* out);
    void (*attend)(const AttentionTask& task);
    void (*rms_norm)(const float* in, const float* gain, int width, float epsilon, float* out);
    void (*activate)(const float* gate, const float* up, int width, float* out);
    RelativeOdds relative_odds;
    /// Reads whole cache lines as fast as it can, to measure the memory's bandwidth.
    std::uint32_t (*scan)(const std::uint32_t* words, std::size_t count, int streams);
    /// Does `count` fused multiply-adds in registers, to measure the cores' limit.
    float (*spin_fmas)(std::int64_t count);
    /// Only where one instruction multiplies two bf16 inputs. It puts an even input in the high half of a
    /// word, and the next in the low half. False unless each is a finite bf16 value that is zero or has at
    /// least that biased exponent. `count` is a multiple of 2 × lanes.
    bool (*pair_inputs)(const float* in, int count, int least_exponent, std::uint32_t* pairs) = nullptr;
};

/// The sets that this CPU can run, fastest first.
std::vector<const InstructionSet*> supported_instruction_sets();

extern const InstructionSet portable_instructions;
#ifdef __x86_64__
extern const InstructionSet avx2_instructions;
extern const InstructionSet avx512_instructions;
extern const InstructionSet avx512_bf16_instructions;
#elif defined(__aarch64__)
extern const InstructionSet neon_instructions;
#endif

}  // namespace isoprobe::kernels
