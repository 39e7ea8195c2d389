#include "kernels/check/workload.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace isoprobe::kernels {

std::vector<Token> seeded_tokens(std::uint64_t seed, int count, int vocabulary) {
    std::mt19937_64 random(seed);
    std::vector<Token> tokens(count);
    for (Token& token : tokens) token = static_cast<Token>(random() % vocabulary);
    return tokens;
}

Capacity capacity_for(const Traffic& traffic, int tokens) {
    const int sequences = traffic.neighbours + 1;
    const int rows = sequences * traffic.largest_chunk;
    return {rows, rows, sequences * divide_up(tokens, page_tokens)};
}

std::vector<float> logits_amid(Model& model, const std::vector<Token>& tokens, const Traffic& traffic) {
    const int length = static_cast<int>(tokens.size());
    const std::ptrdiff_t vocabulary = model.config().vocabulary;
    const std::size_t pages_each = divide_up(length, page_tokens);
    std::mt19937_64 random(traffic.seed);
    std::vector<std::int32_t> pages(capacity_for(traffic, length).pages);
    std::iota(pages.begin(), pages.end(), 0);
    std::ranges::shuffle(pages, random);

    std::vector<std::vector<Token>> sequences{tokens};
    for (int i = 0; i < traffic.neighbours; ++i) {
        sequences.push_back(seeded_tokens(random(), length, model.config().vocabulary));
    }
    std::vector<int> fed(sequences.size());
    std::vector<std::size_t> order(sequences.size());
    std::iota(order.begin(), order.end(), 0);

    std::vector<float> logits;
    while (fed[0] < length) {
        Batch batch;
        std::ptrdiff_t first_row = 0;
        std::ptrdiff_t row_count = 0;
        std::ranges::shuffle(order, random);
        for (const std::size_t index : order) {
            const int count =
                std::min(length - fed[index], 1 + static_cast<int>(random() % traffic.largest_chunk));
            if (index == 0) {
                first_row = batch.rows();
                row_count = count;
            } else if (count == 0 || random() % 2 == 0) {
                continue;
            }
            batch.add(std::span(sequences[index]).subspan(fed[index], count), fed[index],
                      std::span(pages).subspan(index * pages_each, pages_each), count);
            fed[index] += count;
        }
        model.forward(batch);
        const std::vector<float> all = model.logits();
        logits.insert(logits.end(), all.begin() + first_row * vocabulary,
                      all.begin() + (first_row + row_count) * vocabulary);
    }
    return logits;
}

}  // namespace isoprobe::kernels
