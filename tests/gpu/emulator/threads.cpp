// Each CUDA thread is a fiber. A warp runs all the way to its next barrier before another starts, in rising
// order in one block and falling order in the next, so a missing barrier usually shows.
#include <cuda_runtime.h>
#include <ucontext.h>

#include <cstring>
#include <deque>
#include <span>
#include <vector>

#include "kernels/model/host_memory.h"
#include "kernels/replay/tensor_core.h"
#include "tests/gpu/emulator/device.h"

dim3 threadIdx, blockIdx, gridDim;

namespace {

using namespace isoprobe::kernels;

constexpr std::size_t warp_size = 32;
constexpr std::size_t most_threads = 1024;
constexpr std::size_t stack_bytes = (1U << 16U) + 448;  // uneven, or all stacks would share cache sets

enum class Stop { Barrier, Mma, LoadMatrices, End };
using Context = void* [5];

struct Copy {
    uint4* to;
    const uint4* from;
    std::size_t group;
};

struct Fiber {
    Context context;
    Stop stop;
    float* sums;
    std::array<std::uint32_t, 4> a;
    std::array<std::uint32_t, 2> b;
    const uint4* row;
    std::deque<Copy> copies;
    std::size_t closed_groups;
};

Context scheduler;
Fiber* running = nullptr;
std::vector<uint4> dynamic_memory;
bool broken = false;  // as on a GPU, a failed launch is final
const std::function<void()>* kernel_call = nullptr;

// swapcontext makes a system call each time, which is too slow for millions of switches.
// noipa keeps a caller from assuming that its registers or memory survive a switch.
[[gnu::noipa]] void jump(Context to) {
    __builtin_longjmp(to, 1);
}

[[gnu::noipa]] void switch_context(Context from, Context to) {
    if (__builtin_setjmp(from) == 0) jump(to);
}

void stop_at(Stop stop) {
    running->stop = stop;
    switch_context(running->context, scheduler);
}

void fiber_main() {
    for (;;) {
        stop_at(Stop::End);
        (*kernel_call)();
    }
}

[[gnu::noipa]] void start_fiber(const ucontext_t& start) {
    if (__builtin_setjmp(scheduler) == 0) setcontext(&start);
}

std::vector<Fiber> make_fibers() {
    static const HostMemory stacks(most_threads * stack_bytes);
    std::vector<Fiber> fibers(most_threads);
    for (std::size_t index = 0; index < most_threads; ++index) {
        ucontext_t start;
        getcontext(&start);
        start.uc_link = nullptr;
        start.uc_stack = {stacks.as<char>() + index * stack_bytes, 0, stack_bytes};
        makecontext(&start, fiber_main, 0);
        running = &fibers[index];
        start_fiber(start);
    }
    return fibers;
}

void multiply(std::span<Fiber> warp, const TensorCore& core) {
    float a[16][16];
    float b[8][16];
    const auto unpack = [](std::uint32_t pair, float* to) {
        to[0] = to_float(static_cast<Bf16>(pair));
        to[1] = to_float(static_cast<Bf16>(pair >> 16U));
    };
    for (std::size_t lane = 0; lane < warp_size; ++lane) {
        const std::size_t group = lane / 4;
        const std::size_t first = lane % 4 * 2;
        unpack(warp[lane].a[0], &a[group][first]);
        unpack(warp[lane].a[1], &a[group + 8][first]);
        unpack(warp[lane].a[2], &a[group][first + 8]);
        unpack(warp[lane].a[3], &a[group + 8][first + 8]);
        unpack(warp[lane].b[0], &b[group][first]);
        unpack(warp[lane].b[1], &b[group][first + 8]);
    }
    for (std::size_t lane = 0; lane < warp_size; ++lane) {
        for (std::size_t i = 0; i < 4; ++i) {
            float& sum = warp[lane].sums[i];
            sum = tensor_core_dot(core, a[lane / 4 + (i < 2 ? 0 : 8)], b[lane % 4 * 2 + i % 2], 16, sum);
        }
    }
}

void load_matrices(std::span<Fiber> warp) {
    for (std::size_t lane = 0; lane < warp_size; ++lane) {
        for (std::size_t matrix = 0; matrix < 4; ++matrix)
            warp[lane].a[matrix] =
                reinterpret_cast<const std::uint32_t*>(warp[8 * matrix + lane / 4].row)[lane % 4];
    }
}

bool is_in_dynamic_memory(const uint4* piece) {
    return piece >= dynamic_memory.data() && piece < dynamic_memory.data() + dynamic_memory.size();
}

bool all_at(std::span<const Fiber> fibers, Stop stop) {
    return std::ranges::all_of(fibers, [&](const Fiber& fiber) { return fiber.stop == stop; });
}

/// False if the warp's threads do not all wait at one instruction that they execute together.
bool execute_together(std::span<Fiber> warp, const TensorCore& core) {
    if (warp.size() < warp_size) return false;
    const bool multiplies = all_at(warp, Stop::Mma), loads = all_at(warp, Stop::LoadMatrices);
    if (multiplies) multiply(warp, core);
    if (loads) load_matrices(warp);
    return multiplies || loads;
}

/// False if the threads do not all reach the same barriers and steps.
bool run_block(std::span<Fiber> block, bool falling, const TensorCore& core) {
    const auto in_turn = [&](std::size_t index, std::size_t count) {
        return falling ? count - 1 - index : index;
    };
    const std::size_t warps = (block.size() + warp_size - 1) / warp_size;
    do {
        for (std::size_t turn = 0; turn < warps; ++turn) {
            const std::size_t first = in_turn(turn, warps) * warp_size;
            const std::span warp = block.subspan(first, std::min(warp_size, block.size() - first));
            do {
                for (std::size_t lane = 0; lane < warp.size(); ++lane) {
                    threadIdx.x = first + in_turn(lane, warp.size());
                    running = &block[threadIdx.x];
                    switch_context(scheduler, running->context);
                }
            } while (execute_together(warp, core));
        }
    } while (all_at(block, Stop::Barrier));
    return all_at(block, Stop::End) &&
           std::ranges::all_of(block, [](const Fiber& fiber) { return fiber.copies.empty(); });
}

TensorCore emulated_core() {
    if (isoprobe::testing::emulated_gpu() == "unknown") return {"unknown", 16, 26, -134};
    return isoprobe::testing::emulated_gpu() == "ampere" ? ampere : hopper;
}

}  // namespace

