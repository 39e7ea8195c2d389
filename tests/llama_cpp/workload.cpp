#include "tests/llama_cpp/workload.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/check/bench.h"

namespace isoprobe::side_by_side {

std::string Workload::name() const {
    if (chunk > 1) return fmt::format("prefill of {}", chunk);
    return fmt::format("decode, {} after {}", sequences, cached);
}

std::vector<Token> Workload::tokens(int sequence, int vocabulary) const {
    std::vector<Token> all = kernels::seeded_tokens(1 + sequence, length(), vocabulary);
    std::ranges::copy(kernels::seeded_tokens(0, cached, vocabulary), all.begin());
    return all;
}

Cost cost_of(const Workload& workload, const kernels::ModelConfig& shape) {
    const auto weight_bytes = static_cast<double>(kernels::weight_bytes(shape));
    const double output_weights = 1.0 * shape.vocabulary * shape.hidden;
    const double layer_weights = (weight_bytes / sizeof(kernels::Bf16) - output_weights) / shape.layers;
    double products = 0;
    double bytes = 0;
    for (int position = workload.cached; position < workload.length(); ++position) {
        const double keys = position + 1;
        const double per_layer = layer_weights + 2 * keys * shape.query_width();
        if ((position + 1 - workload.cached) % workload.chunk != 0) {
            // With no logits to give, the last layer owes only its keys and values.
            products += per_layer * (shape.layers - 1) + 2.0 * shape.kv_width() * shape.hidden;
            continue;
        }
        products += per_layer * shape.layers + output_weights;
        bytes += weight_bytes +
                 keys * workload.sequences * 2 * shape.kv_width() * shape.layers * sizeof(kernels::Bf16);
    }
    return {2 * products * workload.sequences / 1e9, bytes / 1e9};
}

}  // namespace isoprobe::side_by_side
