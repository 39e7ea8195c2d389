#include "engine/store/suite_change.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/store/format.h"

namespace isoprobe {
namespace {

void forget_connection(Route& route) {
    route.key_env = route.aws_profile = route.proxy = route.ca_file = "";
    route.key_command.clear();
    route.header_env.clear();
    route.concurrency = 0;
    route.timeout_seconds = 0;
    route.allow_http = false;
    route.requests_per_minute = route.tokens_per_minute = std::nullopt;
    route.price.reset();
}

/// As a run file would give it back, and without what changes nothing that is asked of anyone.
Json what_is_asked(const Suite& whole) {
    Suite suite = decode_suite(encode_suite(whole));
    suite.description.clear();
    suite.evals_left_out.clear();
    for (Eval& eval : suite.evals) {
        eval.cases_left_out = 0;
        std::ranges::for_each(eval.scorer.judge, forget_connection);
        std::ranges::for_each(eval.meaning.judge, forget_connection);
        eval.baseline = eval.baseline_file = eval.group = "";  // a run keeps those that it began with
    }
    std::ranges::for_each(suite.routes, forget_connection);
    return Json::parse(encode_suite(suite));
}

}  // namespace

std::string changed_setting(const Suite& before, const Suite& after) {
    const Json was = what_is_asked(before);
    const Json changes = Json::diff(was, what_is_asked(after));
    if (changes.empty()) return "";
    const Json::json_pointer path(as_text(changes[0]["path"]));
    const bool was_there = path.back() != "-" && was.contains(path);
    return fmt::format("{} was {} and is {}", printable(path.to_string().substr(1)),
                       was_there ? printable(dump(was[path]), 80) : "absent",
                       changes[0].contains("value") ? printable(dump(changes[0]["value"]), 80) : "absent");
}

}  // namespace isoprobe
