#include "tests/llama_cpp/runner_side.h"

#include <numeric>

namespace isoprobe::side_by_side {
namespace {

/// The passes that feed positions `begin` to `end` of every sequence.
std::vector<kernels::Batch> passes_for(const kernels::Model& model, const Workload& workload, int begin,
                                       int end) {
    std::vector<kernels::Batch> passes;
    const int rows = model.capacity().rows;
    for (int sequence = 0; sequence < workload.sequences; ++sequence) {
        const std::vector<Token> tokens = workload.tokens(sequence, model.config().vocabulary);
        std::vector<std::int32_t> pages(kernels::divide_up(workload.length(), kernels::page_tokens));
        std::iota(pages.begin(), pages.end(), sequence * std::ssize(pages));
        for (int position = begin, count = 0; position < end; position += count) {
            if (passes.empty() || passes.back().rows() == rows) passes.emplace_back();
            count = std::min(end - position, rows - passes.back().rows());
            passes.back().add(std::span(tokens).subspan(position, count), position, pages,
                              position + count == end ? 1 : 0);
        }
    }
    return passes;
}

}  // namespace

RunnerSide::RunnerSide(kernels::Model& model, const Workload& workload) : model_(model) {
    for (const kernels::Batch& pass : passes_for(model, workload, 0, workload.cached)) model.forward(pass);
    for (int position = workload.cached; position < workload.length(); position += workload.chunk)
        std::ranges::move(passes_for(model, workload, position, position + workload.chunk),
                          std::back_inserter(passes_));
}

void RunnerSide::run() {
    for (const kernels::Batch& pass : passes_) {
        model_.forward(pass);
        model_.choose(std::vector<kernels::Draw>(pass.logit_rows.size()));
    }
}

}  // namespace isoprobe::side_by_side
