// Times the probe on one core against a loopback server on another, beside the same requests through libcurl
// with nothing parsed or stored.
#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/base/temporary_folder.h"
#include "engine/probe/transport.h"
#include "engine/providers/protocol.h"
#include "engine/store/run_tables.h"
#include "engine/workflows/evaluate.h"
#include "tests/support/raw_server.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

constexpr int cases = 1000;

void keep_to_core(int position) {
    cpu_set_t allowed, chosen;
    sched_getaffinity(getppid(), sizeof allowed, &allowed);
    CPU_ZERO(&chosen);
    position %= CPU_COUNT(&allowed);
    for (int core = 0; core < CPU_SETSIZE; ++core) {
        if (CPU_ISSET(core, &allowed) && position-- == 0) CPU_SET(core, &chosen);
    }
    sched_setaffinity(0, sizeof chosen, &chosen);
}

struct Usage {
    double seconds, cpu_seconds;
    long megabytes;
};

/// Runs `job` in a fresh copy of this program, so that its memory is its own.
Usage measure(const std::string& job, const std::string& url, const std::string& size, int connections) {
    const std::string width = std::to_string(connections);
    const auto start = std::chrono::steady_clock::now();
    if (fork() == 0)
        _exit(execl("/proc/self/exe", "probe_bench", job.c_str(), url.c_str(), size.c_str(), width.c_str(),
                    nullptr));
    int status = 0;
    rusage used{};
    if (wait4(-1, &status, 0, &used) < 0 || status != 0) throw std::runtime_error("a reply was lost");
    const auto seconds = [](const timeval& time) {
        return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
    };
    return {std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
            seconds(used.ru_utime) + seconds(used.ru_stime), used.ru_maxrss * 1024 / 1'000'000};
}

Suite bench_suite(const std::string& url, int replies, int connections) {
    Suite suite{.function = "bench",
                .routes = {{.name = "a", .url = url, .model = "m", .concurrency = connections}},
                .evals = {{.name = "e",
                           .sampling = {{{"temperature", "0"}, {"max_tokens", "16"}}},
                           .scorer = {"equals"},
                           .rollouts = replies / cases}}};
    for (int index = 0; index < cases; ++index)
        suite.evals[0].cases.push_back({std::to_string(index),
                                        {{"system", "Answer with one label."},
                                         {"user", fmt::format("Ticket {}: my parcel is late.", index)}},
                                        "delivery"});
    return suite;
}

bool store_all(const Suite& suite, int replies) {
    const TemporaryFolder folder;
    const std::atomic<bool> never = false;
    probe(suite, {.run_path = folder.file("bench.isoprobe")}, never, [](const Progress&) {});
    return open_run_file(folder.file("bench.isoprobe")).integer("SELECT count(*) FROM scores") == replies;
}

bool fetch_all(const Suite& suite, int replies) {
    const HttpRequest request =
        make_request(suite.routes[0], suite.evals[0].cases[0].messages, suite.evals[0].sampling);
    Transport transport;
    int sent = 0, ended = 0, answered = 0;
    for (; ended < replies; transport.poll(std::chrono::milliseconds(20))) {
        for (; sent < replies && sent - ended < suite.routes[0].concurrency; ++sent) {
            transport.send(request, {}, [&](const Exchange& exchange) {
                ++ended;
                answered += int{exchange.response.status == 200};
            });
        }
    }
    return answered == replies;
}

}  // namespace

/// The arguments are the numbers of replies, each a multiple of 1,000.
int main(int argc, char** argv) {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (argc == 5 && arguments[1].starts_with("http")) {
        keep_to_core(0);
        const int replies = std::stoi(arguments[2]);
        const Suite suite = bench_suite(arguments[1], replies, std::stoi(arguments[3]));
        return (arguments[0] == "store" ? store_all(suite, replies) : fetch_all(suite, replies)) ? 0 : 1;
    }
    const Transport raises_the_limit_on_descriptors;
    fmt::print("  replies  connections  at once  stored/s  per CPU s  bare libcurl/s  ratio  peak MB\n");
    for (const std::string& size :
         arguments.empty() ? std::vector<std::string>{"100000", "1000000"} : arguments) {
        for (const int connections : {64, 1000}) {
            int served = 0;
            const RawServer server([&](const ReceivedRequest&) {
                // A fresh id makes every body distinct, as a provider's are. The first replies are held back
                // until every connection is open.
                RawReply reply = http_reply(
                    {200,
                     {{"content-type", "application/json"},
                      {"x-request-id", fmt::format("req_{}", ++served)}},
                     fmt::format(
                         R"({{"id":"chatcmpl-{}","object":"chat.completion","model":"m-2026","system_fingerprint":"fp_1","choices":[{{"index":0,)"
                         R"("message":{{"role":"assistant","content":"delivery"}},"finish_reason":"stop"}}],"usage":{{"prompt_tokens":24,"completion_tokens":2}}}})",
                         served)});
                reply.delay = std::chrono::milliseconds(served <= connections ? 300 : 0);
                return reply;
            });
            const Usage stored = measure("store", server.origin() + "/v1", size, connections);
            const int at_once = server.most_at_once();
            const Usage bare = measure("fetch", server.origin() + "/v1", size, connections);
            const double replies = std::stod(size);
            fmt::print("{:>9}  {:11}  {:7}  {:8.0f}  {:9.0f}  {:14.0f}  {:5.2f}  {:7}\n", size, connections,
                       at_once, replies / stored.seconds, replies / stored.cpu_seconds,
                       replies / bare.seconds, bare.seconds / stored.seconds, stored.megabytes);
        }
    }
}