void __syncthreads() {
    stop_at(Stop::Barrier);
}

void mma_m16n8k16(float (&sums)[4], uint4 a, std::uint32_t b_low, std::uint32_t b_high) {
    running->sums = sums;
    running->a = {a.x, a.y, a.z, a.w};
    running->b = {b_low, b_high};
    stop_at(Stop::Mma);
}

uint4 load_four_matrices(const uint4* shared_row) {
    broken = broken || !is_in_dynamic_memory(shared_row);
    running->row = shared_row;
    stop_at(Stop::LoadMatrices);
    return std::bit_cast<uint4>(running->a);
}

void start_copy(uint4* shared, const uint4* global) {
    const bool is_aligned =
        (reinterpret_cast<std::uintptr_t>(shared) | reinterpret_cast<std::uintptr_t>(global)) %
            sizeof(uint4) ==
        0;
    broken = broken || !is_aligned || !is_in_dynamic_memory(shared) ||
             !isoprobe::testing::is_on_device(global, sizeof(uint4));
    if (broken) return;
    std::memset(shared, 0xff, sizeof(uint4));
    running->copies.push_back({shared, global, running->closed_groups});
}

void close_copy_group() {
    ++running->closed_groups;
}

void finish_copies_except(std::size_t newest_groups) {
    std::deque<Copy>& copies = running->copies;
    for (; !copies.empty() && copies.front().group + newest_groups < running->closed_groups;
         copies.pop_front())
        *copies.front().to = *copies.front().from;
}

uint4* block_memory() {
    return dynamic_memory.data();
}

cudaError_t run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
    static std::vector<Fiber> fibers = make_fibers();
    static bool falling = false;
    gridDim = config.gridDim;
    const std::size_t blocks = std::size_t{gridDim.x} * gridDim.y * gridDim.z;
    if (blocks == 0 || std::max(gridDim.y, gridDim.z) > 65535 || config.blockDim.x > most_threads)
        return cudaErrorInvalidValue;
    kernel_call = &thread;
    broken = broken || isoprobe::testing::is_fault_planted();
    dynamic_memory = std::vector<uint4>(config.dynamicSmemBytes / sizeof(uint4));
    const TensorCore core = emulated_core();
    for (std::size_t block = 0; block < blocks && !broken; ++block) {
        blockIdx = dim3(block % gridDim.x, block / gridDim.x % gridDim.y, block / gridDim.x / gridDim.y);
        falling = !falling;
        std::ranges::fill(dynamic_memory, uint4{~0U, ~0U, ~0U, ~0U});
        if (!run_block(std::span(fibers).first(config.blockDim.x), falling, core)) broken = true;
    }
    return broken ? cudaErrorLaunchFailure : cudaSuccess;
}
