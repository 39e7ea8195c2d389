// Seeded runs with retries, failures and odd texts, written in every way that must not matter.
#include <algorithm>

#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/import/import.h"
#include "engine/report/formats/json_report.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"
#include "tests/support/scripted_run.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

using Attempts = std::vector<Observation>;

struct SeededRun {
    Random random;
    Suite suite;
    std::vector<Attempts> requests;

    int below(int limit) { return static_cast<int>(random.next() % limit); }

    explicit SeededRun(int seed) : random(seed) {
        const int routes = 1 + below(3), cases = 1 + below(5), rollouts = 1 + below(6);
        suite = ScriptedRun(routes, cases, rollouts).suite;
        for (int slot = 0; slot < routes * cases * rollouts; ++slot) {
            Observation seen{.route = slot % routes,
                             .case_index = slot / routes % cases,
                             .rollout = slot / routes / cases,
                             .started_us = 1 + slot};
            Attempts attempts;
            for (; below(4) == 0; ++seen.attempt) attempts.push_back(failed(seen));
            if (below(10) > 0) attempts.push_back(answered(seen));
            if (!attempts.empty()) requests.push_back(attempts);
        }
    }

    Observation failed(Observation seen) {
        seen.status = below(3) == 0 ? Status::Cached : Status::Error;
        seen.error = "fault " + std::to_string(below(3));
        seen.reply.text = "never to be counted";
        return seen;
    }

    Observation answered(Observation seen) {
        static const std::vector<std::string> texts{"right",     "right",    "right ", "",
                                                    {"a\0b", 3}, "é\r\n\"'", "1.0"};
        seen.reply = said(texts[below(7)], {{"model", below(5) == 0 ? "n" : "m"}});
        if (below(6) == 0) seen.reply.tool_calls = "[]";
        if (below(2) == 0) seen.reply.logprobs = {{{"\xc3", -random.uniform()}, {{"a", -1e-300}}}};
        if (below(2) == 0) seen.reply.prompt_tokens = below(2);
        seen.reply.finish_reason = below(4) == 0 ? "length" : "stop";
        seen.score = random.uniform();
        return seen;
    }

    /// `after_each` runs after each of some commits.
    void write(
        const std::string& path, const std::function<void()>& after_each = [] {}) {
        RunTables tables(path, suite, {{{"created_us", "1"}}});
        tables.begin();
        for (const Attempts& attempts : requests) {
            for (const Observation& seen : attempts) {
                tables.insert(seen);
                if (below(8) > 0) continue;
                tables.commit();
                after_each();
                tables.begin();
            }
        }
        tables.insert(Event{Event::Kind::RunFinished});
        tables.commit();
    }
};

std::string report_of(Run run) {
    run.path.clear();
    run.created_us = 0;
    return json_report(analyse(run));
}

constexpr int seeded_runs = 12;

}  // namespace

class RoundTripTest : public QObject {
    Q_OBJECT
private slots:
    void what_is_written_is_read() {
        for (int seed = 0; seed < seeded_runs; ++seed) {
            const Scratch scratch;
            SeededRun seeded(seed);
            seeded.write(scratch.path("r"));
            const Run run = RunReader(scratch.path("r")).run();
            QVERIFY(*run.suite == seeded.suite);
            std::size_t sent = 0;
            for (const Grid& grid : run.grids[0])
                sent +=
                    std::ranges::count_if(grid.cells, [](const Outcome& cell) { return cell.attempts > 0; });
            QCOMPARE(sent, seeded.requests.size());
            for (const Attempts& attempts : seeded.requests) {
                const Observation& last = attempts.back();
                const Outcome& read = run.grids[0][last.route].at(last.case_index, last.rollout);
                QCOMPARE(read.attempts, last.attempt);
                QCOMPARE(read.status, last.status);
                QCOMPARE(read.score, last.score.value_or(-1));
                QCOMPARE(read.has_output(), last.status == Status::Ok);
                CHECK_TEXT(run.texts[read.error], last.error);
                if (!read.ok()) continue;
                CHECK_TEXT(run.texts[read.text], last.reply.text);
                CHECK_TEXT(run.texts[read.tool_calls], last.reply.tool_calls);
                CHECK_TEXT(run.texts[read.finish_reason], last.reply.finish_reason);
                QCOMPARE(read.prompt_tokens, last.reply.prompt_tokens.value_or(-1));
                QVERIFY(run.logprobs[read.logprobs] == last.reply.logprobs);
                QVERIFY(run.attributes[read.served] == last.reply.served);
            }
        }
    }

    void neither_the_order_of_rows_nor_reading_along_changes_the_report() {
        for (int seed = 0; seed < seeded_runs; ++seed) {
            const Scratch scratch;
            SeededRun seeded(seed);
            seeded.write(scratch.path("ordered"));
            seeded.random.shuffle(seeded.requests);
            std::optional<RunReader> follower;
            const auto follow = [&] {
                if (!follower) follower.emplace(scratch.path("shuffled"));
                follower->refresh();
            };
            seeded.write(scratch.path("shuffled"), follow);
            follow();
            CHECK_TEXT(report_of(follower->run()), report_of(RunReader(scratch.path("ordered")).run()));
        }
    }

    void an_import_is_the_same_from_csv_json_and_json_lines() {
        for (int seed = 0; seed < seeded_runs / 2; ++seed) {
            std::string csv = "case,rollout,route,output,note\n";
            std::vector<std::string> objects;
            for (const Attempts& attempts : SeededRun(seed).requests) {
                const Observation& seen = attempts.back();
                const Attributes cells{{"case", std::to_string(seen.case_index)},
                                       {"rollout", std::to_string(seen.rollout)},
                                       {"route", std::to_string(seen.route)},
                                       {"output", "],:{\"\n" + printable(seen.reply.text)},
                                       {"note", seen.error}};
                objects.push_back(encode_attributes(cells));
                for (const char* column : {"case", "rollout", "route", "output", "note"})
                    csv += '"' + replace_all(cells.at(column), "\"", "\"\"") + "\",";
                csv.back() = '\n';
            }
            const auto imported = [](const std::string& name, const std::string& text) {
                const Scratch scratch;
                import_run({{scratch.write(name, text)}}, scratch.path("r"));
                return replace_all(report_of(RunReader(scratch.path("r")).run()), name, "log");
            };
            const std::string from_csv = imported("log.csv", csv);
            CHECK_TEXT(imported("log.jsonl", join(objects, "\n")), from_csv);
            CHECK_TEXT(imported("log.json", "{\"rows\": [" + join(objects) + "]}"), from_csv);
        }
    }
};

ISOPROBE_TEST(RoundTripTest)
#include "round_trip_test.moc"
