// What the backends that run on the CPU share: their memory layout, and the operations without a sum.
#pragma once

#include "kernels/model/backend.h"
#include "kernels/model/host_memory.h"
#include "kernels/model/thread_pool.h"

namespace isoprobe::kernels {

/// Host tensors hold floats at either precision, so that kernels need not convert their inputs.
struct HostTensor : Tensor {
    explicit HostTensor(std::size_t count) : memory(count * sizeof(float)) {}
    HostMemory memory;
};

inline float* row_of(const Tensor& tensor, int row) {
    return static_cast<const HostTensor&>(tensor).memory.as<float>() + std::ptrdiff_t{row} * tensor.width;
}

struct HostMatrix : Matrix {
    virtual float weight(int output, int input) const = 0;
};

struct HostCache : KvCache {
    HostCache(const ModelConfig& shape, int pages);

    Bf16* keys(int page, int layer, int head) const {
        return memory.as<Bf16>() + page * page_size() + offset_of(layer, head);
    }
    Bf16* values(int page, int layer, int head) const { return keys(page, layer, head) + block_size(); }

    HostMemory memory;
};

class HostBackend : public Backend {
public:
    std::unique_ptr<Tensor> make_tensor(int rows, int width, Precision precision) override;
    std::unique_ptr<KvCache> make_cache(const ModelConfig& config, int pages) override;
    void write(Tensor& tensor, std::span<const float> values) override;
    std::vector<float> read(const Tensor& tensor, int rows) override;

    void begin_pass(const Batch& batch) override { batch_ = &batch; }
    void embed(const Matrix& table, Tensor& out) override;
    void rotate_and_cache(Tensor& qkv, const HeadParameters& heads, const Tensor& rope, KvCache& cache,
                          int layer) override;
    void gather_logit_rows(const Tensor& in, Tensor& out) override;
    void scale(const Tensor& in, int rows, float factor, Write write, Tensor& out) override;
    void begin_experts(std::span<const RoutedRow> routed) override { routed_ = routed; }
    void gather_routed_rows(const Tensor& in, int first, int count, Tensor& out) override;
    void add_routed_rows(const Tensor& in, int first, int count, Tensor& sums) override;
    std::vector<Choice> choose(const Tensor& logits, std::span<const Draw> draws) override;

protected:
    HostBackend(int threads, RelativeOdds relative_odds) : pool_(threads), relative_odds_(relative_odds) {}

    const Batch& batch() const { return *batch_; }
    ThreadPool& pool() { return pool_; }
    int threads() const { return pool_.threads(); }

    /// For work that is cheap per row: a few rows are not worth waking a thread for.
    template <class Task>
    void for_each_row(int rows, const Task& task) {
        constexpr int rows_per_task = 8;
        pool_.run(divide_up(rows, rows_per_task), [&](int index) {
            for (int row = index * rows_per_task; row < rows && row < (index + 1) * rows_per_task; ++row) {
                task(row);
            }
        });
    }

private:
    ThreadPool pool_;
    RelativeOdds relative_odds_;
    const Batch* batch_ = nullptr;
    std::span<const RoutedRow> routed_;
};

}  // namespace isoprobe::kernels
