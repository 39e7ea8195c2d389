#include "kernels/cpu/vector_backend.h"

#include <algorithm>

namespace isoprobe::kernels {
namespace {

/// The query heads of one row that share a key-value head. Neighbouring indices are rows of one head, which
/// in a prefill read the same keys.
class HeadGroup {
public:
    HeadGroup(const Batch& batch, const Tensor& qkv, const HostCache& cache, int layer, int index)
        : row_(index % batch.rows()), keys_(batch.positions[row_] + 1) {
        const ModelConfig& config = cache.config;
        const int head = index / batch.rows();
        offset_ = head * config.heads_per_kv() * config.head_dim;
        task_ = {row_of(qkv, row_) + offset_, config.heads_per_kv(),        config.head_dim,
                 cache.keys(0, layer, head),  cache.values(0, layer, head), cache.page_size(),
                 batch.page_table(row_),      config.score_scale()};
    }

    int keys() const { return keys_; }
    std::size_t partials_size() const {
        return static_cast<std::size_t>(task_.heads) * partial_size(task_.head_dim);
    }

    void reduce(const InstructionSet& instructions, int begin, int span, float* partials) const {
        thread_local std::vector<float> scores;
        scores.resize(std::max<std::size_t>(scores.size(), attention_scratch(span)));
        AttentionTask task = task_;
        task.begin = begin;
        task.end = std::min(keys_, begin + span);
        task.scores = scores.data();
        task.partials = partials;
        instructions.attend(task);
    }

    /// Merges the partials of `spans` consecutive spans, in order, into the output.
    void finish(float* partials, int spans, Tensor& out) const {
        const int dim = task_.head_dim;
        for (std::ptrdiff_t head = 0; head < task_.heads; ++head) {
            float* merged = partials + head * partial_size(dim);
            for (int span = 1; span < spans; ++span)
                merge_partial(merged, merged + span * partials_size(), dim);
            finish_partial(merged, dim, row_of(out, row_) + offset_ + head * dim);
        }
    }

private:
    int row_;
    int keys_;
    int offset_ = 0;
    AttentionTask task_{};
};

}  // namespace

std::string VectorBackend::describe_device() const {
    return std::string("cpu, ") + instructions_.name + ", " + std::to_string(threads()) +
           (threads() == 1 ? " thread" : " threads");
}

void VectorBackend::rms_norm(const Tensor& in, int rows, const Tensor& gain, float epsilon, Tensor& out) {
    for_each_row(rows, [&](int row) {
        instructions_.rms_norm(row_of(in, row), row_of(gain, 0), in.width, epsilon, row_of(out, row));
    });
}

void VectorBackend::activate(const Tensor& gate_up, int rows, Tensor& out) {
    for_each_row(rows, [&](int row) {
        const float* gate = row_of(gate_up, row);
        instructions_.activate(gate, gate + out.width, out.width, row_of(out, row));
    });
}

void VectorBackend::attend(const Tensor& qkv, const KvCache& cache, int layer, Tensor& out) {
    const int groups = batch().rows() * cache.config.kv_heads;
    const auto group_at = [&](int index) {
        return HeadGroup(batch(), qkv, static_cast<const HostCache&>(cache), layer, index);
    };
    constexpr int tasks_per_thread = 4;
    const int wanted_splits = threads() == 1 ? 1 : divide_up(tasks_per_thread * threads(), groups);

    if (wanted_splits == 1) {
        pool().run(groups, [&](int index) {
            const HeadGroup group = group_at(index);
            const int size = span_size(group.keys(), 1);
            const int spans = divide_up(group.keys(), size);
            thread_local std::vector<float> partials;
            partials.resize(spans * group.partials_size());
            for (int span = 0; span < spans; ++span) {
                group.reduce(instructions_, span * size, size, &partials[span * group.partials_size()]);
            }
            group.finish(partials.data(), spans, out);
        });
        return;
    }

    // Too few rows to fill the threads, so each span becomes a task.
    struct Span {
        HeadGroup group;
        int begin;
        int size;
    };
    std::vector<Span> spans;
    for (int index = 0; index < groups; ++index) {
        const HeadGroup group = group_at(index);
        const int size = span_size(group.keys(), wanted_splits);
        for (int begin = 0; begin < group.keys(); begin += size) spans.push_back({group, begin, size});
    }
    const std::size_t stride = spans.front().group.partials_size();
    std::vector<float> partials(spans.size() * stride);
    pool().run(static_cast<int>(spans.size()), [&](int index) {
        const Span& span = spans[index];
        span.group.reduce(instructions_, span.begin, span.size, &partials[index * stride]);
    });
    for (std::size_t index = 0; index < spans.size(); ++index) {
        const Span& span = spans[index];
        if (span.begin == 0)
            span.group.finish(&partials[index * stride], divide_up(span.group.keys(), span.size), out);
    }
}

}  // namespace isoprobe::kernels
