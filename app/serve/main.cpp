#include "app/command_line.h"
#include "app/serve/checks.h"
#include "app/serve/meaning_command.h"
#include "app/serve/replay_command.h"
#include "app/serve/status.h"
#include "app/serve/trace_command.h"
#include "engine/runner/serving/server.h"

namespace isoprobe::runner {
namespace {

void add_device_options(CLI::App& app, BackendOptions& backend) {
    app.add_option("--device", backend.device, "Where to run")->check(CLI::IsMember({"auto", "cpu", "cuda"}));
    app.add_option("--threads", backend.threads, "CPU threads")->check(CLI::Range(1, 1024));
    app.add_option("--instructions", backend.instructions, "Vector instructions")
        ->check(CLI::IsMember({"auto", "avx512-bf16", "avx512", "avx2", "neon", "portable"}));
}

void add_model_options(CLI::App& app, ModelOptions& options) {
    app.add_option("--model", options.model, "A Hugging Face model id, or a folder")->type_name("ID|DIR");
    app.add_option("--revision", options.revision, "The branch, tag or commit on the Hub");
    app.add_option("--kernels", options.backend.kernels, "invariant gives the same bits under any load")
        ->check(CLI::IsMember({"invariant", "standard", "replay"}));
    app.add_option("--arithmetic", options.backend.arithmetic, "Whose bits replay gives: a CPU's, or a GPU's")
        ->check(CLI::IsMember({"fma", "ampere", "hopper"}));
    app.add_option("--weights", options.weights, "int8 rounds each row of weights to 8 bits")
        ->check(CLI::IsMember({"bf16", "int8"}));
    add_device_options(app, options.backend);
    app.add_option_function<std::string>(
           "--prefix-cache",
           [&](const std::string& value) { options.scheduling.prefix_cache = value == "on"; },
           "Reuse the keys and values of prompts seen before")
        ->check(CLI::IsMember({"on", "off"}))
        ->default_str("on");
    app.add_option("--max-batch", options.scheduling.max_batch, "Requests that run together")
        ->check(CLI::Range(1, 1024));
    app.add_option("--batch-tokens", options.scheduling.batch_tokens, "Tokens in one forward pass")
        ->check(CLI::Range(1, 8192))
        ->default_str("256, or 2048 on a GPU");
    app.add_option("--context", options.context, "Most tokens in one request")->check(CLI::Range(2, 1 << 20));
    app.add_option("--cache-tokens", options.cache_tokens, "Tokens that the KV cache holds")
        ->check(CLI::Range(16, 1 << 24))
        ->default_str("32768, or on a GPU by its memory");
}

void add_server_options(CLI::App& app, ServerOptions& options) {
    app.add_option("--host", options.host, "The address to listen on");
    app.add_option("--port", options.port, "0 takes any free port")->check(CLI::Range(0, 65535));
    app.add_option("--max-connections", options.max_connections, "Further clients get status 503")
        ->check(CLI::Range(1, 65536));
    app.add_option("--client-timeout", options.client_timeout_seconds,
                   "Seconds for a client to send a request, or to take a piece of the reply")
        ->check(CLI::Range(0.1, 3600.0));
    app.add_option("--drop-params", options.dropped_parameters,
                   "Ignore these request fields, as some gateways do")
        ->delimiter(',')
        ->check(CLI::IsMember({"temperature", "seed", "top_p", "top_k"}))
        ->default_str("");
}

void add_trace_options(CLI::App& app, TraceFlags& flags) {
    CLI::Option* prompt = app.add_option("--prompt", flags.prompt, "The user's message");
    app.add_option("--request", flags.request_path, "A request body to take the prompt from")
        ->type_name("FILE")
        ->excludes(prompt);
    app.add_option("--tokens", flags.options.tokens, "Tokens to decode")->check(CLI::Range(1, 4096));
    app.add_option("--neighbours", flags.options.neighbours, "Other requests in the batch")
        ->check(CLI::Range(1, 1023));
}

int serve_command(const ModelOptions& options, const ServerOptions& server, bool supervised) {
    if (options.model.empty())
        throw InputError("no model is named. Pass --model ID or --model DIR; see --help.");
    StatusReporter status(supervised);
    LoadedModel model(options, std::bind_front(&StatusReporter::downloading, &status));
    serve(model, options.scheduling, server, [&](int port) { status.listening(model, server.host, port); });
    return ExitDone;
}

int run(int argc, char** argv) {
    CLI::App app("An OpenAI-compatible server whose replies do not depend on its load.", "isoprobe-serve");
    app.option_defaults()->always_capture_default();
    app.require_subcommand(0, 1);
    ModelOptions model;
    ServerOptions server;
    bool supervised = false;
    bool json = false;
    int repeats = 7;
    add_model_options(app, model);
    add_server_options(app, server);
    app.add_flag("--supervised", supervised, "Report on stdout as JSON lines, and exit when stdin closes");

    CLI::App* selftest = app.add_subcommand("selftest", "Check this machine's kernels, with seeded weights");
    std::string vectors;
    CLI::Option* vectors_option =
        selftest->add_option("--vectors", vectors, "Also check these recorded tensor-core steps")
            ->type_name("FILE");
    selftest->add_option("--arithmetic", model.backend.arithmetic, "The family that recorded them")
        ->check(CLI::IsMember({"ampere", "hopper"}))
        ->needs(vectors_option);
    vectors_option->needs("--arithmetic");
    bool requires_gpu = false;
    selftest->add_flag("--require-gpu", requires_gpu, "Fail if there is no GPU to check");
    CLI::App* replay = app.add_subcommand("replay", "Recompute the recorded replies on stdin, on this CPU");
    add_model_options(*replay, model);
    replay->get_option("--model")->required();
    replay->get_option("--arithmetic")->required();
    CLI::App* bench = app.add_subcommand("bench", "Time the kernels against OpenBLAS or cuBLAS");
    add_device_options(*bench, model.backend);
    bench->add_option("--repeats", repeats, "Timings behind each median")->check(CLI::Range(1, 1000));
    CLI::App* trace = app.add_subcommand("trace", "Find the first operation whose bits depend on the batch");
    TraceFlags tracing;
    add_model_options(*trace, model);
    add_trace_options(*trace, tracing);
    CLI::App* meaning =
        app.add_subcommand("meaning", "Say which pairs of texts on stdin contradict each other");
    bool with_logits = false;
    meaning->add_option("--model", model.model, "Another RoBERTa entailment model")->type_name("ID|DIR");
    meaning->add_option("--threads", model.backend.threads, "CPU threads")->check(CLI::Range(1, 1024));
    meaning->add_flag("--logits", with_logits, "Also print the model's logits for the whole texts");
    CLI::App* devices =
        app.add_subcommand("devices", "Say which device each kind of kernels would take, and why");
    for (CLI::App* command : {devices, selftest, replay, bench, trace})
        command->add_flag("--json", json, "Print JSON");

    return run_program(app, argc, argv, [&] {
        if (supervised) exit_with_parent();
        if (*trace) return trace_command(model, tracing, json);
        if (*meaning) return meaning_command(model, with_logits);
        if (*devices) return devices_command(json);
        if (*selftest) return selftest_command(vectors, model.backend.arithmetic, requires_gpu, json);
        if (*replay) return replay_command(model, json);
        if (*bench) return bench_command(model.backend, repeats, json);
        return serve_command(model, server, supervised);
    });
}

}  // namespace
}  // namespace isoprobe::runner

int main(int argc, char** argv) {
    return isoprobe::runner::run(argc, argv);
}
