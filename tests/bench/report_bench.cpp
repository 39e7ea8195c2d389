// Times `isoprobe report` on synthetic runs of growing size, beside SQLite reading the same rows.
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/random.h"
#include "engine/probe/child_process.h"
#include "engine/store/run_tables.h"

using namespace isoprobe;

namespace {

constexpr int rollouts = 50;

/// Every case has a short reply of its own, and one in eight is flaky.
void write_run(const std::string& path, int routes, int cases) {
    Suite suite{.function = "bench", .evals = {{.name = "e", .scorer = {"equals"}, .rollouts = rollouts}}};
    for (int route = 0; route < routes; ++route) suite.routes.push_back({"r" + std::to_string(route)});
    for (int index = 0; index < cases; ++index)
        suite.evals[0].cases.push_back({std::to_string(index), {{"user", "ticket"}}, "label"});
    RunTables tables(path, suite, {});
    tables.begin();
    Random random(1);
    for (int row = 0; row < cases * routes * rollouts; ++row) {
        const int index = row / routes % cases;
        const bool flips = index % 8 == 0 && random.uniform() < 0.3;
        const Reply reply{.text = fmt::format("{} for case {}", flips ? "other" : "label", index),
                          .finish_reason = "stop",
                          .id = fmt::format("chatcmpl-{:x}", random.next()),
                          .served = {{"model", "m"}},
                          .prompt_tokens = 40};
        tables.insert(Observation{.route = row % routes,
                                  .case_index = index,
                                  .rollout = row / routes / cases,
                                  .started_us = row + 1,
                                  .reply = reply,
                                  .score = flips ? 0 : 1});
    }
    tables.insert(Event{Event::Kind::RunFinished});
    tables.commit();
    tables.fold_log();
}

template <class Job>
double median_of_three(Job job) {
    std::vector<double> seconds;
    for (int repeat = 0; repeat < 3; ++repeat) {
        const auto start = std::chrono::steady_clock::now();
        job();
        seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::ranges::sort(seconds);
    return seconds[1];
}

}  // namespace

/// The arguments are the sizes in rising order: a number of observations on four routes, or
/// OBSERVATIONS/ROUTES.
int main(int argc, char** argv) {
    const std::atomic<bool> never = false;
    fmt::print("observations  report, s  SQLite scan, s  ratio  peak MB\n");
    for (const std::string& size : argc > 1 ? std::vector<std::string>(argv + 1, argv + argc)
                                            : std::vector<std::string>{"100000", "1000000"}) {
        const std::string path =
            std::filesystem::temp_directory_path() / ("bench-" + random_hex(6) + ".isoprobe");
        const int routes =
            size.find('/') == std::string::npos ? 4 : std::stoi(size.substr(size.find('/') + 1));
        write_run(path, routes, std::stoi(size) / routes / rollouts);
        const double report = median_of_three([&] {
            const CommandResult result =
                run_command({beside_program("../bin/isoprobe"), "report", path}, "", "", never);
            if (!result.failure.empty()) throw std::runtime_error("isoprobe " + result.failure);
        });
        const double scan = median_of_three([&] {
            const sqlite::Database database(path);
            for (auto rows =
                     database.prepare("SELECT * FROM observations LEFT JOIN scores ON observation = id");
                 rows.next();) {
            }
        });
        rusage children{};
        getrusage(RUSAGE_CHILDREN, &children);
        fmt::print("{:>12}  {:9.2f}  {:14.2f}  {:5.1f}  {:7}\n", size, report, scan, report / scan,
                   children.ru_maxrss * 1024 / 1'000'000);
        std::filesystem::remove(path);
    }
}
