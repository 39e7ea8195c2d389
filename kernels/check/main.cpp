// The self-test and benchmark of isoprobe-serve, for a machine that has only a compiler.
#include <algorithm>
#include <iostream>

#include "kernels/check/bench.h"
#include "kernels/check/gpu_stages.h"
#include "kernels/check/selftest.h"
#include "kernels/model/thread_pool.h"

namespace {

using namespace isoprobe::kernels;
using Words = std::vector<std::string>;

constexpr const char* usage = R"(usage: isoprobe-kernels selftest [--require-gpu]
       isoprobe-kernels digests
       isoprobe-kernels bench [--device auto|cpu|cuda]
       isoprobe-kernels check-gpu STAGE DIR full|small     (scripts/check-gpu runs all stages)
)";

int exit_code_of(const std::vector<Check>& checks) {
    std::cout << format_checks(checks);
    return all_passed(checks) ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
    const Words words(argv + 1, argv + argc);
    if (words == Words{"selftest"} || words == Words{"selftest", "--require-gpu"})
        return exit_code_of(run_selftest(words.size() == 2));
    if (words == Words{"digests"})
        return exit_code_of(check_recorded_digests(*supported_instruction_sets().front()));
    for (const char* device : {"auto", "cpu", "cuda"}) {
        if (words != Words{"bench"} && words != Words{"bench", "--device", device}) continue;
        std::cout << format_bench(run_bench(device, {.threads = available_cpus()}, 7));
        return 0;
    }
    if (words.size() == 4 && words[0] == "check-gpu")
        return run_gpu_stage(words[1], {open_gpu(), words[2], words[3] == "small", std::cin, std::cout}) ? 0
                                                                                                         : 1;
    std::cerr << usage;
    return 2;
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
}
