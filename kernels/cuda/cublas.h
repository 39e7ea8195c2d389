#pragma once

#include <functional>

#include "kernels/model/backend.h"

namespace isoprobe::kernels::cuda {

/// C = Aᵀ B + beta C in cuBLAS's column-major terms, on device memory. A is k × m and B is k × n, both bf16.
struct Gemm {
    int m, n, k;
    const Bf16* a;
    const Bf16* b;
    float beta;
    void* c;
    Precision precision;
};

/// Opens cuBLAS, which only the standard kernels need. Throws std::runtime_error if it is not installed.
std::function<void(const Gemm&)> open_cublas();

}  // namespace isoprobe::kernels::cuda
