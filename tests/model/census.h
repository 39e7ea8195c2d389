// Sends the real model many copies of one prompt, among other requests.
#pragma once

#include <random>
#include <set>

#include "engine/runner/models/loaded_model.h"
#include "kernels/check/workload.h"
#include "tests/runner/traffic.h"
#include "tests/support/test.h"

namespace isoprobe::testing {

inline constexpr const char* smollm2 = "HuggingFaceTB/SmolLM2-135M-Instruct";

/// Longer than a page, so that the prefix cache has something to keep.
inline constexpr const char* story =
    "Nobody in the village could say why the old lighthouse keeper had left, but on "
    "the morning after the storm";

inline void require_smollm2() {
    try {
        runner::ModelFiles(smollm2, "main").require("model.safetensors");
    } catch (const std::runtime_error& error) {
        skip_all(std::string("the real model is not available: ") + error.what());
    }
}

/// The distinct replies to copies of one prompt.
struct Census {
    /// Sends `count` more copies, with a random other request after about every `neighbour_every`.
    void send(runner::LoadedModel& loaded, const runner::SchedulerOptions& options, int count,
              int neighbour_every) {
        const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
        const std::vector<kernels::Token> prompt = loaded.tokenizer.encode(story);
        std::vector<Job> jobs;
        for (int copy = 0; copy < count; ++copy) {
            jobs.push_back({prompt, 12, {.logprobs = true, .alternatives = 5}, below(4)});
            if (neighbour_every == 0 || below(neighbour_every) != 0) continue;
            jobs.push_back({kernels::seeded_tokens(random(), 1 + below(24), loaded.config.shape.vocabulary),
                            1 + below(8),
                            {.temperature = 1, .seed = random()},
                            below(2)});
        }
        runner::Scheduler scheduler(*loaded.model, options);
        const std::vector<Recorder> replies = run_jobs(scheduler, jobs);
        for (std::size_t job = 0; job < jobs.size(); ++job) {
            if (jobs[job].prompt == prompt) count_in(replies[job]);
        }
    }

    void count_in(const Recorder& reply) {
        QCOMPARE(reply.choices.size(), 12U);
        std::vector<kernels::Token> tokens;
        std::vector<float> scores;
        for (const kernels::Choice& choice : reply.choices) {
            tokens.push_back(choice.chosen.token);
            for (const kernels::ScoredToken& each : choice.alternatives) scores.push_back(each.logprob);
        }
        outputs.insert(tokens);
        logprobs.insert(scores);
        ++copies;
        from_cache += reply.cached_tokens > 0 ? 1 : 0;
    }

    void print(const char* what) const {
        qInfo("%s: %d copies, %zu outputs, %zu logprob vectors", what, copies, outputs.size(),
              logprobs.size());
    }

    std::mt19937_64 random{1};
    int copies = 0;
    int from_cache = 0;
    std::set<std::vector<kernels::Token>> outputs;
    std::set<std::vector<float>> logprobs;
};

}  // namespace isoprobe::testing
