#include "kernels/model/host_backend.h"

#include <algorithm>
#include <exception>

namespace isoprobe::kernels {
namespace {

void adjust_heads(float* qkv, const HeadParameters& heads, const ModelConfig& config) {
    for (int i = 0; heads.bias && i < config.qkv_width(); ++i)
        qkv[i] = round_to_bf16(qkv[i] + row_of(*heads.bias, 0)[i]);
    const int dim = config.head_dim;
    for (int head = 0; heads.gains && head < config.heads + config.kv_heads; ++head, qkv += dim) {
        const float* gain = row_of(*heads.gains, 0) + (head < config.heads ? 0 : dim);
        const float inverse = inverse_rms(sum_of_squares(qkv, dim), dim, config.norm_epsilon);
        for (int i = 0; i < dim; ++i) qkv[i] = normalised(qkv[i], inverse, gain[i]);
    }
}

}  // namespace

HostCache::HostCache(const ModelConfig& shape, int pages)
    : memory(sizeof(Bf16) * 2 * shape.kv_width() * shape.layers * page_tokens * pages) {
    config = shape;
}

std::unique_ptr<Tensor> HostBackend::make_tensor(int rows, int width, Precision precision) {
    auto tensor = std::make_unique<HostTensor>(static_cast<std::size_t>(rows) * width);
    tensor->width = width;
    tensor->precision = precision;
    return tensor;
}

std::unique_ptr<KvCache> HostBackend::make_cache(const ModelConfig& config, int pages) {
    return std::make_unique<HostCache>(config, pages);
}

void HostBackend::write(Tensor& tensor, std::span<const float> values) {
    std::ranges::copy(values, row_of(tensor, 0));
}

std::vector<float> HostBackend::read(const Tensor& tensor, int rows) {
    return {row_of(tensor, 0), row_of(tensor, rows)};
}

void HostBackend::embed(const Matrix& table, Tensor& out) {
    const auto& matrix = static_cast<const HostMatrix&>(table);
    for_each_row(batch().rows(), [&](int row) {
        for (int i = 0; i < out.width; ++i) row_of(out, row)[i] = matrix.weight(batch().tokens[row], i);
    });
}

void HostBackend::rotate_and_cache(Tensor& qkv, const HeadParameters& heads, const Tensor& rope,
                                   KvCache& cache, int layer) {
    const auto& pages = static_cast<const HostCache&>(cache);
    const ModelConfig& config = cache.config;
    const std::ptrdiff_t dim = config.head_dim;
    for_each_row(batch().rows(), [&](int row) {
        adjust_heads(row_of(qkv, row), heads, config);
        const int position = batch().positions[row];
        const float* cosines = row_of(rope, position);
        const float* sines = cosines + dim / 2;
        for (int head = 0; head < config.heads + config.kv_heads; ++head) {
            float* values = row_of(qkv, row) + head * dim;
            for (int i = 0; i < dim / 2; ++i)
                rotate_pair(values[i], values[dim / 2 + i], cosines[i], sines[i]);
        }
        const int page = batch().page_table(row)[position / page_tokens];
        const int slot = position % page_tokens;
        for (int head = 0; head < config.kv_heads; ++head) {
            const float* key = row_of(qkv, row) + config.query_width() + head * dim;
            const float* value = key + config.kv_width();
            Bf16* cached_key = pages.keys(page, layer, head) + slot;
            Bf16* cached_value = pages.values(page, layer, head) + slot * dim;
            for (std::ptrdiff_t i = 0; i < dim; ++i) cached_key[i * page_tokens] = to_bf16(key[i]);
            for (std::ptrdiff_t i = 0; i < dim; ++i) cached_value[i] = to_bf16(value[i]);
        }
    });
}

void HostBackend::gather_logit_rows(const Tensor& in, Tensor& out) {
    int next = 0;
    for (const int row : batch().logit_rows) std::copy_n(row_of(in, row), in.width, row_of(out, next++));
}

void HostBackend::scale(const Tensor& in, int rows, float factor, Write write, Tensor& out) {
    for_each_row(rows, [&](int row) {
        std::transform(row_of(in, row), row_of(in, row + 1), row_of(out, row), row_of(out, row),
                       [factor, write, precision = out.precision](float value, float old) {
                           return projected(value * factor, old, precision, write);
                       });
    });
}

void HostBackend::gather_routed_rows(const Tensor& in, int first, int count, Tensor& out) {
    for_each_row(count, [&](int row) {
        std::copy_n(row_of(in, routed_[first + row].row), in.width, row_of(out, row));
    });
}

void HostBackend::add_routed_rows(const Tensor& in, int first, int count, Tensor& sums) {
    for_each_row(count, [&](int row) {
        const RoutedRow own = routed_[first + row];
        float* sum = row_of(sums, own.row);
        if (own.is_first) std::fill_n(sum, in.width, 0.0F);
        std::transform(row_of(in, row), row_of(in, row + 1), sum, sum,
                       [own](float value, float old) { return old + own.weight * value; });
    });
}

std::vector<Choice> HostBackend::choose(const Tensor& logits, std::span<const Draw> draws) {
    std::vector<Choice> choices(draws.size());
    std::vector<std::exception_ptr> failures(draws.size());
    pool_.run(static_cast<int>(draws.size()), [&](int row) {
        try {
            choices[row] =
                choose_token({row_of(logits, row), row_of(logits, row + 1)}, draws[row], relative_odds_);
        } catch (...) {
            failures[row] = std::current_exception();
        }
    });
    for (const std::exception_ptr& failure : failures) {
        if (failure) std::rethrow_exception(failure);
    }
    return choices;
}

}  // namespace isoprobe::kernels
