#pragma once

#include "kernels/cpu/cpu_backend.h"
#include "kernels/model/attention.h"
#include "kernels/model/host_backend.h"

namespace isoprobe::kernels {

/// The operations that the CPU modes share. They differ in their matmul, and in where they cut the keys.
class VectorBackend : public HostBackend {
public:
    void rms_norm(const Tensor& in, int rows, const Tensor& gain, float epsilon, Tensor& out) override;
    void attend(const Tensor& qkv, const KvCache& cache, int layer, Tensor& out) override;
    void activate(const Tensor& gate_up, int rows, Tensor& out) override;

protected:
    explicit VectorBackend(const CpuOptions& options)
        : HostBackend(options.threads, options.instructions->relative_odds),
          instructions_(*options.instructions) {}

    /// How many keys to reduce at a time, a multiple of `page_tokens`, for a row that sees `keys` of them,
    /// when cutting each row in `wanted_splits` would keep every thread busy.
    virtual int span_size(int /*keys*/, int /*wanted_splits*/) const { return attention_span; }

    const InstructionSet& instructions() const { return instructions_; }
    std::string describe_device() const;

private:
    const InstructionSet& instructions_;
};

}  // namespace isoprobe::kernels
