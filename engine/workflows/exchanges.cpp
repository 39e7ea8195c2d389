#include "engine/workflows/exchanges.h"

#include <algorithm>

#include "engine/analysis/replies.h"
#include "engine/base/text.h"
#include "engine/store/episode_requests.h"
#include "engine/store/run_tables.h"

namespace isoprobe {
namespace {

class BodyReader {
public:
    explicit BodyReader(const sqlite::Database& database)
        : query_(database.prepare("SELECT content FROM bodies WHERE id = ?")) {}

    std::string operator()(std::int64_t id) {
        return query_.with(id).next() ? std::string(query_.text(0)) : "";
    }

private:
    sqlite::Statement query_;
};

/// A sequential run may have asked the case more often than the eval says.
int rollouts_asked(const Eval& eval, const CaseResult& result) {
    int rollouts = eval.rollouts;
    for (const CaseOnRoute& cell : result.routes) rollouts = std::max(rollouts, cell.planned);
    return rollouts;
}

std::optional<int> turn_of(const sqlite::Statement& row) {
    return row.is_null(9) ? std::nullopt : std::optional<int>(row.integer(9));
}

}  // namespace

std::vector<RecordedExchange> read_exchanges(const Analysis& analysis, int eval, int case_index) {
    const sqlite::Database database = open_run_file(analysis.path);
    const Eval& spec = analysis.suite->evals[eval];
    const std::vector<Variant>& variants = analysis.evals[eval].cases[case_index].variants;
    const ReplyForms forms_of(spec);
    BodyReader body(database);
    std::map<std::pair<std::int64_t, std::int64_t>, std::optional<std::size_t>> variant_of_bodies;
    const auto variant_of = [&](std::int64_t output, std::int64_t calls) {
        const auto [known, is_new] = variant_of_bodies.try_emplace({output, calls});
        if (!is_new) return known->second;
        const auto found = std::ranges::find(
            variants, forms_of(repair_utf8(body(output)), repair_utf8(body(calls)))[spec.exact_level()].text,
            &Variant::compared);
        if (found != variants.end()) known->second = found - variants.begin();
        return known->second;
    };
    const auto variant_at = [&](int route, int rollout,
                                const sqlite::Statement& row) -> std::optional<std::size_t> {
        const EvalResult& result = analysis.evals[eval];
        const std::vector<int>& groups =
            result.cases[case_index].routes[result.column_of(route)].variant_by_rollout;
        if (groups.empty()) return variant_of(row.integer(7), row.integer(8));
        return groups[rollout] < 0 ? std::nullopt : std::optional(groups[rollout]);
    };
    // The file's one index starts with the rollout, so each is looked up.
    sqlite::Statement rows = database.prepare(
        "SELECT id, attempt, status, http_status, started_us, duration_us, served, output, tool_calls, "
        "CASE purpose WHEN 'turn' THEN CAST(arm AS INTEGER) END FROM observations WHERE eval = ? AND "
        "rollout = ? AND route = ? AND case_index = ? AND purpose IN ('measure', 'turn') ORDER BY id");
    std::vector<RecordedExchange> exchanges;
    const int rollouts = rollouts_asked(spec, analysis.evals[eval].cases[case_index]);
    for (const RouteResult& route : analysis.evals[eval].routes) {
        for (int rollout = 0; rollout < rollouts; ++rollout) {
            for (rows.with(eval, rollout, route.route, case_index); rows.next();) {
                const std::string served = body(rows.integer(6));
                const bool has_output = rows.text(2) == name_of(Status::Ok) && !rows.is_null(7);
                exchanges.push_back({rows.integer(0), route.route, rollout, static_cast<int>(rows.integer(1)),
                                     std::string(rows.text(2)), static_cast<int>(rows.integer(3)),
                                     rows.integer(4), rows.integer(5),
                                     served.empty() ? Attributes() : decode_attributes(served), turn_of(rows),
                                     has_output ? variant_at(route.route, rollout, rows) : std::nullopt});
            }
        }
    }
    return exchanges;
}

RawExchange read_raw_exchange(const std::string& run_path, std::int64_t observation) {
    const sqlite::Database database = open_run_file(run_path);
    BodyReader body(database);
    sqlite::Statement row = database.prepare(
        "SELECT request, response_headers, response, output, error, purpose, CAST(arm AS INTEGER) "
        "FROM observations WHERE id = ?");
    if (!row.with(observation).next()) return {};
    const std::string request =
        row.text(5) == name_of(Purpose::Turn)
            ? EpisodeRequests(database, run_path, observation).of_call(static_cast<int>(row.integer(6))).body
            : body(row.integer(0));
    return {request, body(row.integer(1)), body(row.integer(2)), body(row.integer(3)), body(row.integer(4))};
}

}  // namespace isoprobe
