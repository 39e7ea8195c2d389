#include "engine/workflows/signed_merge.h"

#include <fmt/format.h>

#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/guard/suite_guard.h"
#include "engine/receipts/sign_run.h"
#include "engine/receipts/suite_digest.h"
#include "engine/receipts/verify.h"
#include "engine/store/merge.h"
#include "engine/suite/suite_file.h"
#include "engine/workflows/baseline.h"
#include "engine/workflows/judge_meanings.h"

namespace isoprobe {
namespace {

struct Vouching {
    std::string doubt;          ///< why some part's word cannot be taken; empty if every part's can
    std::string suite_digest;   ///< of the suite file that the parts ran, whatever flags they had
    bool signed_later = false;  ///< some part was, so nothing vouches for it before that
    FileStamps model_files;
};

/// Signing the whole would put our name to whatever was done to a part, or to whoever made it up.
Vouching check_parts(const MergePlan& plan, const Trust& trust) {
    Vouching found;
    for (const RunPart& part : plan.parts) {
        const Verification checked = verify({part.path}, trust);
        if (!checked.receipts.empty() && !checked.intact())
            throw InputError({part.path}, "it does not match its receipts: " + checked.problems[0].text,
                             "Copy it again, or run it again");
        if (!checked.receipts.empty())
            found.suite_digest = checked.receipts.back().receipt->heading.suite_digest;
        for (const CheckedReceipt& each : checked.receipts) {
            if (!each.test) continue;
            found.signed_later = found.signed_later || each.test->signed_later;
            found.model_files.insert(each.test->model_files.begin(), each.test->model_files.end());
        }
        if (checked.trusted()) continue;
        const std::string doubt = checked.other_signers.empty()
                                      ? "is not signed"
                                      : fmt::format("is signed by key {}, which you do not trust",
                                                    short_id(checked.other_signers[0]));
        if (trust.is_explicit)
            throw InputError({part.path}, "it " + doubt, "Leave it out, or add its signer with --trust");
        if (found.doubt.empty()) found.doubt = part.path + " " + doubt;
    }
    return found;
}

/// The suite that is named must be the shards'. One that merely lies near is taken if it is.
RunPlan find_ledger(const MergePlan& plan, const std::string& named, const std::string& signed_digest) {
    const std::string run_digest = suite_digest(plan.suite);
    for (const std::string& path :
         named.empty() ? Names{"isoprobe.yml", suite_beside(plan.parts[0].path)} : Names{named}) {
        try {
            const std::string digest = suite_digest(load_suite(path));
            if (digest == run_digest || digest == signed_digest) return {path, digest, digest == run_digest};
            throw InputError({path}, "this is not the suite that the shards ran, or it has changed since",
                             "Name that suite, or leave out --suite");
        } catch (const InputError&) {
            if (!named.empty()) throw;
        }
    }
    return {"", signed_digest, signed_digest.empty() || signed_digest == run_digest};
}

}  // namespace

void merge_and_sign(MergePlan plan, const std::string& path, const std::string& baseline_path,
                    const MergeSigning& signing, const SigningFault& complain) {
    std::optional<SigningKey> key = read_named_key(signing.signing_key);
    if (!plan.joins_shards() && !signing.suite_path.empty())
        throw InputError(
            "sessions enter no ledger when merged, as each was a test of its own. Leave out --suite.");
    const Vouching vouching = check_parts(plan, find_trust(signing.trust_files, signing.signing_key));
    RunPlan run_plan = plan.joins_shards() ? find_ledger(plan, signing.suite_path, vouching.suite_digest)
                                           : RunPlan{.suite_digest = vouching.suite_digest};
    run_plan.signed_later = !plan.joins_shards() || vouching.signed_later || !vouching.doubt.empty();
    run_plan.model_files = vouching.model_files;
    const auto held = std::ranges::find_if(plan.parts.rbegin(), plan.parts.rend(), &RunPart::has_baseline);
    const BaselineCheck baseline(baseline_path, held == plan.parts.rend() ? "" : held->path, plan.suite,
                                 path);
    plan.origin.baseline = baseline.named();
    plan.suite = baseline.suite();
    write_merged_run(plan, path);
    judge_stored_meanings(plan.suite, Judges::UsualModelOnly, {.run_path = path}, std::atomic(false),
                          [](const Progress&) {});
    std::optional<PendingRun> pending = announce_run(path, run_plan, plan.suite);
    baseline.record();

    if (!vouching.doubt.empty()) {
        complain(vouching.doubt +
                 ", so the merged run is signed with a throwaway key, and is no test that the "
                 "guard can rely on. See --trust");
        key = SigningKey::generate();
    } else if (plan.joins_shards() && vouching.signed_later) {
        complain(
            "a shard was signed only after it ran, so the merged run is no test that the guard can rely on");
    }
    if (plan.joins_shards() && plan.suite.determinism.required && run_plan.suite_path.empty())
        complain("the shards' suite is not here, so its guard does not know of the merged run. Pass --suite");
    try {
        sign_run(path, run_plan, key_to_sign_with(key, complain), std::move(pending));
    } catch (const std::exception& error) {
        complain(std::string("signing failed: ") + error.what());
    }
}

}  // namespace isoprobe
