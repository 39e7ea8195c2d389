// Tensor-core steps with lanes across outputs. Where a step's largest exponent is moderate, its products are
// exact in fp32 and its terms fit 32-bit integers. Any other step is left to the scalar model.
#pragma once

#include "kernels/cpu/instruction_set.h"

namespace isoprobe::kernels {

template <class L>
class VectorTensorCore {
public:
    static void run(const ChainTask& task) {
        if (task.core->products == hopper.products) return run_chains<hopper.products>(task);
        run_chains<ampere.products>(task);
    }

private:
    using Floats = typename L::Floats;
    using Bits = typename L::Bits;
    using Ints = typename L::Ints;
    static constexpr int moderate = 60;

    template <int Products>
    struct Weights {
        Floats values[Products];
        Ints exponents[Products];
    };

    ISOPROBE_INLINE static Ints larger(Ints a, Ints b) { return a > b ? a : b; }
    ISOPROBE_INLINE static Ints as_ints(Bits x) { return __builtin_bit_cast(Ints, x); }
    ISOPROBE_INLINE static Bits as_bits(Ints x) { return __builtin_bit_cast(Bits, x); }
    ISOPROBE_INLINE static Floats as_value(Bits x) { return __builtin_convertvector(as_ints(x), Floats); }
    ISOPROBE_INLINE static Bits truncated(Floats x) { return as_bits(__builtin_convertvector(x, Ints)); }
    ISOPROBE_INLINE static Floats two_to(Ints exponent) { return L::floats(as_bits(exponent + 127) << 23U); }

    /// `aligning_exponent` of each lane.
    ISOPROBE_INLINE static Ints exponents_of(Floats x) {
        const Ints field = as_ints(L::bits(x) >> 23U & 0xffU);
        const Ints exponent = field == 0xff ? exponent_not_finite : larger(field, Ints{} + 1) - 127;
        return x == 0 ? exponent_of_zero : exponent;
    }

    template <int Products>
    static void run_chains(const ChainTask& task) {
        for (std::ptrdiff_t k = task.begin; k < task.end; k += Products) {
            for (std::ptrdiff_t half = 0; half < 2; ++half) {
                Weights<Products> weights;
                for (int i = 0; i < Products; ++i) {
                    const Bits pair = L::load_bits(task.panel + (k + i) * L::count);
                    weights.values[i] = half == 0 ? L::low_halves(pair) : L::high_halves(pair);
                    weights.exponents[i] = exponents_of(weights.values[i]);
                }
                step_rows(task, k, weights, task.sums + half * L::count);
            }
        }
    }

    /// One step of every row, in three short loops: a whole step is too long for a core to overlap with the
    /// next.
    template <int Products>
    ISOPROBE_INLINE static void step_rows(const ChainTask& task, std::ptrdiff_t k,
                                          const Weights<Products>& weights, float* sums) {
        constexpr std::ptrdiff_t stride = 2 * L::count;
        const std::ptrdiff_t rows = task.rows;
        const int fraction_bits = task.core->fraction_bits;
        Ints largest[most_chain_rows];
        Bits products[most_chain_rows];
        for (std::ptrdiff_t row = 0; row < rows; ++row) {
            const std::int32_t* exponents = task.exponents + row * task.inputs + k;
            Ints exponent = exponents_of(L::load(sums + row * stride));
#pragma GCC unroll 16
            for (int i = 0; i < Products; ++i)
                exponent = larger(exponent, weights.exponents[i] + exponents[i]);
            largest[row] = exponent < exponent_of_zero / 2 ? 0 : exponent;  // every term is zero
        }
        for (std::ptrdiff_t row = 0; row < rows; ++row) {
            const float* in = task.in + row * task.inputs + k;
            const Floats scale = two_to(fraction_bits - largest[row]);
            Bits sum{};
#pragma GCC unroll 16
            for (int i = 0; i < Products; ++i) sum += truncated(weights.values[i] * in[i] * scale);
            products[row] = sum;
        }
        for (std::ptrdiff_t row = 0; row < rows; ++row, sums += stride) {
            if (L::any((largest[row] < -moderate) | (largest[row] > moderate))) {
                step_each(*task.core, task.in + row * task.inputs + k, weights, sums);
            } else {
                L::store(sums, accumulate(L::load(sums), products[row], largest[row] - fraction_bits));
            }
        }
    }

    /// `products` counts units of 2^`unit`, and stays below 2^31. The accumulator can take the sum past that,
    /// but only if both have one sign, and never to 2^32: so the true sign is the majority of the three.
    ISOPROBE_INLINE static Floats accumulate(Floats accumulator, Bits products, Ints unit) {
        const Bits carried = truncated(accumulator * two_to(-unit));
        const Bits wrapped = products + carried;
        const Bits sign = ((products & carried) | (wrapped & (products | carried))) & 0x80000000U;
        Bits units = sign != 0 ? -wrapped : wrapped;
        units &= ~(units >> 24U);  // with the bit after the 24th cleared, rounding to nearest truncates
        const Floats magnitude = as_value(units >> 8U) * 256.0F + as_value(units & 0xffU);
        return L::floats(L::bits(magnitude * two_to(unit)) | sign);
    }

    template <int Products>
    [[gnu::cold, gnu::noinline]] static void step_each(const TensorCore& core, const float* in,
                                                       const Weights<Products>& weights, float* sums) {
        for (int lane = 0; lane < L::count; ++lane) {
            float column[Products];
            for (int i = 0; i < Products; ++i) column[i] = weights.values[i][lane];
            sums[lane] = tensor_core_dot(core, in, column, Products, sums[lane]);
        }
    }
};

}  // namespace isoprobe::kernels
