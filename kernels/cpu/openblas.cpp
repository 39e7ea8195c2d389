#include "kernels/cpu/openblas.h"

#include <dlfcn.h>

#include <stdexcept>

namespace isoprobe::kernels {
namespace {

template <class Function>
void bind(void* library, const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr) throw std::runtime_error(std::string("the installed OpenBLAS lacks ") + name);
}

}  // namespace

OpenBlas::OpenBlas() {
    void* library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
        throw std::runtime_error(std::string("the standard kernels need OpenBLAS (package libopenblas0): ") +
                                 dlerror());
    }
    bind(library, "cblas_sgemm", sgemm_);
    bind(library, "cblas_sgemv", sgemv_);
    bind(library, "openblas_set_num_threads", set_threads_);
    bind(library, "openblas_get_config", config_);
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
