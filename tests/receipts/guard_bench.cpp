// Times `isoprobe guard` on ledgers of hourly tests, beside the program merely starting.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "engine/base/digest.h"
#include "engine/base/files.h"
#include "engine/probe/child_process.h"
#include "engine/receipts/suite_guard.h"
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

double median_milliseconds(const std::vector<std::string>& arguments, const std::string& folder) {
    std::vector<std::string> command{beside_program("../bin/isoprobe")};
    command.insert(command.end(), arguments.begin(), arguments.end());
    std::vector<double> times(31);
    for (double& time : times) {
        const auto start = std::chrono::steady_clock::now();
        const CommandResult result = run_command(command, folder, "", false);
        time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
        if (!result.failure.empty()) throw std::runtime_error("isoprobe " + result.failure + result.output);
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
}

}  // namespace

int main() {
    const SigningKey key = SigningKey::generate();
    fmt::print("tests  ledger, MB  max_age  guard, ms  --version, ms  ratio\n");
    for (const int hours : {24, 24 * 365}) {
        const std::string folder = std::filesystem::temp_directory_path() / ("guard-bench-" + random_hex(6));
        std::filesystem::create_directories(folder);
        write_file(folder + "/signer.pem", key.public_key().pem());
        write_bench_suite(folder, "24h");
        write_hourly_tests(folder + "/isoprobe.yml", hours, key);
        for (const char* max_age : {"24h", "7d", "30d"}) {
            write_bench_suite(folder, max_age);
            const double guard = median_milliseconds({"guard", "--json", "--trust", "signer.pem"}, folder);
            const double start = median_milliseconds({"--version"}, folder);
            fmt::print("{:5}  {:10.1f}  {:>7}  {:9.1f}  {:13.1f}  {:5.2f}\n", hours,
                       double(std::filesystem::file_size(ledger_path(folder + "/isoprobe.yml"))) / 1e6,
                       max_age, guard, start, guard / start);
        }
        std::filesystem::remove_all(folder);
    }
}
