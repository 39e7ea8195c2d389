// How a pass's queries are divided among blocks. Under `invariant` that does not change a bit.
#pragma once

#include <algorithm>

#include "kernels/cuda/attention.cuh"

namespace isoprobe::kernels::cuda {

template <int Width>
class QueryTiles {
public:
    static constexpr int size = AttentionBlock<Width>::queries;

    void add_sequence(int first_query, int queries) {
        for (int taken = 0; taken < queries; taken += size)
            tiles.push_back({first_query + taken, std::min(size, queries - taken)});
    }

    /// `job.tiles` is where these lie on the device.
    void launch_over(Attention job, const Batch& batch, int kv_heads, bool invariant,
                     const Workspace& workspace) const {
        if (tiles.empty()) return;
        constexpr int blocks_per_multiprocessor = 4;
        job.tile_size = size;
        job.tile_count = static_cast<int>(tiles.size());
        const int splits_to_fill =
            divide_up(blocks_per_multiprocessor * workspace.multiprocessors, job.tile_count * kv_heads);
        job.wanted_splits = invariant ? 1 : std::max(1, splits_to_fill);
        int spans = 1;
        for (const QueryTile& tile : tiles) {
            const int keys = batch.positions[(tile.first + tile.count - 1) / job.group] + 1;
            spans = std::max(spans, divide_up(keys, span_of(keys, job.wanted_splits)));
        }
        const bool splits = splits_to_fill > 1 && spans > 1 &&
                            workspace.holds(sizeof(float) * spans * kv_heads * tiles.size() * size *
                                            partial_size(job.head_dim));
        if (splits) job.partials = workspace.memory.as<float>();
        launch_with_memory<attention_kernel<Width>>(dim3(job.tile_count, kv_heads, splits ? spans : 1),
                                                    AttentionBlock<Width>::shared_bytes(job.head_dim), job);
        if (splits) launch(merge_spans_kernel, dim3(job.tile_count, kv_heads, size), job.head_dim, job);
    }

    std::vector<QueryTile> tiles;
};

/// Decoding sequences get narrow tiles, and prompts wide ones.
class AttentionPlan {
public:
    void clear() {
        narrow_.tiles.clear();
        wide_.tiles.clear();
    }

    /// The first call after `clear` divides the batch, and the other layers reuse that.
    void launch_over(Attention job, const Batch& batch, int kv_heads, bool invariant,
                     const Workspace& workspace) {
        if (narrow_.tiles.empty() && wide_.tiles.empty()) divide(batch, job.group);
        job.tiles = memory_.as<QueryTile>();
        narrow_.launch_over(job, batch, kv_heads, invariant, workspace);
        job.tiles += narrow_.tiles.size();
        wide_.launch_over(job, batch, kv_heads, invariant, workspace);
    }

private:
    void divide(const Batch& batch, int group) {
        for (int first = 0, end = 0; first < batch.rows(); first = end) {
            while (end < batch.rows() && batch.page_table_starts[end] == batch.page_table_starts[first])
                ++end;
            const int queries = (end - first) * group;
            queries <= 2 * narrow_.size ? narrow_.add_sequence(first * group, queries)
                                        : wide_.add_sequence(first * group, queries);
        }
        // Later rows have more keys, and the longest blocks should start first.
        std::reverse(wide_.tiles.begin(), wide_.tiles.end());
        std::vector<QueryTile> all = narrow_.tiles;
        all.insert(all.end(), wide_.tiles.begin(), wide_.tiles.end());
        memory_.upload<QueryTile>(all);
    }

    QueryTiles<2> narrow_;
    QueryTiles<8> wide_;
    DeviceMemory memory_;
};

}  // namespace isoprobe::kernels::cuda
