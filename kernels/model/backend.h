// What the forward pass asks of a device. A backend owns all memory and chooses its layout, so the
// pass never sees a pointer, and a backend may queue its work until `read` or `choose`.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/model/batch.h"
#include "kernels/model/config.h"
#include "kernels/model/routing.h"
#include "kernels/model/sampling.h"
#include "kernels/model/scalar.h"

namespace isoprobe::kernels {

/// Memory that only the backend that made it can use.
struct Resource {
    Resource() = default;
    Resource(const Resource&) = delete;
    Resource& operator=(const Resource&) = delete;
    virtual ~Resource() = default;
};

enum class Precision { Bfloat16, Float32 };

/// Rows of activations or of small parameters.
struct Tensor : Resource {
    int width = 0;
    Precision precision = Precision::Bfloat16;
};

/// A weight matrix, packed for the backend's matmul.
struct Matrix : Resource {
    int outputs = 0;
    int inputs = 0;
};

/// Keys and values in pages. A page holds, for each layer and head, a block of keys as
/// [head_dim][page_tokens] and then one of values as [page_tokens][head_dim]. Both sums of attention can then
/// run across lanes.
struct KvCache : Resource {
    std::ptrdiff_t block_size() const { return std::ptrdiff_t{config.head_dim} * page_tokens; }
    std::ptrdiff_t offset_of(int layer, int head) const {
        return 2 * block_size() * (layer * config.kv_heads + head);
    }
    std::ptrdiff_t page_size() const { return offset_of(config.layers, 0); }

    ModelConfig config;
};

/// What some families do to each head before RoPE, in this order. Each is null where there is none.
struct HeadParameters {
    std::unique_ptr<Tensor> bias;   ///< a whole row of qkv
    std::unique_ptr<Tensor> gains;  ///< of an RMSNorm: `head_dim` for the queries, then as many for the keys
};

/// What `project` does with each fp32 sum, after rounding it to the output's precision.
enum class Write { Replace, AddToResidual };

/// What `Backend::project` stores for one sum.
template <class L = OneLane>
ISOPROBE_INLINE typename L::Floats projected(typename L::Floats sum, typename L::Floats old_value,
                                             Precision precision, Write write) {
    if (precision == Precision::Float32) return sum;
    const auto rounded = round_to_bf16<L>(sum);
    return write == Write::AddToResidual ? round_to_bf16<L>(old_value + rounded) : rounded;
}

/// The input of a fused operation, which is the RMSNorm of these rows.
struct NormedRows {
    const Tensor& values;
    int rows;
    const Tensor& gain;
    float epsilon;
    Tensor& room;  ///< for the norm, if the backend stores it
};

/// A fault after which the device cannot be used again in this process.
struct DeviceFailure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct BackendInfo {
    std::string kernels;     ///< "invariant", "standard" or "replay"
    std::string arithmetic;  ///< what the bits depend on, such as "fma"
    std::string device;      ///< for people; under "invariant" it does not affect the bits
};

class Backend {
public:
    virtual ~Backend() = default;
    virtual BackendInfo info() const = 0;
    /// Nothing for a backend that uses the host's memory.
    virtual std::optional<std::size_t> free_device_bytes() const { return std::nullopt; }

    /// `weights` is [outputs][inputs].
    virtual std::unique_ptr<Matrix> make_matrix(std::span<const Bf16> weights, int outputs, int inputs) = 0;
    /// The same, for a fused operation that joins each output with the one `distance` further on.
    virtual std::unique_ptr<Matrix> make_paired_matrix(std::span<const Bf16> weights, int outputs, int inputs,
                                                       int /*distance*/) {
        return make_matrix(weights, outputs, inputs);
    }
    virtual std::unique_ptr<Tensor> make_tensor(int rows, int width, Precision precision) = 0;
    virtual std::unique_ptr<KvCache> make_cache(const ModelConfig& config, int pages) = 0;
    virtual void write(Tensor& tensor, std::span<const float> values) = 0;
    virtual std::vector<float> read(const Tensor& tensor, int rows) = 0;

    /// The operations that take no row count run over this batch, which outlives the pass.
    virtual void begin_pass(const Batch& batch) = 0;
    virtual void embed(const Matrix& table, Tensor& out) = 0;
    virtual void rms_norm(const Tensor& in, int rows, const Tensor& gain, float epsilon, Tensor& out) = 0;
    virtual void project(const Tensor& in, int rows, const Matrix& weights, Write write, Tensor& out) = 0;
    /// Applies `heads` and then RoPE to `qkv` in place, and writes its keys and values to the cache.
    virtual void rotate_and_cache(Tensor& qkv, const HeadParameters& heads, const Tensor& rope,
                                  KvCache& cache, int layer) = 0;
    virtual void attend(const Tensor& qkv, const KvCache& cache, int layer, Tensor& out) = 0;
    /// A row of `gate_up` is the gate, then the up projection.
    virtual void activate(const Tensor& gate_up, int rows, Tensor& out) = 0;
    virtual void gather_logit_rows(const Tensor& in, Tensor& out) = 0;
    /// Stores each product as `project` stores a sum. `out` may be `in`.
    virtual void scale(const Tensor& in, int rows, float factor, Write write, Tensor& out) = 0;

    /// `first` and `count` of the next two name one expert's part of these, which outlive the layer.
    virtual void begin_experts(std::span<const RoutedRow> routed) = 0;
    virtual void gather_routed_rows(const Tensor& in, int first, int count, Tensor& out) = 0;
    /// Adds each row, times its weight, to the row that it came from. `sums` is fp32.
    virtual void add_routed_rows(const Tensor& in, int first, int count, Tensor& sums) = 0;

    /// These two give the bits of their steps, and need not store what lies between them.
    virtual void project_and_rotate(const NormedRows& in, const Matrix& weights, Tensor& qkv,
                                    const HeadParameters& heads, const Tensor& rope, KvCache& cache,
                                    int layer) {
        rms_norm(in.values, in.rows, in.gain, in.epsilon, in.room);
        project(in.room, in.rows, weights, Write::Replace, qkv);
        rotate_and_cache(qkv, heads, rope, cache, layer);
    }
    virtual void project_and_activate(const NormedRows& in, const Matrix& weights, Tensor& gate_up,
                                      Tensor& out) {
        rms_norm(in.values, in.rows, in.gain, in.epsilon, in.room);
        project(in.room, in.rows, weights, Write::Replace, gate_up);
        activate(gate_up, in.rows, out);
    }

    /// One token for each of the first `draws.size()` rows.
    virtual std::vector<Choice> choose(const Tensor& logits, std::span<const Draw> draws) = 0;
};

}  // namespace isoprobe::kernels
