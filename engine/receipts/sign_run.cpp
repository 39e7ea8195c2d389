#include "engine/receipts/sign_run.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/receipts/drift.h"
#include "engine/receipts/predicates.h"
#include "engine/receipts/suite_digest.h"
#include "engine/receipts/test_summary.h"
#include "engine/store/run_reader.h"

namespace isoprobe {
namespace {

/// By the plan alone, so that no outcome can keep a test out of the guard's sight.
bool is_planned_complete(const Run& run, const TestRecord& record, const RunPlan& plan) {
    const Determinism& rules = run.suite->determinism;
    return record.all_cases && record.cases >= rules.min_cases && run.design.can_be_complete_test() &&
           !plan.signed_later && std::ranges::none_of(run.route_statuses, &RouteStatus::skipped) &&
           std::ranges::all_of(run.suite->evals,
                               [&](const Eval& eval) { return eval.rollouts >= rules.min_rollouts; }) &&
           (run.state == RunState::Finished || !plan.capped);
}

/// The tests between routes are slow, and add nothing unless a route varies.
Analysis analyse_for_receipts(const Run& run) {
    Analysis analysis = analyse(run, Depth::Live);
    const bool any_varies = std::ranges::any_of(analysis.evals, [](const EvalResult& result) {
        return result.routes.size() > 1 &&
               std::ranges::count(result.routes, Stability::Varying, &RouteResult::stability) > 0;
    });
    return any_varies ? analyse(run) : analysis;
}

class Signing {
public:
    Signing(const std::string& run_path, const RunPlan& plan, const SigningKey& key)
        : reader_(run_path),
          evidence_(run_path),
          analysis_(analyse_for_receipts(reader_.run())),
          record_(summarise_test(reader_.run(), analysis_, evidence_)),
          key_(key) {
        heading_ = {suite().function, suite().version, evidence_.meta("run_id"),
                    plan.suite_digest.empty() ? suite_digest(suite()) : plan.suite_digest,
                    record_.observations.digest};
        record_.all_cases =
            plan.all_cases && reader_.run().design.is_whole() && !reader_.run().design.is_sequential();
        record_.complete = is_planned_complete(reader_.run(), record_, plan);
        record_.signed_later = plan.signed_later;
        record_.model_files = plan.model_files;
        record_.suite_file = std::filesystem::path(plan.suite_path).filename();
    }

    void enter(const std::string& path) {
        Ledger ledger(path, Ledger::Access::Append);
        record_.drift = find_drift(reader_.run(), record_, ledger, heading_.suite_digest);
        std::vector<Receipt> sealed;
        ledger.append_run(reader_.run().path, [&](const ChainLink& link) { return sealed = seal(link); });
        receipts_ = std::move(sealed);
    }

    bool has_audit() const { return reader_.run().audit != nullptr; }
    bool is_complete() const { return record_.complete; }
    const std::string& function() const { return heading_.function; }

    void store() { evidence_.store(receipts_.empty() ? seal({}) : receipts_); }

private:
    const Suite& suite() const { return *reader_.run().suite; }

    std::vector<Receipt> seal(const ChainLink& link) const {
        TestRecord record = record_;
        record.link = link;
        conclude_test(record, suite().determinism);
        ReceiptHeading heading = heading_;
        heading.signed_epoch = to_epoch(now_microseconds());
        std::vector<Receipt> receipts;
        const auto add = [&](const char* kind, const std::string& fields) {
            record.companions[kind] = receipts.emplace_back(seal_receipt(kind, heading, fields, key_)).digest;
        };
        add(receipt_kind::sampling, sampling_fields(suite(), !record.signed_later));
        add(receipt_kind::fingerprint, fingerprint_fields(record, evidence_));
        if (record.result == "fail") add(receipt_kind::attribution, attribution_fields(record, analysis_));
        add(receipt_kind::test, encode_test(record));
        return receipts;
    }

    RunReader reader_;
    RunEvidence evidence_;
    Analysis analysis_;
    TestRecord record_;
    const SigningKey& key_;
    ReceiptHeading heading_;
    std::vector<Receipt> receipts_;
};

/// What a run saw before it was killed still counts, or trying again would hide a divergence. Nothing vouches
/// for its file since then, so it can only add one.
void enter_abandoned(const PendingNote& note, const std::string& suite_path, const SigningKey& key) {
    std::optional<Signing> signing;
    try {
        signing.emplace(note.run_path, RunPlan{suite_path, note.suite_digest, note.all_cases, false, true},
                        key);
    } catch (const InputError&) {
        return;  // its file is gone, and the complete test that follows takes its place
    }
    signing->enter(ledger_path(suite_path));
}

/// Enters the run, and before it the abandoned runs that it makes up for: all of them if it is a complete
/// test, and else only its own earlier attempts.
void enter_ledger(Signing& signing, const std::string& run_path, const RunPlan& plan, const SigningKey& key) {
    std::vector<std::string> settled;
    for (const PendingNote& note : abandoned_runs(plan.suite_path, signing.function())) {
        std::error_code gone;
        const bool is_own = plan.resumes && std::filesystem::equivalent(note.run_path, run_path, gone);
        if (!is_own && !signing.is_complete()) continue;
        if (!std::filesystem::equivalent(note.run_path, run_path, gone))
            enter_abandoned(note, plan.suite_path, key);
        settled.push_back(note.path);
    }
    signing.enter(ledger_path(plan.suite_path));
    for (const std::string& path : settled) std::filesystem::remove(path);
}

void add_receipt(const RunEvidence& signed_run, const char* kind, const std::string& fields,
                 const SigningKey& key) {
    ReceiptHeading heading = read_receipt(signed_run.envelopes().back()).heading;
    heading.signed_epoch = to_epoch(now_microseconds());
    signed_run.store({seal_receipt(kind, heading, fields, key)});
}

}  // namespace

std::optional<PendingRun> announce_run(const std::string& run_path, const RunPlan& plan,
                                       const Suite& suite) try {
    if (plan.suite_path.empty()) return std::nullopt;
    return PendingRun(plan.suite_path, {suite.function, plan.suite_digest, run_path, plan.all_cases});
} catch (const InputError&) {
    if (std::error_code unknown;
        suite.determinism.required && std::filesystem::exists(ledger_path(plan.suite_path), unknown))
        throw;
    return std::nullopt;
}

void sign_run(const std::string& run_path, const RunPlan& plan, const SigningKey& key,
              std::optional<PendingRun> pending) {
    Signing signing(run_path, plan, key);
    std::string fault;
    try {
        if (!plan.suite_path.empty()) enter_ledger(signing, run_path, plan, key);
        if (pending) pending->settle();
    } catch (const std::exception& error) {
        fault = error.what();
    }
    signing.store();
    if (signing.has_audit()) sign_audit(run_path, key);
    if (!fault.empty())
        throw std::runtime_error(
            "the run is not in the ledger, so the guard halts until a complete test is: " + fault);
}

void sign_scoring(const std::string& run_path, const SigningKey& key) {
    const std::vector<Check> checks = analyse(RunReader(run_path).run(), Depth::Live).checks();
    const RunEvidence evidence(run_path);
    add_receipt(evidence, receipt_kind::scoring, encode_scoring(evidence.gate_record(checks)), key);
}

void sign_audit(const std::string& run_path, const SigningKey& key) {
    const RunEvidence evidence(run_path);
    add_receipt(evidence, receipt_kind::audit, audit_fields(evidence.meta(audit_meta_key)), key);
}

}  // namespace isoprobe
