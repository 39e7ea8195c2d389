#include "kernels/check/attention_bench.h"

#include <sstream>

#include "kernels/check/timing.h"

namespace isoprobe::kernels {

std::string time_attention(const BenchPlan& plan, Backend& backend) {
    constexpr int passes = 8;  // so that waiting for the device is a small part
    const ModelConfig& shape = plan.matmuls.shape;
    const Capacity capacity = plan.capacity();
    const auto cache = backend.make_cache(shape, capacity.pages);
    const auto rope = backend.make_tensor(shape.context, shape.head_dim, Precision::Bfloat16);
    const auto qkv = backend.make_tensor(capacity.rows, shape.qkv_width(), Precision::Bfloat16);
    const auto out = backend.make_tensor(capacity.rows, shape.query_width(), Precision::Bfloat16);
    backend.write(*rope, rope_table(shape));
    backend.write(
        *qkv, to_floats(seeded_values(1, static_cast<std::size_t>(capacity.rows) * shape.qkv_width(), 1)));
    for (const Batch& batch : plan.batches_that_fill_the_cache()) {
        backend.begin_pass(batch);
        for (int layer = 0; layer < shape.layers; ++layer)
            backend.rotate_and_cache(*qkv, {}, *rope, *cache, layer);
    }
    std::ostringstream table;
    table << "heads,kv_heads,head_dim,layers,sequences,queries,keys,microseconds\n";
    for (const Workload& workload : plan.workloads()) {
        const Batch batch = workload.batch(1);
        backend.begin_pass(batch);
        const TimedJob attend = [&] {
            for (int call = 0; call < passes * shape.layers; ++call)
                backend.attend(*qkv, *cache, call % shape.layers, *out);
            backend.read(*out, 1);
        };
        const double seconds = time_in_turn({attend}, plan.repeats, plan.warm_up)[0].median;
        table << shape.heads << ',' << shape.kv_heads << ',' << shape.head_dim << ',' << shape.layers << ','
              << workload.sequences << ',' << workload.tokens << ',' << workload.position + workload.tokens
              << ',' << 1e6 * seconds / passes / shape.layers << '\n';
    }
    return table.str();
}

}  // namespace isoprobe::kernels
