#include "kernels/cuda/cublas.h"

#include <cublas_v2.h>

#include "kernels/model/shared_library.h"

namespace isoprobe::kernels::cuda {
namespace {

using GemmEx = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                  const void*, const void*, cudaDataType, int, const void*, cudaDataType, int,
                                  const void*, void*, cudaDataType, int, cublasComputeType_t,
                                  cublasGemmAlgo_t);
// The header overloads the name, so this compiles only if one of its forms has the type.
static_assert(std::is_pointer_v<decltype(static_cast<GemmEx>(cublasGemmEx))>);

void require_success(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        throw DeviceFailure("cuBLAS failed with status " + std::to_string(status));
}

}  // namespace

std::function<void(const Gemm&)> open_cublas() {
    // The library's RUNPATH adds the folder of the toolkit that built it.
    const SharedLibrary library("libcublas.so." + std::to_string(CUBLAS_VER_MAJOR),
                                "the standard kernels need cuBLAS on a GPU");
    decltype(&cublasCreate_v2) create = nullptr;
    decltype(&cublasDestroy_v2) destroy = nullptr;
    GemmEx gemm_ex = nullptr;
    library.bind("cublasCreate_v2", create);
    library.bind("cublasDestroy_v2", destroy);
    library.bind("cublasGemmEx", gemm_ex);
    cublasHandle_t created = nullptr;
    require_success(create(&created));
    return [gemm_ex, handle = std::shared_ptr<cublasContext>(created, destroy)](const Gemm& gemm) {
        const float alpha = 1;
        require_success(gemm_ex(handle.get(), CUBLAS_OP_T, CUBLAS_OP_N, gemm.m, gemm.n, gemm.k, &alpha,
                                gemm.a, CUDA_R_16BF, gemm.k, gemm.b, CUDA_R_16BF, gemm.k, &gemm.beta, gemm.c,
                                gemm.precision == Precision::Float32 ? CUDA_R_32F : CUDA_R_16BF, gemm.m,
                                CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    };
}

}  // namespace isoprobe::kernels::cuda
