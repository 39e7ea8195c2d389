#pragma once

#include <algorithm>

#include "kernels/cpu/cpu_backend.h"
#include "kernels/cuda/attention.cuh"
#include "kernels/cuda/cublas.h"
#include "kernels/cuda/rowwise.cuh"
#include "kernels/model/host_backend.h"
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

inline Rows rows_of(const Tensor& tensor) {
    return {address_of<Bf16>(tensor), tensor.width};
}

inline CacheView layer_of(const KvCache& cache, int layer) {
    return {address_of<Bf16>(cache) + cache.offset_of(layer, 0), cache.page_size(), cache.block_size()};
}

/// Both modes. They differ in their matmul, and in where they cut the keys.
class CudaBackend final : public Backend {
public:
    CudaBackend(BackendInfo info, int multiprocessors, const CpuOptions& host)
        : info_(std::move(info)),
          invariant_(info_.kernels == "invariant"),
          multiprocessors_(multiprocessors),
          cublas_(invariant_ ? nullptr : open_cublas()),
          sampler_(make_invariant_cpu_backend(host)) {}

    BackendInfo info() const override { return info_; }

    std::unique_ptr<Matrix> make_matrix(std::span<const Bf16> weights, int outputs, int inputs) override {
        auto matrix = std::make_unique<OnDevice<Matrix>>();
        matrix->outputs = outputs;
        matrix->inputs = inputs;
        matrix->memory.upload<Bf16>(invariant_ ? pack(weights, outputs, inputs) : weights);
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
        cache->memory.reserve(sizeof(Bf16) * cache->page_size() * pages);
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
    }

    void embed(const Matrix& table, Tensor& out) override {
        launch(embed_kernel, batch_->rows(), block_threads, view_, address_of<Bf16>(table), invariant_,
               rows_of(out));
    }

    void rms_norm(const Tensor& in, int rows, const Tensor& gain, float epsilon, Tensor& out) override {
        launch(rms_norm_kernel, rows, block_threads, rows_of(in), address_of<Bf16>(gain), epsilon,
               rows_of(out));
    }

    void project(const Tensor& in, int rows, const Matrix& weights, Write write, Tensor& out) override {
        if (invariant_) {
            return launch_matmul({rows_of(in), rows, address_of<uint4>(weights), weights.outputs,
                                  address_of<void>(out), out.precision, write});
        }
        cublas_({weights.outputs, rows, weights.inputs, address_of<Bf16>(weights), address_of<Bf16>(in),
                 write == Write::AddToResidual ? 1.0F : 0.0F, address_of<void>(out), out.precision});
    }

    void rotate_and_cache(Tensor& qkv, const HeadParameters& heads, const Tensor& rope, KvCache& cache,
                          int layer) override {
        const ModelConfig& config = cache.config;
        launch(rotate_and_cache_kernel, dim3(batch_->rows(), config.heads + 2 * config.kv_heads),
               config.head_dim / 2,
               Rotation{config, view_, layer_of(cache, layer), rows_of(qkv), rows_of(rope),
                        heads.bias ? address_of<Bf16>(*heads.bias) : nullptr,
                        heads.gains ? address_of<Bf16>(*heads.gains) : nullptr});
    }

    void attend(const Tensor& qkv, const KvCache& cache, int layer, Tensor& out) override {
        constexpr int blocks_per_multiprocessor = 4;
        const ModelConfig& config = cache.config;
        const int rows = batch_->rows();
        const int splits_to_fill =
            divide_up(blocks_per_multiprocessor * multiprocessors_, rows * config.heads);
        Attention job{config,       view_,        layer_of(cache, layer),
                      rows_of(qkv), rows_of(out), invariant_ ? 1 : splits_to_fill,
                      nullptr};
        int spans = 1;
        for (const int position : batch_->positions)
            spans = std::max(spans, divide_up(position + 1, span_of(position + 1, job.wanted_splits)));
        if (splits_to_fill == 1 || spans == 1)
            return launch(merge_spans_kernel<false>, dim3(rows, config.heads), block_threads, job);

        scratch_.reserve(sizeof(Partial) * spans * rows * out.width);
        job.partials = scratch_.as<Partial>();
        launch(store_spans_kernel, dim3(rows, config.heads, spans), block_threads, job);
        launch(merge_spans_kernel<true>, dim3(rows, config.heads), config.head_dim, job);
    }

    void activate(const Tensor& gate_up, Tensor& out) override {
        launch(activate_kernel, dim3(batch_->rows(), divide_up(out.width, block_threads)), block_threads,
               rows_of(gate_up), rows_of(out));
    }

    void gather_logit_rows(const Tensor& in, Tensor& out) override {
        launch(gather_kernel, batch_->logit_rows.size(), block_threads, view_, rows_of(in), rows_of(out));
    }

    /// Plain greedy decoding stays on the device. For anything else the logits go to the host's sampler.
    std::vector<Choice> choose(const Tensor& logits, std::span<const Draw> draws) override {
        if (draws.empty()) return {};
        const int rows = static_cast<int>(draws.size());
        const auto is_greedy = [](const Draw& draw) {
            return draw.rule.temperature == 0 && !draw.rule.logprobs;
        };
        if (std::all_of(draws.begin(), draws.end(), is_greedy)) {
            scratch_.reserve(sizeof(Token) * rows);
            launch(greedy_kernel, rows, block_threads, address_of<float>(logits), logits.width,
                   scratch_.as<Token>());
            std::vector<Choice> choices;
            for (const Token token : scratch_.download<Token>(rows)) {
                if (token != logit_not_finite) choices.push_back({{token}, {}});
            }
            if (choices.size() == draws.size()) return choices;
        }
        const auto copy = sampler_->make_tensor(rows, logits.width, Precision::Float32);
        check(cudaMemcpy(row_of(*copy, 0), address_of<float>(logits), sizeof(float) * rows * logits.width,
                         cudaMemcpyDeviceToHost));
        return sampler_->choose(*copy, draws);
    }

private:
    BackendInfo info_;
    bool invariant_;
    int multiprocessors_;
    std::function<void(const Gemm&)> cublas_;
    std::unique_ptr<Backend> sampler_;
    const Batch* batch_ = nullptr;
    BatchView view_{};
    DeviceMemory batch_memory_, scratch_;
};

}  // namespace isoprobe::kernels::cuda
