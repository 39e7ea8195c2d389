#include "kernels/check/bench.h"

#include <algorithm>
#include <functional>
#include <iomanip>
#include <map>
#include <sstream>

#include "kernels/check/cpu_limits.h"
#include "kernels/check/gpu_check.h"
#include "kernels/cpu/openblas.h"

namespace isoprobe::kernels {
namespace {

/// The outputs, inputs and count of each kind of matrix that one forward pass multiplies by.
std::vector<std::array<int, 3>> matrices_of(const ModelConfig& shape) {
    const int mlps = shape.layers * std::max(1, shape.experts.per_token);
    return {{shape.qkv_width(), shape.hidden, shape.layers},
            {shape.hidden, shape.query_width(), shape.layers},
            {2 * shape.mlp, shape.hidden, mlps},
            {shape.hidden, shape.mlp, mlps},
            {shape.vocabulary, shape.hidden, 1}};
}

class MatmulPass {
public:
    MatmulPass(const BenchPlan& plan, std::unique_ptr<Backend> backend)
        : backend_(std::move(backend)), fence_(backend_->make_tensor(1, 1, Precision::Float32)) {
        const int rows = plan.batches.back();
        for (const auto& [outputs, inputs, count] : matrices_of(plan.matmuls.shape)) {
            Shape& shape = shapes_.emplace_back();
            shape.in = backend_->make_tensor(rows, inputs, Precision::Bfloat16);
            shape.out = backend_->make_tensor(rows, outputs, Precision::Bfloat16);
            backend_->write(*shape.in,
                            to_floats(seeded_values(1, static_cast<std::size_t>(rows) * inputs, 1)));
            const std::vector<Bf16> values = seeded_weights(1)("matrix", {outputs, inputs});
            for (int copy = 0; copy < count; ++copy)
                shape.matrices.push_back(backend_->make_matrix(values, outputs, inputs));
        }
    }

    /// Every shape, or only the one with this index.
    void run(int rows, std::optional<std::size_t> only = {}) {
        for (const Shape& shape : only ? std::span(shapes_).subspan(*only, 1) : std::span(shapes_)) {
            for (const auto& matrix : shape.matrices)
                backend_->project(*shape.in, rows, *matrix, Write::Replace, *shape.out);
        }
        backend_->read(*fence_, 1);  // waits for what the backend has queued
    }

private:
    struct Shape {
        std::unique_ptr<Tensor> in, out;
        std::vector<std::unique_ptr<Matrix>> matrices;
    };

