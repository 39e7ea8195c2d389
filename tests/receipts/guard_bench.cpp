// Times `isoprobe guard` on ledgers of hourly tests, beside the program merely starting.
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "engine/base/digest.h"
#include "engine/base/files.h"
#include "engine/base/temporary_folder.h"
#include "engine/guard/suite_guard.h"
#include "engine/suite/suite_file.h"

using namespace isoprobe;

namespace {

void write_bench_suite(const std::string& folder, const std::string& max_age) {
    std::string rows = "text\n";
    for (int number = 0; number < 100; ++number) rows += fmt::format("This is ticket {}\n", number);
    write_file(folder + "/cases.csv", rows);
    std::string routes;
    for (int number = 0; number < 4; ++number)
        routes += fmt::format("{{name: r{}, url: 'http://127.0.0.1/', model: m}},", number);
    write_file(folder + "/isoprobe.yml",
               "function: bench\nprompt: '{{text}}'\nevals: [{dataset: cases.csv}]\nroutes: [" + routes +
                   "]\ndeterminism: {required: true, max_age: " + max_age + "}\n");
}

/// Synthetic, but really signed and chained, and with companions of the usual size.
void write_hourly_tests(const std::string& suite_path, int hours, const SigningKey& key) {
    const GuardSubject subject = subject_of(load_suite(suite_path));
    const std::string digest = sha256_hex("any");
    TestRecord record{.result = "pass",
                      .complete = true,
                      .all_cases = true,
                      .level = "bytes",
                      .cases = 100,
                      .covered = subject.routes,
                      .compatible = {subject.routes}};
    for (const std::string& name : subject.routes) {
        record.routes.push_back({name,
                                 "region",
                                 4,
                                 true,
                                 Stability::Stable,
                                 5,
                                 0,
                                 false,
                                 digest,
                                 0.95,
                                 1,
                                 {{"model", {"m-2026-01-01"}}, {"fingerprint", {"fp_0123456789"}}},
                                 false,
                                 {504, digest}});
    }
    Ledger(ledger_path(suite_path), Ledger::Access::Append).append_run("run", [&](ChainLink link) {
        std::vector<Receipt> receipts;
        for (int hour = hours; hour > 0; --hour) {
            record.test_epoch = record.last_epoch = now_epoch() - hour * 3600.0;
            record.link = link;
            const ReceiptHeading heading{"bench",          "", random_hex(16), subject.suite_digest, digest,
                                         record.test_epoch};
            for (const char* kind : {receipt_kind::sampling, receipt_kind::fingerprint}) {
                receipts.push_back(
                    seal_receipt(kind, heading, "{\"filler\":\"" + std::string(1100, 'x') + "\"}", key));
                record.companions[kind] = receipts.back().digest;
            }
            receipts.push_back(seal_receipt(receipt_kind::test, heading, encode_test(record), key));
            link = {link.ledger, link.number + 1, receipts.back().digest};
        }
        return receipts;
    });
}

struct Milliseconds {
    double wall, cpu;
};

/// The medians of 31 runs. The CPU time tells more on a busy machine.
Milliseconds time_program(std::vector<std::string> words) {
    words.insert(words.begin(), beside_program("../bin/isoprobe"));
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    std::vector<double> wall, cpu;
    while (wall.size() < 31) {
        const auto start = std::chrono::steady_clock::now();
        pid_t child = 0;
        int status = 1;
        rusage used{};
        if (posix_spawn(&child, arguments[0], &quiet, nullptr, arguments.data(), environ) == 0)
            wait4(child, &status, 0, &used);
        if (status != 0) throw std::runtime_error("isoprobe " + words[1] + " failed");
        wall.push_back(
            std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
        cpu.push_back(double(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1e3 +
                      double(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e3);
    }
    posix_spawn_file_actions_destroy(&quiet);
    std::ranges::sort(wall);
    std::ranges::sort(cpu);
    return {wall[15], cpu[15]};
}

}  // namespace

int main() {
    const SigningKey key = SigningKey::generate();
    fmt::print("tests  ledger, MB  max_age  guard, ms  its CPU, ms  CPU of --version, ms  ratio\n");
    for (const int hours : {24, 24 * 365}) {
        const TemporaryFolder folder;
        const std::string suite = folder.file("isoprobe.yml");
        write_file(folder.file("signer.pem"), key.public_key().pem());
        write_bench_suite(folder.file(""), "24h");
        write_hourly_tests(suite, hours, key);
        for (const char* max_age : {"24h", "7d", "30d"}) {
            write_bench_suite(folder.file(""), max_age);
            const Milliseconds guard =
                time_program({"guard", suite, "--json", "--trust", folder.file("signer.pem")});
            const Milliseconds start = time_program({"--version"});
            fmt::print("{:5}  {:10.1f}  {:>7}  {:9.1f}  {:11.1f}  {:20.1f}  {:5.2f}\n", hours,
                       double(std::filesystem::file_size(ledger_path(suite))) / 1e6, max_age, guard.wall,
                       guard.cpu, start.cpu, guard.cpu / start.cpu);
        }
    }
}
