// DeepEval's saved test runs.
#include "engine/base/json_text.h"
#include "engine/import/formats/log_entry.h"
#include "engine/table/json_rows.h"

namespace isoprobe {
namespace {

std::string_view test_run_in(std::string_view document) {
    const std::string_view wrapped = json_member(document, "testRunData");
    return wrapped.empty() ? document : wrapped;
}

/// A metric that could not be computed fails its test there. It says nothing of the reply.
Json deepeval_score(const LogEntry& entry) {
    bool lacks_metric = false;
    for (const Json& metric : entry["metricsData"]) {
        const bool is_error = !member(metric, "error").is_null();
        if (!is_error && member(metric, "success") == false) return false;
        lacks_metric = lacks_metric || is_error;
    }
    return lacks_metric ? Json() : entry["success"];
}

}  // namespace

std::optional<LogRows> read_deepeval(const NamedFile& file, std::string_view first,
                                     const SharedLogFacts& /*facts*/) {
    const std::string_view run = test_run_in(first);
    if (json_member(run, "testCases").empty() || json_member(run, "conversationalTestCases").empty())
        return std::nullopt;
    each_json_entry(json_member(run, "conversationalTestCases"), [&](std::string_view) {
        throw InputError({file.name}, "DeepEval's conversationalTestCases are not supported",
                         "Run the other tests on their own");
    });
    const Json settings = try_parse_json(json_member(run, "hyperparameters")).value_or(Json());
    DatasetIndex tests = index_json_rows(file, [](std::string_view document, const auto& add) {
        each_json_entry(json_member(test_run_in(document), "testCases"), add);
    });
    return adapt_rows(std::move(tests), {"score", "expected"}, {}, [settings](LogEntry& entry) {
        // A test's name is only its place in the file, so it is known by what it asks.
        entry.set_prompt({}, entry.plain("input"));
        entry.set_parameters({{"context", entry["context"]}, {"expected", entry.plain("expectedOutput")}});
        entry.set("route", member(settings, "model"));
        entry.set("output", entry.plain("actualOutput"));
        entry.set("expected", entry.plain("expectedOutput"));
        entry.set("score", deepeval_score(entry));
        return true;
    });
}

}  // namespace isoprobe
