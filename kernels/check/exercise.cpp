#include "kernels/check/exercise.h"

#include <algorithm>
#include <fstream>
#include <numeric>

namespace isoprobe::kernels {
namespace {

constexpr std::array<SamplingRule, 4> exercised_rules{
    {{.temperature = 0.8F, .top_p = 0.9F, .top_k = 40, .seed = 1, .logprobs = true, .alternatives = 5},
     {},
     {.temperature = 1, .seed = 2, .logprobs = true},
     {.temperature = 1.5F, .top_p = 0.5F, .seed = 3}}};

void save_floats(const std::string& path, std::span<const float> values) {
    std::ofstream file(path, std::ios::binary);
    file.write(reinterpret_cast<const char*>(values.data()),
               static_cast<std::streamsize>(values.size_bytes()));
    if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

}  // namespace

ExerciseResult run_exercise(const Exercise& exercise, std::unique_ptr<Backend> backend,
                            std::size_t unused_cache_bytes, const TraceHook& trace) {
    const ModelConfig& shape = exercise.shape;
    const auto unused_pages =
        static_cast<int>(unused_cache_bytes / (page_tokens * shape.cache_bytes_per_token()));
    std::vector<std::int32_t> pages(
        divide_up(std::reduce(exercise.chunks.begin(), exercise.chunks.end()), page_tokens));
    std::iota(pages.rbegin(), pages.rend(), unused_pages);
    const int rows = *std::ranges::max_element(exercise.chunks);
    Model model(shape, seeded_weights(3), std::move(backend),
                {rows, std::min(rows, exercise.most_logit_rows), pages[0] + 1});
    ExerciseResult result;
    int position = 0;
    for (const int count : exercise.chunks) {
        Batch batch;
        const int scored = std::clamp(count - 1, 1, exercise.most_logit_rows);
        batch.add(seeded_tokens(position, count, shape.vocabulary), position, pages, scored);
        position += count;
        model.forward(batch, trace);
        std::ranges::copy(model.logits(), std::back_inserter(result.logits));
        std::vector<Draw> draws(std::min<std::size_t>(scored, exercised_rules.size()));
        for (std::size_t row = 0; row < draws.size(); ++row) draws[row] = {exercised_rules[row], position};
        if (!trace) std::ranges::move(model.choose(draws), std::back_inserter(result.choices));
    }
    return result;
}

Check compare_results(const std::string& name, const ExerciseResult& expected, const ExerciseResult& actual) {
    Check check = compare_bits(name, expected.logits, actual.logits);
    if (check.result == CheckResult::Pass && expected.choices != actual.choices)
        return {name, CheckResult::Fail,
                "the logits are equal, and the tokens or logprobs that were chosen from them are not"};
    return check;
}

std::string first_difference(const Exercise& exercise, const BackendMaker& expected,
                             const BackendMaker& actual, std::size_t unused_cache_bytes,
                             const std::filesystem::path& prefix) {
    std::vector<std::vector<float>> results;
    run_exercise(exercise, expected(), 0, [&](const TracePoint& point) {
        results.emplace_back(point.values.begin(), point.values.end());
    });
    std::string found;
    std::size_t next = 0;
    int pass = 0;
    run_exercise(exercise, actual(), unused_cache_bytes, [&](const TracePoint& point) {
        pass += int{point.layer < 0};
        const std::size_t index = next++;
        if (!found.empty()) return;
        const Check check = compare_bits("", results[index], point.values);
        if (check.result == CheckResult::Pass) return;
        found = "the first to differ is the " + std::string(point.operation) + " of layer " +
                std::to_string(point.layer) + " in pass " + std::to_string(pass) + ", with rows of " +
                std::to_string(point.width) + " (" + check.detail + "); see " + prefix.filename().string() +
                "-*.f32";
        if (index > 0) save_floats(prefix.string() + "-input.f32", results[index - 1]);
        save_floats(prefix.string() + "-expected.f32", results[index]);
        save_floats(prefix.string() + "-actual.f32", point.values);
    });
    return found.empty() ? "each single operation is equal, so the fault is in a fused one or in the sampling"
                         : found;
}

}  // namespace isoprobe::kernels
