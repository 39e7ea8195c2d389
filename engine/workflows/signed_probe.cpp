#include "engine/workflows/signed_probe.h"

#include <algorithm>
#include <iostream>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/receipts/model_files.h"
#include "engine/receipts/sign_run.h"
#include "engine/receipts/suite_digest.h"
#include "engine/receipts/verify.h"
#include "engine/schedule/canaries.h"
#include "engine/schedule/plan.h"
#include "engine/store/resumed_run.h"
#include "engine/suite/suite_file.h"
#include "engine/workflows/baseline.h"
#include "engine/workflows/judge_meanings.h"
#include "engine/workflows/rescore.h"

namespace isoprobe {
namespace {

RunPlan plan_of(const Suite& suite, const ProbeOptions& options) {
    RunPlan plan{.suite_path = options.suite_path, .resumes = options.resume};
    plan.capped = options.caps.cost ||
                  (options.caps.requests && *options.caps.requests < complete_test_requests(suite));
    try {
        if (!plan.suite_path.empty()) plan.suite_digest = suite_digest(load_suite(plan.suite_path));
    } catch (const InputError&) {
        // The file runs only with this run's flags, so no guard can be asked of it.
        plan.suite_path.clear();
    }
    if (!plan.suite_path.empty()) plan.model_files = stamp_model_files(suite, plan.suite_path);
    plan.all_cases = plan.suite_digest.empty() || plan.suite_digest == suite_digest(suite);
    return plan;
}

/// Signing again would put our name to whatever was done to the file in between.
void require_untouched(const std::string& run_path) {
    const Verification found = verify({run_path}, {}, Unsigned::Passes);
    if (found.intact()) return;
    throw InputError({run_path}, "it no longer matches its receipts: " + found.problems[0].text,
                     "Start a new run");
}

/// Only a run that was signed and intact gets a further receipt. `addition` is a subject and its verb.
bool may_sign_again(const Verification& before, const std::string& addition) {
    if (before.receipts.empty()) return false;
    if (!before.intact())
        warn_on_stderr(addition +
                       " not signed, since the run did not match its receipts: " + before.problems[0].text);
    return before.intact();
}

bool sign_after(const SendRequests& send, const Suite& suite, const RunPlan& plan, ProbeOptions options,
                const ProgressReport& report, const SigningFault& complain) {
    const std::optional<SigningKey> named_key = read_named_key(options.signing_key);
    options.sampling_signature = sampling_signature(suite);
    std::optional<PendingRun> pending = announce_run(options.run_path, plan, suite);
    const auto withdraw = [&] {
        if (pending) pending->settle();
    };
    const auto sign = [&] {
        try {
            sign_run(options.run_path, plan, key_to_sign_with(named_key, complain), std::move(pending));
        } catch (const std::exception& error) {
            complain(std::string("signing failed: ") + error.what());
        }
    };
    bool started = false;
    try {
        const bool ran = send(options, [&](const Progress& progress) {
            started = started || progress.started;
            report(progress);
        });
        ran ? sign() : withdraw();
        return ran;
    } catch (...) {
        started ? sign() : withdraw();  // a divergence that came before the fault still counts
        throw;
    }
}

}  // namespace

bool sends_canaries(const Suite& suite) {
    return suite.determinism.required || suite.routes.size() > 1;
}

std::int64_t complete_test_requests(const Suite& suite) {
    const std::int64_t canaries = sends_canaries(suite) ? std::ssize(canary_requests()) : 0;
    return (Plan(suite, 1).size() + canaries) * std::ssize(suite.routes);
}

void warn_on_stderr(const std::string& fault) {
    std::cerr << "warning: " << printable(fault, 600) << '\n';
}

SigningKey key_to_sign_with(const std::optional<SigningKey>& named, const SigningFault& complain) {
    if (named) return *named;
    try {
        return find_signing_key("");
    } catch (const InputError& error) {
        complain(std::string("the run is signed with a throwaway key, which nobody trusts: ") + error.what());
        return SigningKey::generate();
    }
}

bool probe_and_sign(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                    const ProgressReport& report, const SigningFault& complain) {
    if (options.resume) require_untouched(options.run_path);
    const BaselineCheck baseline(options.baseline_path, options.resume ? options.run_path : "", suite,
                                 options.run_path);
    const bool is_sequential =
        options.sequential_pause || (options.resume && ResumedRun(options.run_path).sequential_pause());
    const auto send = [&](ProbeOptions probing, const ProgressReport& watched) {
        probing.send_canaries = sends_canaries(suite) && !is_sequential;
        probing.baseline = baseline.named();
        if (!probe(baseline.suite(), probing, cancelled, watched)) return false;
        if (!is_sequential) baseline.record();
        return true;
    };
    return sign_after(send, suite, plan_of(suite, options), options, report, complain);
}

void score_and_sign(const Suite& suite, const ProbeOptions& options, const std::atomic<bool>& cancelled,
                    const ProgressReport& report) {
    const std::optional<SigningKey> named_key = read_named_key(options.signing_key);
    const Verification before = verify({options.run_path}, {});
    prepare_local_judges(suite, options, cancelled, report);
    score_again(suite, options, cancelled, report);
    if (cancelled) return;
    judge_stored_meanings(suite, Judges::OfTheSuite, options, cancelled, report);
    if (may_sign_again(before, "the new scores are"))
        sign_scoring(options.run_path, key_to_sign_with(named_key, warn_on_stderr));
}

Audit audit_and_sign(const std::string& run_path, const std::string& key_path,
                     const std::function<Audit()>& make_audit) {
    const std::optional<SigningKey> named_key = read_named_key(key_path);
    Audit audit = make_audit();
    try {
        const Verification before = verify({run_path}, {});
        store_audit(run_path, audit);
        if (may_sign_again(before, "the audit is"))
            sign_audit(run_path, key_to_sign_with(named_key, warn_on_stderr));
    } catch (const InputError& error) {
        warn_on_stderr(std::string("the audit is not kept: ") + error.what());
    }
    return audit;
}

bool send_and_sign(const Suite& suite, const ProbeOptions& options, const ProgressReport& report,
                   const SendRequests& send) {
    RunPlan plan = plan_of(suite, options);
    plan.all_cases = false;
    return sign_after(send, suite, plan, options, report, warn_on_stderr);
}

}  // namespace isoprobe
