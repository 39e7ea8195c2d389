#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <mutex>

#include "engine/base/json.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/store/run_tables.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"
#include "tests/support/raw_server.h"

using namespace isoprobe;
using namespace isoprobe::testing;
using namespace std::chrono_literals;

namespace {

/// Answers with a fresh id, and remembers when each went to which run.
class Sender {
public:
    RawReply answer(const ReceivedRequest& request) {
        const std::lock_guard lock(mutex_);
        HttpResponse reply = chat_reply(request.prompt());
        const std::string id = std::to_string(++serial_);
        reply.body.insert(1, R"("id":)" + dump(Json(id)) + ",");
        sent_[std::stoi(header(request.headers, "x-run"))][id] =
            now_microseconds() + 1000 * delay.load().count();
        return {.bytes = http_reply(reply).bytes, .delay = delay};
    }

    int runs_heard() {
        const std::lock_guard lock(mutex_);
        return static_cast<int>(sent_.size());
    }

    std::vector<std::string> take_sent_before(int run, std::int64_t time) {
        const std::lock_guard lock(mutex_);
        std::vector<std::string> ids;
        for (const auto& [id, sent_at] : sent_[run]) {
            if (sent_at < time) ids.push_back(id);
        }
        sent_.erase(run);
        return ids;
    }

    std::atomic<std::chrono::milliseconds> delay = 50ms;

private:
    std::mutex mutex_;
    std::map<int, std::map<std::string, std::int64_t>> sent_;
    int serial_ = 0;
};

}  // namespace

class DurabilityTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Program> cli_;
    const QStringList begin_{"eval", "--out", "r.isoprobe"}, resume_{"eval", "--resume", "r.isoprobe"};

    static std::int64_t count_in(const Scratch& folder, const std::string& condition) {
        return open_run_file(folder.path("r.isoprobe"))
            .integer("SELECT count(*) FROM observations WHERE purpose = 'measure' AND " + condition);
    }
    std::int64_t replies() const { return count_in(*cli_, "status = 'ok'"); }

    static RawReply echo_after(const ReceivedRequest& request, std::chrono::milliseconds delay) {
        return {.bytes = http_reply(chat_reply(request.prompt())).bytes, .delay = delay};
    }

