#include "kernels/check/bench.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <iomanip>
#include <numeric>
#include <sstream>

#include "kernels/check/workload.h"
#include "kernels/cpu/openblas.h"
#include "kernels/model/host_backend.h"

namespace isoprobe::kernels {
namespace {

using Job = std::function<void()>;
constexpr int largest_batch = 128;

/// The jobs take turns, so that a slow spell of the machine hits them all.
std::vector<double> median_seconds(const std::vector<Job>& jobs, int repeats) {
    std::vector<std::vector<double>> timings(jobs.size());
    for (int repeat = 0; repeat < repeats; ++repeat) {
        for (std::size_t job = 0; job < jobs.size(); ++job) {
            // The previous job's threads spin for a while; let them sleep, then wake this job's.
            std::this_thread::sleep_for(std::chrono::milliseconds(120));
            jobs[job]();
            const auto start = std::chrono::steady_clock::now();
            jobs[job]();
            timings[job].push_back(
                std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        }
    }
    std::vector<double> medians;
    for (std::vector<double>& seconds : timings) {
        std::ranges::sort(seconds);
        medians.push_back(seconds[seconds.size() / 2]);
    }
    return medians;
}

class MatmulPass {
public:
    explicit MatmulPass(std::unique_ptr<Backend> backend) : backend_(std::move(backend)) {
        const ModelConfig& shape = smollm2_shape;
        add_shape(shape.qkv_width(), shape.hidden, shape.layers);
        add_shape(shape.hidden, shape.query_width(), shape.layers);
        add_shape(2 * shape.mlp, shape.hidden, shape.layers);
        add_shape(shape.hidden, shape.mlp, shape.layers);
        add_shape(shape.vocabulary, shape.hidden, 1);
    }

    std::size_t weights() const { return weights_; }
    std::string device() const { return backend_->info().device; }

    void run(int rows) {
        for (const Shape& shape : shapes_) {
            for (const auto& matrix : shape.matrices)
                backend_->project(*shape.in, rows, *matrix, Write::Replace, *shape.out);
        }
    }

private:
    struct Shape {
        std::unique_ptr<Tensor> in, out;
        std::vector<std::unique_ptr<Matrix>> matrices;
    };

    void add_shape(int outputs, int inputs, int copies) {
        Shape& shape = shapes_.emplace_back();
        shape.in = backend_->make_tensor(largest_batch, inputs, Precision::Bfloat16);
        shape.out = backend_->make_tensor(largest_batch, outputs, Precision::Bfloat16);
        std::vector<float> activations;
        for (const Bf16 value : seeded_values(1, std::size_t{largest_batch} * inputs, 1))
            activations.push_back(to_float(value));
        backend_->write(*shape.in, activations);
        const std::vector<Bf16> values = seeded_weights(1)("matrix", {outputs, inputs});
        for (int copy = 0; copy < copies; ++copy)
            shape.matrices.push_back(backend_->make_matrix(values, outputs, inputs));
        weights_ += values.size() * copies;
    }

    std::unique_ptr<Backend> backend_;
    std::vector<Shape> shapes_;
    std::size_t weights_ = 0;
};

/// The best read rate over several access patterns, on as many bytes as the weights take.
double memory_gb_per_s(const CpuOptions& options, std::size_t bytes, int repeats) {
    const HostMemory memory(bytes);
    std::memset(memory.as<char>(), 1, bytes);
    ThreadPool pool(options.threads);
    const std::size_t words = bytes / sizeof(std::uint32_t) / options.threads / 1024 * 1024;
    std::vector<Job> jobs;
    for (const int streams : {1, 2, 4, 8}) {
        jobs.emplace_back([&, streams] {
            pool.run(options.threads, [&](int part) {
                options.instructions->scan(memory.as<std::uint32_t>() + part * words, words, streams);
            });
        });
    }
    return static_cast<double>(bytes) / 1e9 / std::ranges::min(median_seconds(jobs, repeats));
}

void time_matmuls(const CpuOptions& options, int repeats, BenchResult& result) {
    MatmulPass invariant(make_invariant_cpu_backend(options));
    MatmulPass sliced(make_standard_cpu_backend(options));
    MatmulPass whole(make_standard_cpu_backend({1, options.instructions}));
    result.device = invariant.device();
    result.memory_gb_per_s = memory_gb_per_s(options, invariant.weights() * sizeof(Bf16), repeats);
    const double giga_weights = static_cast<double>(invariant.weights()) / 1e9;
    for (const int batch : {1, 8, 32, largest_batch}) {
        const Job on_own_threads = [&] {
            OpenBlas::get().set_threads(options.threads);
            whole.run(batch);
            OpenBlas::get().set_threads(1);
        };
        const auto seconds = median_seconds(
            {[&] { invariant.run(batch); }, [&] { sliced.run(batch); }, on_own_threads}, repeats);
        const double gigaflop = 2 * giga_weights * batch;
        result.matmul.push_back({batch, gigaflop / seconds[0], gigaflop / std::min(seconds[1], seconds[2]),
                                 giga_weights * sizeof(Bf16) / seconds[0]});
    }
}

void time_models(const CpuOptions& options, int repeats, BenchResult& result) {
    constexpr int sequences = 16;
    constexpr int pages_each = largest_batch / page_tokens + 1;
    const Capacity capacity{largest_batch, sequences, sequences * pages_each};
    Model invariant(smollm2_shape, seeded_weights(1), make_invariant_cpu_backend(options), capacity);
    Model standard(smollm2_shape, seeded_weights(1), make_standard_cpu_backend(options), capacity);
    std::vector<std::int32_t> pages(capacity.pages);
    std::iota(pages.begin(), pages.end(), 0);
    const auto batch_of = [&](int first_sequence, int count, int position, int length) {
        Batch batch;
        for (int sequence = first_sequence; sequence < first_sequence + count; ++sequence) {
            batch.add(seeded_tokens(sequence + position, length, smollm2_shape.vocabulary), position,
                      std::span(pages).subspan(std::size_t{pages_each} * sequence, pages_each), 1);
        }
        return batch;
    };
    for (int sequence = 0; sequence < sequences; ++sequence) {
        for (Model* model : {&invariant, &standard}) model->forward(batch_of(sequence, 1, 0, largest_batch));
    }
    const auto time = [&](const char* workload, const Batch& batch) {
        const auto seconds =
            median_seconds({[&] { invariant.forward(batch); }, [&] { standard.forward(batch); }}, repeats);
        result.model.push_back({workload, batch.rows() / seconds[0], batch.rows() / seconds[1]});
    };
    time("prefill 128", batch_of(0, 1, 0, largest_batch));
    time("decode 1", batch_of(0, 1, largest_batch, 1));
    time("decode 16", batch_of(0, sequences, largest_batch, 1));
}

}  // namespace

BenchResult run_bench(const CpuOptions& options, int repeats) {
    BenchResult result{};
    result.peer = OpenBlas::get().description();
    time_matmuls(options, repeats, result);
    time_models(options, repeats, result);
    return result;
}

std::string format_bench(const BenchResult& result) {
    std::ostringstream text;
    const auto cell = [&](double value, int decimals) {
        text << std::setw(12) << std::setprecision(decimals) << value;
    };
    text << std::fixed << std::setprecision(1) << "device  " << result.device << "\npeer    " << result.peer
         << "\nmemory  " << result.memory_gb_per_s << " GB/s read\n\n"
         << "SmolLM2-135M matmuls, GFLOP/s\n"
         << "batch          invariant    OpenBLAS       ratio   of memory\n";
    for (const MatmulTiming& timing : result.matmul) {
        text << std::left << std::setw(12) << timing.batch << std::right;
        cell(timing.invariant_gflops, 1);
        cell(timing.openblas_gflops, 1);
        cell(timing.invariant_gflops / timing.openblas_gflops, 2);
        cell(100 * timing.weight_gb_per_s / result.memory_gb_per_s, 0);
        text << "%\n";
    }
    text << "\nSmolLM2-135M forward pass, tokens/s\n"
         << "workload       invariant    standard       ratio\n";
    for (const ModelTiming& timing : result.model) {
        text << std::left << std::setw(12) << timing.workload << std::right;
        cell(timing.invariant, 0);
        cell(timing.standard, 0);
        cell(timing.invariant / timing.standard, 2);
        text << '\n';
    }
    return text.str();
}

}  // namespace isoprobe::kernels
