#include "kernels/cpu/openblas.h"

#include "kernels/model/shared_library.h"

namespace isoprobe::kernels {

OpenBlas::OpenBlas() {
    const SharedLibrary library("libopenblas.so.0",
                                "the standard kernels need OpenBLAS (package libopenblas0)");
    library.bind("cblas_sgemm", sgemm_);
    library.bind("cblas_sgemv", sgemv_);
    library.bind("openblas_set_num_threads", set_threads_);
    library.bind("openblas_get_config", config_);
    set_threads(1);
}

const OpenBlas& OpenBlas::get() {
    static const OpenBlas instance;
    return instance;
}

void OpenBlas::multiply(const float* in, int rows, const float* weights, int outputs, int inputs,
                        float* out) const {
    constexpr int row_major = 101;
    constexpr int as_stored = 111;
    constexpr int transposed = 112;
    if (rows == 1) {
        sgemv_(row_major, as_stored, outputs, inputs, 1, weights, inputs, in, 1, 0, out, 1);
    } else {
        sgemm_(row_major, as_stored, transposed, rows, outputs, inputs, 1, in, inputs, weights, inputs, 0,
               out, outputs);
    }
}

}  // namespace isoprobe::kernels