private slots:
    void init() { cli_ = std::make_unique<Program>(); }

    // Ten runs go side by side, so that each can live long enough to have old replies.
    void fifty_kills_lose_no_reply_older_than_a_second_and_count_none_twice() {
        constexpr int runs = 10;
        Sender sender;
        const RawServer server(std::bind_front(&Sender::answer, &sender));
        std::vector<Program> programs(runs);
        for (int run = 0; run < runs; ++run) {
            write_echo_suite(
                programs[run],
                server.route("a", "concurrency: 1, headers: {x-run: " + std::to_string(run) + "}"), 100,
                "rollouts: 15");
            // Half begin as runs that ended cleanly, and so were signed.
            if (run % 2 == 0)
                QCOMPARE(programs[run].run(begin_ + QStringList{"--max-requests", "1"}).code, 3);
        }
        Random random(3);
        int old_replies = 0;
        for (int round = 0; round < 5; ++round) {
            for (Program& each : programs)
                each.start(std::filesystem::exists(each.path("r.isoprobe")) ? resume_ : begin_);
            // The first round also kills them as they start.
            if (round > 0) QTRY_COMPARE_WITH_TIMEOUT(sender.runs_heard(), runs, 60'000);
            for (int turn = 0; turn < runs; ++turn) {
                const int run = (turn + 2 * round) % runs;
                std::this_thread::sleep_for(
                    std::chrono::milliseconds(random.next() % (round == 0 ? 20 : 400)));
                const std::int64_t killed_at = now_microseconds();
                programs[run].process->kill();
                QCOMPARE(programs[run].finish().code, -1);
                for (const std::string& id : sender.take_sent_before(run, killed_at - 1'000'000)) {
                    ++old_replies;
                    QCOMPARE(count_in(programs[run], "reply_id = '" + id + "'"), 1);
                }
            }
        }
        QVERIFY(old_replies > 100);
        sender.delay = 0ms;
        for (Program& each : programs) {
            QCOMPARE(each.json(resume_)["routes"][0]["ok"].get<int>(), 1500);
            QCOMPARE(count_in(each, "status = 'ok'"), 1500);
        }
    }

    void resuming_sends_only_what_is_missing_or_failed() {
        std::atomic<bool> fixed = false;
        std::atomic<int> measurements = 0;
        const MockProvider provider([&](const MockRequest& request) {
            measurements += int{request.prompt.starts_with('c')};
            return request.prompt == "c2" && !fixed ? HttpResponse{400, {}, "no"} : echo(request);
        });
        write_echo_suite(*cli_, provider.route("a") + "," + provider.route("b", "fallback: true"), 5,
                         "pass_rate: 0.9");
        const Result capped = cli_->run(begin_ + QStringList{"--rollouts", "4", "--max-requests", "12"});
        QCOMPARE(capped.code, 3);
        CHECK_CONTAINS(capped.out, "stopped by --max-requests 12");
        CHECK_CONTAINS(capped.err, "--resume r.isoprobe");
        const std::int64_t left = 20 - replies();
        const Json planned = cli_->json(resume_ + QStringList{"--dry-run"})["routes"][0];
        QCOMPARE(planned["requests"].get<int>() - planned["canaries"].get<int>(), left);
        fixed = true;
        const Json report = cli_->json(resume_);
        QCOMPARE(measurements.load(), 12 + left);
        CHECK_TEXT(dump(Json{report["state"], report["gate"]["verdict"], report["routes"][0]["errors"]}),
                   "[\"finished\",\"pass\",0]");
        QCOMPARE(cli_->run(resume_).code, 0);
        QCOMPARE(measurements.load(), 12 + left);
        for (const char* beside : {"-wal", "-lock", "-new"})
            QVERIFY(!std::filesystem::exists(cli_->path("r.isoprobe") + beside));
    }

    void resuming_refuses_a_changed_suite_but_takes_a_mended_key() {
        const MockProvider provider([](const MockRequest& request) {
            return request.authorization.empty() ? HttpResponse{401, {}, ""} : echo(request);
        });
        const std::string path = write_echo_suite(*cli_, provider.route("a"), 3, "rollouts: 2");
        QCOMPARE(cli_->run(begin_).code, 3);
        const std::string suite = read_file(path);
        const auto refusal = [&](const std::string& file, const std::string& text,
                                 const QStringList& flags = {}) {
            const std::string before = read_file(cli_->path(file));
            cli_->write(file, text);
            const Result result = cli_->run(resume_ + flags);
            cli_->write(file, before);
            return result.code == 2 ? result.err : "it went on";
        };
        CHECK_CONTAINS(refusal("isoprobe.yml", replace_all(suite, "model: m", "model: n")),
                       "routes/0/model was \"m\" and is \"n\"");
        CHECK_CONTAINS(refusal("isoprobe.yml", suite, {"--rollouts", "3"}), "rollouts was 2 and is 3");
        CHECK_CONTAINS(refusal("cases.csv", "text\nc1\nc2\nc4\n"), "case \"3\" of cases.csv differs");
        CHECK_CONTAINS(refusal("cases.csv", "text\nc1\nc2\n"), "fewer cases");
        qputenv("TEST_KEY", "k");
        write_echo_suite(*cli_, provider.route("a", "key_env: TEST_KEY, requests_per_minute: 6000"), 3,
                         "rollouts: 2");
        const Json route = cli_->json(resume_)["routes"][0];
        QVERIFY(route["ok"] == 6 && route["stopped"].is_null());
    }

    void a_second_writer_is_refused_and_a_reader_is_not() {
        const RawServer server([](const ReceivedRequest& request) { return echo_after(request, 20ms); });
        write_echo_suite(*cli_, server.route("a"), 100, "rollouts: 1000");
        cli_->start(begin_);
        QTRY_VERIFY_WITH_TIMEOUT(server.requests() > 100, 60'000);
        Program other;
        const QString run = QString::fromStdString(cli_->path("r.isoprobe"));
        CHECK_CONTAINS(
            other.run({"eval", QString::fromStdString(cli_->path("isoprobe.yml")), "--resume", run}).err,
            "another isoprobe is writing");
        CHECK_CONTAINS(other.run({"score", run, "--scorer", "contains"}).err, "another isoprobe is writing");
        QVERIFY(other.json({"report", run})["routes"][0]["ok"] > 0);
        kill(static_cast<pid_t>(cli_->process->processId()), SIGINT);
        CHECK_CONTAINS(cli_->finish().out, "This run was cancelled");
    }

    void a_full_disk_keeps_what_was_written() {
        const RawServer server([](const ReceivedRequest& request) { return echo_after(request, 5ms); });
        write_echo_suite(*cli_, server.route("a"), 100, "rollouts: 20");
        rlimit usual{};
        getrlimit(RLIMIT_FSIZE, &usual);
        const rlimit small{300'000, usual.rlim_max};
        setrlimit(RLIMIT_FSIZE, &small);
        cli_->start(begin_);
        setrlimit(RLIMIT_FSIZE, &usual);
        const Result full = cli_->finish();
        QCOMPARE(full.code, 3);
        CHECK_CONTAINS(full.err, "make room, and go on with --resume");
        QVERIFY(replies() > 0 && replies() < 2000);
        QCOMPARE(cli_->run(resume_).code, 0);
        QCOMPARE(replies(), 2000);
    }
};

ISOPROBE_TEST(DurabilityTest)
#include "durability_test.moc"
