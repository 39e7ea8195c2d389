// The self-test and benchmark of isoprobe-serve, for a machine that has only a compiler.
#include <iostream>
#include <string_view>

#include "kernels/check/bench.h"
#include "kernels/check/selftest.h"
#include "kernels/model/thread_pool.h"

int main(int argc, char** argv) try {
    using namespace isoprobe::kernels;
    const std::string_view command = argc == 2 ? argv[1] : "";
    if (command == "selftest" || command == "digests") {
        const std::vector<Check> checks = command == "selftest"
                                              ? run_selftest()
                                              : check_recorded_digests(*supported_instruction_sets().front());
        std::cout << format_checks(checks);
        return all_passed(checks) ? 0 : 1;
    }
    if (command == "bench") {
        std::cout << format_bench(run_bench("auto", {.threads = available_cpus()}, 7));
        return 0;
    }
    std::cerr << "usage: isoprobe-kernels selftest|digests|bench\n";
    return 2;
} catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
}