    std::unique_ptr<Backend> backend_;
    std::unique_ptr<Tensor> fence_;
    std::vector<Shape> shapes_;
};

struct Rivals {
    BackendMaker invariant;
    BackendMaker standard;
    std::function<void(int rows)> other_peer;  ///< optional; the faster peer counts
};

void time_matmuls(const BenchPlan& plan, const Rivals& rivals, BenchResult& result) {
    MatmulPass invariant(plan, rivals.invariant());
    MatmulPass standard(plan, rivals.standard());
    const double gigabytes = static_cast<double>(weight_bytes(plan.matmuls.shape)) / 1e9;
    for (const int batch : plan.batches) {
        std::vector<TimedJob> jobs{[&] { invariant.run(batch); }, [&] { standard.run(batch); }};
        if (rivals.other_peer) jobs.emplace_back([&] { rivals.other_peer(batch); });
        const std::vector<Timing> timings = time_in_turn(jobs, plan.repeats, plan.warm_up);
        const double ours = timings[0].median;
        const double peer = std::min(timings[1].median, timings.back().median);
        const double gigaflop = gigabytes * batch;  // two operations for each two-byte weight
        result.matmul.push_back({batch, gigaflop / ours, gigaflop / peer, gigabytes / ours});
    }
    const std::vector<std::array<int, 3>> matrices = matrices_of(plan.matmuls.shape);
    for (std::size_t index = 0; plan.is_detailed && index < matrices.size(); ++index) {
        const auto [outputs, inputs, count] = matrices[index];
        const double size = 2e-9 * outputs * inputs * count;
        for (const int batch : plan.batches) {
            const auto timings =
                time_in_turn({[&] { invariant.run(batch, index); }, [&] { standard.run(batch, index); }},
                             plan.repeats, plan.warm_up);
            result.matmul.push_back({batch, size * batch / timings[0].median,
                                     size * batch / timings[1].median, size / timings[0].median,
                                     std::to_string(outputs) + "x" + std::to_string(inputs)});
        }
    }
}

/// Making billions of distinct weights would take longer than timing them.
WeightSource weights_by_shape() {
    return [made = std::map<std::vector<int>, std::vector<Bf16>>()](const std::string& name,
                                                                    const std::vector<int>& shape) mutable {
        if (!made.contains(shape)) made[shape] = seeded_weights(1)(name, shape);
        return made[shape];
    };
}

std::string workload_name(const BenchPlan& plan, const Workload& workload) {
    const std::string name = workload.tokens > 1 ? "prefill " + std::to_string(workload.tokens)
                                                 : "decode " + std::to_string(workload.sequences);
    return plan.contexts.size() > 1 && workload.position > 0
               ? name + " after " + std::to_string(workload.position)
               : name;
}

void time_model(const BenchPlan& plan, const NamedShape& named, const Rivals& rivals, BenchResult& result) {
    const WeightSource weights = weights_by_shape();
    Model invariant(named.shape, weights, rivals.invariant(), plan.capacity());
    Model standard(named.shape, weights, rivals.standard(), plan.capacity());
    for (const Batch& batch : plan.batches_that_fill_the_cache()) {
        for (Model* model : {&invariant, &standard}) model->forward(batch);
    }
    const auto time = [&](const std::string& name, const Batch& batch, const SamplingRule& rule) {
        const auto step = [&](Model& model) {
            model.forward(batch);
            model.choose(std::vector(batch.logit_rows.size(), Draw{rule}));
        };
        const auto timings =
            time_in_turn({[&] { step(invariant); }, [&] { step(standard); }}, plan.repeats, plan.warm_up);
        result.model.push_back({named.name, name, batch.rows() / timings[0].median,
                                batch.rows() / timings[1].median,
                                static_cast<double>(weight_bytes(named.shape)) / 1e9 / timings[0].median});
    };
    for (const Workload& workload : plan.workloads()) {
        const Batch batch = workload.batch(named.shape.vocabulary);
        time(workload_name(plan, workload), batch, {});
        if (plan.is_detailed && workload.tokens == 1)
            time(workload_name(plan, workload) + " sampled", batch, {.temperature = 0.7F, .top_p = 0.9F});
    }
}

BenchResult time_all(const BenchPlan& plan, const Rivals& rivals, const std::string& peer, double memory_rate,
                     const BenchProgress& so_far = {}) {
    BenchResult result{rivals.invariant()->info().device, peer, plan.matmuls.name, memory_rate};
    time_matmuls(plan, rivals, result);
    for (const NamedShape& model : plan.models) {
        if (so_far) so_far(result);
        try {
            time_model(plan, model, rivals, result);
        } catch (const DeviceFailure&) {
            throw;
        } catch (const std::runtime_error& error) {
            result.skipped.push_back(std::string(model.name) + ": " + error.what());
        }
    }
    return result;
}

/// The peer is the faster of OpenBLAS's own threads and the standard mode's slicing.
BenchResult run_cpu_bench(const BenchPlan& plan, const CpuOptions& options) {
    MatmulPass whole(plan, make_standard_cpu_backend({1, options.instructions}));
    const Rivals rivals{[&] { return make_invariant_cpu_backend(options); },
                        [&] { return make_standard_cpu_backend(options); },
                        [&](int rows) {
                            OpenBlas::get().set_threads(options.threads);
                            whole.run(rows);
                            OpenBlas::get().set_threads(1);
                        }};
    LimitProbes probes(options, weight_bytes(plan.matmuls.shape));
    const CpuLimits limits = probes.limits(time_in_turn(probes.jobs(), plan.repeats));
    BenchResult result = time_all(plan, rivals, OpenBlas::get().description(), limits.memory_gb_per_s);
    result.fma_gflops = limits.fma_gflops;
    return result;
}

}  // namespace

std::size_t weight_bytes(const ModelConfig& shape) {
    std::size_t bytes = 0;
    for (const auto& [outputs, inputs, count] : matrices_of(shape))
        bytes += sizeof(Bf16) * outputs * inputs * count;
    return bytes;
}

BenchResult run_gpu_bench(const BenchPlan& plan, const Gpu& gpu, const CpuOptions& host,
                          const BenchProgress& so_far) {
    const TensorCore& family = find_family(gpu, host);
    require_sound_standard(gpu, host);
    const Rivals rivals{[&] { return gpu.make_invariant_backend(family, Spreading::AsNeeded); },
                        [&] { return gpu.make_standard_backend(); }};
    const std::size_t copied = std::min<std::size_t>(weight_bytes(plan.matmuls.shape), 1U << 30U);
    return time_all(plan, rivals, "cuBLAS", gpu.memory_gb_per_s(copied), so_far);
}

BenchResult run_bench(const std::string& device, const CpuOptions& options, int repeats) {
    std::vector<std::string> skipped;
    const Gpu* gpu = nullptr;
    try {
        if (device != "cpu") gpu = &open_gpu();
    } catch (const std::runtime_error& error) {
        if (device == "cuda") throw;
        skipped.push_back(std::string("the GPU: ") + error.what());
    }
    BenchPlan plan = gpu_bench_plan();
    plan.repeats = repeats;
    if (gpu != nullptr) return run_gpu_bench(plan, *gpu, options);
    BenchResult result = run_cpu_bench({.repeats = repeats}, options);
    result.skipped.insert(result.skipped.end(), skipped.begin(), skipped.end());
    return result;
}

std::string format_bench(const BenchResult& result) {
    std::ostringstream text;
    const auto row = [&](const std::string& label, double invariant, double peer, double weight_gb_per_s) {
        text << std::left << std::setw(40) << label << std::right << std::setprecision(1) << std::setw(12)
             << invariant << std::setw(12) << peer << std::setprecision(2) << std::setw(8) << invariant / peer
             << std::setprecision(0) << std::setw(11) << 100 * weight_gb_per_s / result.memory_gb_per_s
             << "%\n";
    };
    text << std::fixed << std::setprecision(1) << "device  " << result.device << "\npeer    " << result.peer
         << "\nmemory  " << result.memory_gb_per_s << " GB/s\n";
    if (result.fma_gflops) text << "fma     " << *result.fma_gflops << " GFLOP/s\n";
    text << "matmuls " << result.matmul_shapes << "\n\n"
         << "matmuls, GFLOP/s                           invariant        peer   ratio   of memory\n";
    for (const MatmulTiming& timing : result.matmul)
        row(timing.shape + (timing.shape.empty() ? "batch " : " batch ") + std::to_string(timing.batch),
            timing.invariant_gflops, timing.peer_gflops, timing.weight_gb_per_s);
    text << "\nforward pass, tokens/s                     invariant    standard   ratio   of memory\n";
    for (const ModelTiming& timing : result.model)
        row(timing.model + " " + timing.workload, timing.invariant, timing.standard, timing.weight_gb_per_s);
    for (const std::string& what : result.skipped) text << "\nskipped " << what << '\n';
    return text.str();
}

}  // namespace isoprobe::kernels
