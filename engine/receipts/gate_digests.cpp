// The digests of what a verdict rests on beside the observations. Stored receipts depend on every field here,
// and on their order.
#include <fmt/format.h>

#include <bit>

#include "engine/base/digest.h"
#include "engine/receipts/run_evidence.h"
#include "engine/store/diagnosis_design.h"
#include "engine/store/meanings.h"
#include "engine/store/placeholder.h"
#include "engine/store/sequential_finding.h"

namespace isoprobe {
namespace {

class LineDigest {
public:
    template <class... Fields>
    void add(const Fields&... fields) {
        std::string line;
        (add_field(line, fmt::format("{}", fields)), ...);
        digest_.add(line + '\n');
        ++count_;
    }

    RowsDigest finish() { return {count_, to_hex(digest_.finish())}; }

private:
    Digest digest_;
    std::int64_t count_ = 0;
};

/// No library's way of printing a number is promised to last.
std::string bits_of(const std::optional<double>& value) {
    return value ? std::to_string(std::bit_cast<std::uint64_t>(*value)) : "-";
}

RowsDigest digest_scores(const sqlite::Database& run) {
    LineDigest lines;
    for (auto rows = run.prepare("SELECT observation, score FROM scores ORDER BY observation"); rows.next();)
        lines.add(rows.integer(0), bits_of(rows.real(1)));
    const MeaningVerdicts meanings = read_meanings(run);
    for (const auto& [pair, verdict] : std::map(meanings.begin(), meanings.end()))
        lines.add(pair, verdict.agree);
    return lines.finish();
}

/// Of an event's detail, only what decides a verdict. A redacted copy keeps that too.
RowsDigest digest_events(const sqlite::Database& run) {
    LineDigest lines;
    sqlite::Statement rows = run.prepare(
        "SELECT route, kind, CASE kind WHEN 'checks' THEN json_extract(detail, '$.checks') "
        "WHEN 'baseline' THEN json_extract(detail, '$.eval', '$.verdict') WHEN 'sequential' THEN detail END "
        "FROM events ORDER BY id");
    while (rows.next()) lines.add(rows.text(0), rows.text(1), rows.text(2));
    return lines.finish();
}

void add_sampling(const Sampling& sampling, LineDigest& lines) {
    for (const char* name : {"temperature", "top_k", "seed"})
        lines.add(sampling.values.contains(name) ? sampling.values.at(name) : "-");
}

std::string digest_settings(const sqlite::Database& run, const RunEvidence& evidence) {
    const Suite& suite = evidence.suite();
    LineDigest lines;
    lines.add(suite.function, suite.version, suite.determinism.required, suite.evals_left_out.size(),
              evidence.meta("source"), evidence.meta("shard"), evidence.meta(diagnosis_meta_key));
    if (const std::string pause = evidence.meta(sequential_meta_key); !pause.empty())
        lines.add("sequential", pause);
    for (const Route& route : suite.routes) {
        lines.add(route.name, route.region, route.api, route.url, route.model, route.fallback);
        add_sampling(route.sampling, lines);
    }
    for (const Eval& eval : suite.evals) {
        lines.add(eval.name, name_of(eval.level), eval.scorer.type, eval.scorer.negated, eval.rollouts,
                  bits_of(eval.threshold), bits_of(eval.case_floor), eval.pass_hat_k,
                  bits_of(eval.pass_hat_gate), eval.cases_left_out);
        for (const auto& [route, gate] : eval.pass_rates) lines.add(route, bits_of(gate));
        for (const auto& [route, gate] : eval.agreement_gates) lines.add("agreement", route, bits_of(gate));
        add_sampling(eval.sampling, lines);
    }
    sqlite::Statement cases = run.prepare(
        "SELECT eval, case_index, name, (SELECT hex(sha256) FROM bodies WHERE id = messages), "
        "(SELECT hex(sha256) FROM bodies WHERE id = expected) FROM cases ORDER BY eval, case_index");
    while (cases.next())
        lines.add(cases.integer(0), cases.integer(1), redacted_name(cases.text(2)), cases.text(3),
                  cases.text(4));
    return lines.finish().digest;
}

}  // namespace

GateRecord RunEvidence::gate_record(std::vector<Check> checks) const {
    for (Check& check : checks) check.reason.clear();
    return {std::move(checks), digest_scores(database_), digest_events(database_),
            digest_settings(database_, *this), sha256_hex(meta("suite"))};
}

}  // namespace isoprobe
