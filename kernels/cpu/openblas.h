#pragma once

#include <string>

namespace isoprobe::kernels {

/// OpenBLAS, opened at run time so that the kernels build with a compiler alone.
class OpenBlas {
public:
    /// Throws std::runtime_error if it is not installed.
    static const OpenBlas& get();

    /// Its version and the kernels that it picked for this CPU.
    std::string description() const { return config_(); }
    /// For the whole process. It starts at 1.
    void set_threads(int threads) const { set_threads_(threads); }
    /// out[rows][outputs] = in[rows][inputs] × weights[outputs][inputs]ᵀ: sgemv for one row, else sgemm.
    void multiply(const float* in, int rows, const float* weights, int outputs, int inputs, float* out) const;

private:
    OpenBlas();

    void (*sgemm_)(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*,
                   int) = nullptr;
    void (*sgemv_)(int, int, int, int, float, const float*, int, const float*, int, float, float*,
                   int) = nullptr;
    void (*set_threads_)(int) = nullptr;
    const char* (*config_)() = nullptr;
};

}  // namespace isoprobe::kernels
