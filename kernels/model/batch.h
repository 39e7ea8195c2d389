#pragma once

#include <span>
#include <vector>

#include "kernels/model/config.h"

namespace isoprobe::kernels {

/// The rows of one forward pass: any mix of prefill chunks and single decode steps, as flat arrays.
struct Batch {
    std::vector<Token> tokens;
    std::vector<std::int32_t> positions;
    std::vector<std::int32_t> page_table_starts;  ///< for each row, where its sequence begins in `pages`
    std::vector<std::int32_t> pages;
    std::vector<std::int32_t> logit_rows;

    int rows() const { return static_cast<int>(tokens.size()); }
    const std::int32_t* page_table(int row) const { return &pages[page_table_starts[row]]; }

    /// Appends consecutive tokens of one sequence, asking for logits of the last `logit_count` of them.
    void add(std::span<const Token> chunk, int first_position, std::span<const std::int32_t> page_table,
             int logit_count) {
        for (const Token token : chunk) {
            tokens.push_back(token);
            positions.push_back(first_position++);
            page_table_starts.push_back(static_cast<std::int32_t>(pages.size()));
        }
        pages.insert(pages.end(), page_table.begin(), page_table.end());
        for (int row = rows() - logit_count; row < rows(); ++row) logit_rows.push_back(row);
    }
};

}  // namespace isoprobe::kernels
