#include "engine/store/resumed_run.h"

#include <fmt/format.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"
#include "engine/store/suite_change.h"
#include "engine/suite/service_body.h"

namespace isoprobe {

ResumedRun::ResumedRun(const std::string& path) : path_(path), database_(open_run_file(path)) {
    const bool has_experiments =
        database_.integer(
            "SELECT EXISTS (SELECT 1 FROM observations WHERE purpose IN ('warm-up', 'experiment'))") != 0;
    if (!meta("redacted").empty())
        throw InputError({path}, "a redacted copy cannot be resumed", "Use the run that it was made from");
    if (meta("source") == "merge")
        throw InputError({path}, "a merged run cannot be resumed", "Resume its parts, and merge them again");
    if (!meta("source").empty() || !parse_number(meta("seed")) || has_experiments)
        throw InputError({path}, "only a run that `isoprobe eval` began can be resumed", "Begin a new run");
}

std::string ResumedRun::meta(std::string_view key) const {
    return read_meta(database_, key);
}

std::optional<double> ResumedRun::sequential_pause() const {
    return parse_number(meta(sequential_meta_key));
}

Suite ResumedRun::suite() const {
    return decode_suite(meta("suite"));
}

bool ResumedRun::skipped_fallbacks() const {
    return database_.prepare("SELECT 1 FROM events WHERE kind = ?")
        .with(name_of(Event::Kind::RouteSkipped))
        .next();
}

std::string ResumedRun::first_changed_case(const Suite& suite) const {
    sqlite::Statement rows = database_.prepare(
        "SELECT name, (SELECT content FROM bodies WHERE id = messages), (SELECT content FROM bodies WHERE id "
        "= expected), (SELECT content FROM bodies WHERE id = fields) "
        "FROM cases WHERE eval = ? ORDER BY case_index");
    for (int index = 0; index < std::ssize(suite.evals); ++index) {
        const Eval& eval = suite.evals[index];
        rows.with(index);
        for (const Case& each : eval.cases) {
            if (!rows.next()) return printable(eval.dataset) + " has more cases";
            if (rows.text(0) != each.name || rows.text(1) != encode_messages(each.messages) ||
                rows.text(2) != each.expected.value_or("") ||
                (sends_rows(suite, eval) && rows.text(3) != each.row))
                return fmt::format("case {} of {} differs", in_quotes(rows.text(0)), printable(eval.dataset));
        }
        if (rows.next()) return printable(eval.dataset) + " has fewer cases";
    }
    return "";
}

void ResumedRun::require_same(const Suite& suite) const {
    std::string change = changed_setting(this->suite(), suite);
    if (change.empty()) change = first_changed_case(suite);
    if (!change.empty())
        throw InputError({path_}, "the suite has changed since this run began: " + change,
                         "Undo that, or begin a new run");
}

void ResumedRun::find_replays() {
    if (database_.integer(
            "SELECT count(reply_id) = count(DISTINCT reply_id) FROM observations WHERE purpose != 'turn'") ==
        1)
        return;
    const Run run = RunReader(path_).take();
    for (int eval = 0; eval < std::ssize(run.grids); ++eval) {
        for (int route = 0; route < std::ssize(run.grids[eval]); ++route) {
            const Grid& grid = run.grids[eval][route];
            for (int cell = 0; cell < std::ssize(grid.cells); ++cell) {
                if (grid.cells[cell].replayed)
                    replayed_.insert({route, eval, cell / grid.rollouts, cell % grid.rollouts});
            }
        }
    }
}

std::optional<int> ResumedRun::attempts_if_unanswered(int route, const Slot& slot) {
    attempts_.with(slot.eval, slot.rollout, route, slot.case_index, name_of(slot.purpose), slot.arm).next();
    const bool is_replayed = slot.purpose == Purpose::Measure &&
                             replayed_.contains({route, slot.eval, slot.case_index, slot.rollout});
    const auto attempts =
        attempts_.integer(1) == 1 && !is_replayed ? std::nullopt : std::optional<int>(attempts_.integer(0));
    attempts_.reset();  // an open read would keep the writer's log from being folded
    return attempts;
}

std::int64_t ResumedRun::replies(int route) const {
    const std::int64_t answered = database_.integer(fmt::format(
        "SELECT count(*) FROM (SELECT max(attempt), status FROM observations WHERE route = {} AND purpose = "
        "'measure' GROUP BY eval, rollout, case_index) WHERE status = 'ok'",
        route));
    return answered - std::ranges::count(replayed_, route, [](const auto& slot) { return slot[0]; });
}

}  // namespace isoprobe
