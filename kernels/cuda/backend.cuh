#pragma once

#include <algorithm>

#include "kernels/cuda/attention_plan.cuh"
#include "kernels/cuda/cublas.h"
#include "kernels/cuda/decode_matmul.cuh"
#include "kernels/cuda/rowwise.cuh"
#include "kernels/cuda/sampling.cuh"
#include "kernels/cuda/tiled_matmul.cuh"
#include "kernels/model/weights.h"

namespace isoprobe::kernels::cuda {

template <class Kind>
struct OnDevice final : Kind {
    DeviceMemory memory;
};

template <class T, class Kind>
T* address_of(const Kind& resource) {
    return static_cast<const OnDevice<Kind>&>(resource).memory.template as<T>();
}

struct PairedMatrix : Matrix {
    Pairing pairing;
};

inline Rows rows_of(const Tensor& tensor) {
    return {address_of<Bf16>(tensor), tensor.width};
}

inline CacheView layer_of(const KvCache& cache, int layer) {
    return {address_of<Bf16>(cache) + cache.offset_of(layer, 0), cache.page_size(), cache.block_size()};
}

/// Both modes. They differ in their matmul, and in where they cut the keys.
class CudaBackend final : public Backend {
public:
    CudaBackend(BackendInfo info, int multiprocessors)
        : info_(std::move(info)),
          invariant_(info_.kernels == "invariant"),
          workspace_(multiprocessors),
          cublas_(invariant_ ? nullptr : open_cublas()) {}

    BackendInfo info() const override { return info_; }

    std::optional<std::size_t> free_device_bytes() const override {
        std::size_t free = 0, total = 0;
        check(cudaMemGetInfo(&free, &total));
        return free;
    }

    std::unique_ptr<Matrix> make_matrix(std::span<const Bf16> weights, int outputs, int inputs) override {
        return make_paired_matrix(weights, outputs, inputs, Pairing().distance);
    }

    std::unique_ptr<Matrix> make_paired_matrix(std::span<const Bf16> weights, int outputs, int inputs,
                                               int distance) override {
        auto matrix = std::make_unique<OnDevice<PairedMatrix>>();
        matrix->outputs = outputs;
        matrix->inputs = inputs;
        matrix->pairing = {distance};
        matrix->memory.upload<Bf16>(invariant_ ? pack(weights, outputs, inputs, matrix->pairing) : weights);
        return matrix;
    }

    std::unique_ptr<Tensor> make_tensor(int rows, int width, Precision precision) override {
        auto tensor = std::make_unique<OnDevice<Tensor>>();
        tensor->width = width;
        tensor->precision = precision;
        tensor->memory.reserve((precision == Precision::Float32 ? sizeof(float) : sizeof(Bf16)) * rows *
                               width);
        return tensor;
    }

    std::unique_ptr<KvCache> make_cache(const ModelConfig& config, int pages) override {
        auto cache = std::make_unique<OnDevice<KvCache>>();
        cache->config = config;
        const std::size_t bytes = sizeof(Bf16) * cache->page_size() * pages;
        cache->memory.reserve(bytes);
        // Attention fetches whole pages. What it must ignore is NaN, so that a slip shows.
        check(cudaMemset(cache->memory.as<void>(), 0xff, bytes));
        return cache;
    }

    void write(Tensor& tensor, std::span<const float> values) override {
        DeviceMemory& memory = static_cast<OnDevice<Tensor>&>(tensor).memory;
        if (tensor.precision == Precision::Float32) return memory.upload(values);
        std::vector<Bf16> rounded(values.size());
        for (std::size_t i = 0; i < values.size(); ++i) rounded[i] = to_bf16(values[i]);
        memory.upload<Bf16>(rounded);
    }

    std::vector<float> read(const Tensor& tensor, int rows) override {
        const DeviceMemory& memory = static_cast<const OnDevice<Tensor>&>(tensor).memory;
        const std::size_t count = static_cast<std::size_t>(rows) * tensor.width;
        return tensor.precision == Precision::Float32 ? memory.download<float>(count)
                                                      : to_floats(memory.download<Bf16>(count));
    }

    void begin_pass(const Batch& batch) override {
        std::vector<std::int32_t> joined;
        std::vector<std::size_t> starts;
        for (const auto* part :
             {&batch.tokens, &batch.positions, &batch.page_table_starts, &batch.pages, &batch.logit_rows}) {
            starts.push_back(joined.size());
            joined.insert(joined.end(), part->begin(), part->end());
        }
        batch_memory_.upload<std::int32_t>(joined);
        const auto* base = batch_memory_.as<std::int32_t>();
        view_ = {base, base + starts[1], base + starts[2], base + starts[3], base + starts[4]};
        batch_ = &batch;
        attention_.clear();
    }

    void embed(const Matrix& table, Tensor& out) override {
        launch(embed_kernel, batch_->rows(), block_threads, view_, address_of<Bf16>(paired(table)),
               invariant_, rows_of(out));
    }

    void rms_norm(const Tensor& in, int rows, const Tensor& gain, float epsilon, Tensor& out) override {
        launch(rms_norm_kernel, rows, block_threads, rows_of(in), address_of<Bf16>(gain), epsilon,
               rows_of(out));
    }

    void project(const Tensor& in, int rows, const Matrix& weights, Write write, Tensor& out) override {
        if (invariant_) return multiply(matmul_of(in, rows, weights, write, out));
        cublas_({weights.outputs, rows, weights.inputs, address_of<Bf16>(paired(weights)),
                 address_of<Bf16>(in), write == Write::AddToResidual ? 1.0F : 0.0F, address_of<void>(out),
                 out.precision});
    }

