#include "kernels/check/bench_plan.h"

#include <algorithm>
#include <numeric>

namespace isoprobe::kernels {

Batch Workload::batch(int vocabulary, int first_page) const {
    Batch made;
    std::vector<std::int32_t> pages(pages_each());
    for (int sequence = 0; sequence < sequences; ++sequence) {
        std::iota(pages.begin(), pages.end(), first_page + sequence * pages_each());
        made.add(seeded_tokens(first_page + sequence, tokens, vocabulary), position, pages, 1);
    }
    return made;
}

std::vector<Workload> BenchPlan::workloads() const {
    constexpr int largest_chunk = 2048, most_cached_tokens = 65536;
    std::vector<Workload> all;
    for (const int context : contexts) {
        const int chunk = std::min(context, largest_chunk);
        all.push_back({1, context - chunk, chunk});
        for (const int count : decode_batches) {
            if (count * context <= most_cached_tokens) all.push_back({count, context, 1});
        }
    }
    return all;
}

Capacity BenchPlan::capacity() const {
    Capacity needed{page_tokens, decode_batches.back(), 0};
    for (const Workload& each : workloads()) {
        needed.rows = std::max(needed.rows, each.sequences * each.tokens);
        needed.pages = std::max(needed.pages, each.sequences * each.pages_each());
    }
    return needed;
}

std::vector<Batch> BenchPlan::batches_that_fill_the_cache() const {
    const Capacity room = capacity();
    const int pages_each = room.rows / page_tokens;
    std::vector<Batch> fills;
    for (int page = 0; page < room.pages; page += pages_each)
        fills.push_back(
            Workload{1, 0, std::min(pages_each, room.pages - page) * page_tokens}.batch(16, page));
    return fills;
}

BenchPlan gpu_bench_plan() {
    BenchPlan plan{.matmuls = {"8 layers of Llama-3-8B", llama3_8b_shape},
                   .batches = {1, 8, 32, 128, 512, 4096},
                   .models = {{"SmolLM2-135M", smollm2_shape}, {"Llama-3-8B", llama3_8b_shape}},
                   .decode_batches = {1, 8, 64},
                   .contexts = {128, 1024, 8000},
                   .is_detailed = true,
                   .warm_up = WarmUp::WithoutRest};
    plan.matmuls.shape.layers = 8;
    return plan;
}

}  // namespace isoprobe::kernels
