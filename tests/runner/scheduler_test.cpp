#include <random>

#include "kernels/check/workload.h"
#include "kernels/cpu/cpu_backend.h"
#include "tests/runner/traffic.h"
#include "tests/support/test.h"

using namespace isoprobe::kernels;
using namespace isoprobe::runner;
using namespace isoprobe::testing;

namespace {

Model model_with_pages(int pages) {
    return {awkward_shape, seeded_weights(1), make_invariant_cpu_backend({2}), {256, 64, pages}};
}

std::vector<Token> prompt_of(std::uint64_t seed, int length) {
    return seeded_tokens(seed, length, awkward_shape.vocabulary);
}

/// Prompts with three stems, so that they share prefixes of every length; half are sampled.
std::vector<Job> mixed_jobs() {
    std::mt19937_64 random(1);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    std::vector<Job> jobs(40);
    for (Job& job : jobs) {
        job.prompt = prompt_of(below(3), 1 + below(70));
        job.tokens = 1 + below(40);
        job.rule.temperature = static_cast<float>(below(2));
        job.rule.seed = random();
        job.passes_before_next = below(3);
    }
    return jobs;
}

}  // namespace

class SchedulerTest : public QObject {
    Q_OBJECT
private slots:
    void no_schedule_changes_a_bit() {
        const std::vector<Job> jobs = mixed_jobs();
        const auto run = [&](int pages, const SchedulerOptions& options) {
            Model model = model_with_pages(pages);
            Scheduler scheduler(model, options);
            std::vector<std::vector<Choice>> replies;
            for (const Recorder& each : run_jobs(scheduler, jobs)) replies.push_back(each.choices);
            return replies;
        };
        const auto alone = run(7, {.max_batch = 1, .prefix_cache = false});
        for (std::size_t job = 0; job < jobs.size(); ++job) QCOMPARE(alone[job].size(), jobs[job].tokens);
        // Seven pages hold the longest sequence and no more, so they force eviction and preemption.
        for (const int pages : {7, 16, 400}) {
            for (const int batch_tokens : {1, 7, 256}) {
                QCOMPARE(run(pages, {64, batch_tokens, true}), alone);
                QCOMPARE(run(pages, {5, batch_tokens, false}), alone);
            }
        }
    }

    void scoring_a_reply_gives_the_bits_of_decoding_it() {
        const std::vector<Job> jobs = mixed_jobs();
        Model decoder = model_with_pages(400);
        Scheduler decoding(decoder, {});
        const std::vector<Recorder> replies = run_jobs(decoding, jobs);
        std::vector<Job> scored = jobs;
        for (std::size_t job = 0; job < jobs.size(); ++job) {
            scored[job].scored_from = static_cast<int>(jobs[job].prompt.size());
            scored[job].tokens = 2;
            for (const Choice& each : replies[job].choices) scored[job].prompt.push_back(each.chosen.token);
        }
        for (const auto& [pages, batch_tokens] : {std::pair{8, 7}, {20, 256}, {400, 256}}) {
            Model model = model_with_pages(pages);
            Scheduler scheduler(model, {64, batch_tokens, true});
            const std::vector<Recorder> read = run_jobs(scheduler, scored);
            for (std::size_t job = 0; job < jobs.size(); ++job)
                QCOMPARE(read[job].prompt_choices, replies[job].choices);
        }
    }

    void a_prefix_is_reused_until_it_is_evicted() {
        Model model = model_with_pages(6);
        Scheduler scheduler(model, {});
        const auto cached = [&](std::uint64_t stem, int length) {
            return run_jobs(scheduler, {{prompt_of(stem, length)}})[0].cached_tokens;
        };
        QCOMPARE(cached(1, 50), 0);
        QCOMPARE(cached(1, 50), 48);
        QCOMPARE(cached(1, 48), 32);  // the last token is always computed
        QCOMPARE(cached(2, 64), 0);
        QCOMPARE(cached(1, 50), 32);  // the end of a prefix goes before its start
    }

    void a_request_that_is_given_up_frees_its_pages() {
        Model model = model_with_pages(4);
        Scheduler scheduler(model, {});
        const auto abandoned = std::make_shared<Recorder>(10);
        scheduler.add({prompt_of(1, 50), {}, abandoned});
        scheduler.step();
        abandoned->fail("the client left");
        QCOMPARE(run_jobs(scheduler, {{prompt_of(2, 50), 10}})[0].choices.size(), 10U);
        QVERIFY(abandoned->choices.size() <= 2);
    }

    void a_failed_pass_spares_those_that_wait() {
        Model model = model_with_pages(4);
        Scheduler scheduler(model, {.max_batch = 1});
        const auto replies = run_jobs(scheduler, {{{awkward_shape.vocabulary}}, {{1}, 3}});
        CHECK_CONTAINS(replies[0].error, "out of range");
        QCOMPARE(replies[1].choices.size(), 3U);
    }

    void a_page_matches_only_after_the_same_prefix() {
        PagePool pool(2);
        const std::vector<Token> first(page_tokens, 1);
        const std::vector<Token> second(page_tokens, 2);
        PagePool::Prefix written = PagePool::empty_prefix;
        const std::array pages{pool.allocate(), pool.allocate()};
        pool.publish(written, first, pages[0]);
        pool.publish(written, second, pages[1]);

        PagePool::Prefix read = PagePool::empty_prefix;
        QVERIFY(!pool.share(read, second));
        QCOMPARE(pool.share(read, first), pages[0]);
        pool.release(pages[0]);
        QCOMPARE(pool.available(), 0);  // it has a second holder
        pool.release(pages[1]);
        QCOMPARE(pool.allocate(), pages[1]);
        QVERIFY(!pool.share(read, second));
    }
};

ISOPROBE_TEST(SchedulerTest)
#include "scheduler_test.moc"
