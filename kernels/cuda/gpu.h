// The GPU as the rest of the program sees it. The CUDA code is in libisoprobe-cuda.so, which is opened at
// run time, so one build also runs where there is no driver.
#pragma once

#include <memory>
#include <string>

#include "kernels/model/backend.h"
#include "kernels/replay/tensor_core.h"

namespace isoprobe::kernels {

/// A small job is spread over the whole device by other kernels than a large one needs. `Never` lets a small
/// check reach those of large jobs.
enum class Spreading { AsNeeded, Never };

/// The first CUDA device. Every failure is a std::runtime_error.
class Gpu {
public:
    virtual ~Gpu() = default;
    virtual std::string description() const = 0;

    /// `family` only names the arithmetic: `find_family` learns which one the device has.
    virtual std::unique_ptr<Backend> make_invariant_backend(const TensorCore& family,
                                                            Spreading spreading) const = 0;
    /// cuBLAS, and attention split by the current load.
    virtual std::unique_ptr<Backend> make_standard_backend() const = 0;
    /// What the device's tensor cores make of these products, whose count is a multiple of 16.
    virtual float mma_chain(std::span<const Bf16> a, std::span<const Bf16> b, float accumulator) const = 0;
    /// The rate of a large copy on the device, counting bytes read and bytes written.
    virtual double memory_gb_per_s(std::size_t bytes) const = 0;
};

/// Opens the library beside this program, or the one that ISOPROBE_CUDA_LIBRARY names.
/// Throws std::runtime_error with the reason if there is no GPU to use.
const Gpu& open_gpu();

}  // namespace isoprobe::kernels

/// The library's one entry point.
extern "C" [[gnu::visibility("default")]] const isoprobe::kernels::Gpu* isoprobe_open_gpu();
