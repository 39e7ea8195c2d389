#include "engine/receipts/sign_run.h"

#include <algorithm>
#include <filesystem>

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
    return record.all_cases && record.cases >= rules.min_cases && !run.imported && !plan.signed_later &&
           std::ranges::none_of(run.fates, &RouteFate::skipped) &&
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
        record_.all_cases = plan.all_cases && !reader_.run().shard;
        record_.complete = is_planned_complete(reader_.run(), record_, plan);
        record_.signed_later = plan.signed_later;
        record_.suite_file = std::filesystem::path(plan.suite_path).filename();
    }

    void enter(const std::string& path) {
        Ledger ledger(path, Ledger::Access::Append);
        if (record_.all_cases)
            record_.drift = find_drift(reader_.run(), record_, ledger, heading_.suite_digest);
        std::vector<Receipt> sealed;
        ledger.append_run(reader_.run().path, [&](const ChainLink& link) { return sealed = seal(link); });
        receipts_ = std::move(sealed);
    }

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

}  // namespace

void sign_run(const std::string& run_path, const RunPlan& plan, const SigningKey& key) {
    Signing signing(run_path, plan, key);
    std::string fault;
    try {
        if (!plan.suite_path.empty()) signing.enter(ledger_path(plan.suite_path));
    } catch (const std::exception& error) {
        fault = error.what();
    }
    signing.store();
    if (!fault.empty())
        throw std::runtime_error("the run is not in the ledger, so the guard does not know of it: " + fault);
}

}  // namespace isoprobe
