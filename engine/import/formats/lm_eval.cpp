// The samples that lm-evaluation-harness writes with --log_samples.
#include <algorithm>
#include <cmath>
#include <filesystem>

#include "engine/base/json_text.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/import/formats/log_entry.h"

namespace isoprobe {
namespace {

/// What a samples file's name, samples_TASK_STAMP.jsonl, and the results beside it say.
struct HarnessRun {
    std::string task;
    Json time, model;
};

HarnessRun harness_run_of(const std::filesystem::path& path) {
    constexpr std::string_view start = "samples_";
    const std::string stem = path.stem();
    const std::size_t last = stem.rfind('_');
    if (!stem.starts_with(start) || last < start.size()) return {};
    HarnessRun run{stem.substr(start.size(), last - start.size()) + "/"};
    std::string stamp = stem.substr(last + 1);
    if (const std::string results = path.parent_path() / ("results_" + stamp + ".json");
        std::filesystem::exists(results))
        run.model = first_of({unquoted_json(json_member(trim(read_text_file(results)), "model_name"))});
    std::replace(std::ranges::find(stamp, 'T'), stamp.end(), '-', ':');
    if (parse_time(stamp)) run.time = stamp;
    return run;
}

/// A multiple-choice task has no reply, only each choice's log-likelihood. The likeliest is its answer.
Json likeliest_choice(const Json& requests, const Json& responses) {
    const auto best = std::ranges::max_element(responses, {}, [](const Json& each) {
        return parse_number(as_text(value_at(each, "/0/0"))).value_or(-HUGE_VAL);
    });
    return member(member(requests, "gen_args_" + std::to_string(best - responses.begin())), "arg_1");
}

void adapt_harness_sample(LogEntry& entry, const HarnessRun& run) {
    const Json requests = entry["arguments"], responses = entry["resps"];
    const Json& prompt = value_at(requests, "/gen_args_0/arg_0");
    entry.set("case", run.task + as_text(entry["doc_id"]));
    entry.set("route", run.model);
    entry.set("time", run.time);
    entry.set("expected", entry.plain("target"));
    entry.set_prompt({}, prompt.is_array() && prompt.size() == 1 ? opened_json(prompt[0]) : prompt);
    const Json& first = value_at(responses, "/0/0");
    const auto repeat = entry["repeat"].get<std::size_t>();
    entry.set("output", first.is_array() ? likeliest_choice(requests, responses)
                                         : value_at(responses, "/0/" + std::to_string(repeat)));
    // The harness scores only the first of a task's repeats.
    for (const Json& metric : entry["metrics"])
        entry.set("score:" + as_text(metric), repeat == 0 ? entry[as_text(metric)] : Json());
}

}  // namespace

std::optional<LogRows> read_lm_eval_results(const NamedFile& /*file*/, std::string_view first,
                                            const SharedLogFacts& /*facts*/) {
    return json_member(first, "lm_eval_version").empty() ? std::nullopt : std::optional(LogRows());
}

std::optional<LogRows> read_lm_eval(const DatasetIndex& rows, const SharedLogFacts& /*facts*/) {
    if (!has_columns(rows, {"doc_id", "arguments", "resps"})) return std::nullopt;
    std::set<std::string> fields{"case", "expected"};
    std::vector<std::pair<std::size_t, std::size_t>> replies;  // each a row and a repeat
    for (std::size_t number = 0; number < rows.size; ++number) {
        const LogEntry entry(rows.row(number));
        for (const Json& metric : entry["metrics"]) fields.insert("score:" + as_text(metric));
        const Json repeats = value_at(entry["resps"], "/0");
        const std::size_t count = value_at(repeats, "/0").is_string() ? repeats.size() : 1;
        for (std::size_t repeat = 0; repeat < count; ++repeat) replies.emplace_back(number, repeat);
    }
    DatasetIndex expanded{rows.outline, replies.size(), [replies, read = rows.row](std::size_t number) {
                              Row row = read(replies[number].first);
                              row.cells["repeat"] = {std::to_string(replies[number].second), true};
                              return row;
                          }};
    LogRows log = adapt_rows(std::move(expanded), {fields.begin(), fields.end()}, {},
                             [run = harness_run_of(rows.outline.path)](LogEntry& entry) {
                                 adapt_harness_sample(entry, run);
                                 return true;
                             });
    log.column_to_choose = "filter";
    return log;
}

}  // namespace isoprobe