    void rotate_and_cache(Tensor& qkv, const HeadParameters& heads, const Tensor& rope, KvCache& cache,
                          int layer) override {
        const ModelConfig& config = cache.config;
        launch(rotate_and_cache_kernel, dim3(batch_->rows(), config.heads + 2 * config.kv_heads),
               config.head_dim / 2, rotation_of(qkv, heads, rope, cache, layer),
               heads.gains ? address_of<Bf16>(*heads.gains) : nullptr, config.norm_epsilon);
    }

    void attend(const Tensor& qkv, const KvCache& cache, int layer, Tensor& out) override {
        const ModelConfig& config = cache.config;
        attention_.launch_over({config.heads_per_kv(), config.head_dim, config.score_scale(), view_,
                                layer_of(cache, layer), rows_of(qkv), rows_of(out), nullptr},
                               *batch_, config.kv_heads, invariant_, workspace_);
    }

    void activate(const Tensor& gate_up, int rows, Tensor& out) override {
        launch(activate_kernel, dim3(rows, divide_up(out.width, block_threads)), block_threads,
               rows_of(gate_up), rows_of(out));
    }

    void scale(const Tensor& in, int rows, float factor, Write write, Tensor& out) override {
        launch(scale_kernel, dim3(rows, divide_up(out.width, block_threads)), block_threads,
               AnyRows{address_of<void>(in), in.precision}, factor, write,
               AnyRows{address_of<void>(out), out.precision}, out.width);
    }

    void begin_experts(std::span<const RoutedRow> routed) override { routed_.upload(routed); }

    void gather_routed_rows(const Tensor& in, int first, int count, Tensor& out) override {
        launch(gather_routed_kernel, count, block_threads, routed_.as<RoutedRow>() + first, rows_of(in),
               rows_of(out));
    }

    void add_routed_rows(const Tensor& in, int first, int count, Tensor& sums) override {
        launch(add_routed_kernel, count, block_threads, routed_.as<RoutedRow>() + first, rows_of(in),
               address_of<float>(sums));
    }

    void gather_logit_rows(const Tensor& in, Tensor& out) override {
        launch(gather_kernel, batch_->logit_rows.size(), block_threads, view_, rows_of(in), rows_of(out));
    }

    void project_and_rotate(const NormedRows& in, const Matrix& weights, Tensor& qkv,
                            const HeadParameters& heads, const Tensor& rope, KvCache& cache,
                            int layer) override {
        if (!invariant_) return Backend::project_and_rotate(in, weights, qkv, heads, rope, cache, layer);
        Matmul job = matmul_of(in.values, in.rows, weights, Write::Replace, qkv);
        job.rotation = rotation_of(qkv, heads, rope, cache, layer);
        // A head's norm needs all its sums, and no thread has those.
        if (!heads.gains) job.finish = Matmul::Finish::Rotate;
        normalise_and_multiply(in, job);
        if (heads.gains) rotate_and_cache(qkv, heads, rope, cache, layer);
    }

    void project_and_activate(const NormedRows& in, const Matrix& weights, Tensor& gate_up,
                              Tensor& out) override {
        if (!invariant_) return Backend::project_and_activate(in, weights, gate_up, out);
        Matmul job = matmul_of(in.values, in.rows, weights, Write::Replace, out);
        job.finish = Matmul::Finish::Activate;
        normalise_and_multiply(in, job);
    }

    std::vector<Choice> choose(const Tensor& logits, std::span<const Draw> draws) override {
        return sampler_.choose(address_of<float>(logits), logits.width, draws);
    }

private:
    static const PairedMatrix& paired(const Matrix& weights) {
        return static_cast<const PairedMatrix&>(weights);
    }

    static Matmul matmul_of(const Tensor& in, int rows, const Matrix& weights, Write write, Tensor& out) {
        return {rows_of(in),
                rows,
                address_of<uint4>(paired(weights)),
                weights.outputs,
                paired(weights).pairing,
                address_of<void>(out),
                out.precision,
                write};
    }

    Rotation rotation_of(Tensor& qkv, const HeadParameters& heads, const Tensor& rope, const KvCache& cache,
                         int layer) const {
        const ModelConfig& config = cache.config;
        return {config.heads,           config.kv_heads,
                config.head_dim,        view_,
                layer_of(cache, layer), rows_of(qkv),
                rows_of(rope),          heads.bias ? address_of<Bf16>(*heads.bias) : nullptr};
    }

    void multiply(const Matmul& job) const {
        job.rows <= most_decode_rows ? launch_decode_matmul(job, {}) : launch_tiled_matmul(job, workspace_);
    }

    void normalise_and_multiply(const NormedRows& in, Matmul job) {
        if (FusedNorm::fits(in.rows, in.values.width))
            return launch_decode_matmul(job, {address_of<Bf16>(in.gain), in.epsilon});
        rms_norm(in.values, in.rows, in.gain, in.epsilon, in.room);
        job.in = rows_of(in.room);
        multiply(job);
    }

    BackendInfo info_;
    bool invariant_;
    Workspace workspace_;
    std::function<void(const Gemm&)> cublas_;
    const Batch* batch_ = nullptr;
    BatchView view_{};
    DeviceMemory batch_memory_, routed_;
    AttentionPlan attention_;
    DeviceSampler sampler_;
};

}  // namespace isoprobe::kernels::cuda
