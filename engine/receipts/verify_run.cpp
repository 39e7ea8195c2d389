#include "engine/receipts/verify_run.h"

#include <fmt/format.h>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/receipts/predicates.h"
#include "engine/store/run_reader.h"

namespace isoprobe {
namespace {

/// Which routes' rows are not what was signed.
std::string describe_edits(const TestRecord& test, const ObservationDigests& found) {
    Names deleted, edited;
    for (std::size_t index = 0; index < std::min(test.routes.size(), found.routes.size()); ++index) {
        const RouteRecord& route = test.routes[index];
        const std::int64_t lost = route.observations.count - found.routes[index].count;
        if (lost > 0)
            deleted.push_back(fmt::format("{} of route {}", counted(lost, "observation"), route.name));
        if (route.observations != found.routes[index]) edited.push_back(route.name);
    }
    if (found.all.count < test.observations.count && !deleted.empty())
        return "the observations do not match their digest: " + list_in_words(deleted) + " deleted";
    return "the observations do not match their digest: " +
           (edited.empty() ? "their order was changed" : "edited on route " + list_in_words(edited));
}

Names edits_to_observations(const RunEvidence& run, const TestRecord& test, Unsigned later) {
    Names edits;
    ObservationDigests found = run.digest();
    if (const std::int64_t added = found.all.count - test.observations.count; added > 0) {
        // A resumed run that was killed leaves such rows too.
        if (later == Unsigned::Fails)
            edits.push_back(counted(added, "observation") + " added since it was signed");
        found = run.digest(test.observations.count);
    }
    if (found.all != test.observations) edits.push_back(describe_edits(test, found));
    // A redacted copy may have other names for its cases, which the digest of the settings allows for.
    const bool settings_cover_layout = run.is_redacted() && !test.gate.settings_digest.empty();
    if (!settings_cover_layout && run.layout_digest() != test.layout_digest)
        edits.emplace_back("its routes, evals or cases were renamed or edited");
    return edits;
}

Names edits_to_gate(const RunEvidence& run, const GateRecord& gate, Unsigned later) {
    const GateRecord found = run.gate_record();
    const bool went_on_unsigned = later == Unsigned::Passes && found.events.count > gate.events.count;
    Names edits;
    if (!went_on_unsigned && found.scores != gate.scores)
        edits.emplace_back("its scores were changed since it was signed");
    if (!went_on_unsigned && found.events != gate.events)
        edits.emplace_back(
            "its declared checks, its baseline's findings or how it ended were changed since it was signed");
    if (found.settings_digest != gate.settings_digest ||
        (!run.is_redacted() && found.suite_digest != gate.suite_digest))
        edits.emplace_back("its gates, expected answers or other settings were changed since it was signed");
    return edits;
}

Metric stored_pass_rate(const Run& run, std::size_t route) {
    double passes = 0, scored = 0;
    for (std::size_t eval = 0; eval < run.grids.size(); ++eval) {
        for (const Outcome& outcome : run.grids[eval].at(route).cells) {
            if (outcome.status != Status::Ok || outcome.score < 0) continue;
            ++scored;
            passes += double(outcome.score >= run.suite->evals[eval].threshold);
        }
    }
    return scored == 0 ? Metric() : passes / scored;
}

/// A receipt with no digest of the scores still states each route's pass rate.
void check_pass_rates(const std::string& path, const TestRecord& test, Unsigned later, Verification& result) {
    if (later == Unsigned::Passes) return;
    const Run run = RunReader(path, RedactedCopy::Accepted).take();
    if (run.scored_again)
        return result.notes.push_back(
            "It was scored again after it was signed, and no receipt covers its scores or gates.");
    for (std::size_t route = 0; route < std::min(test.routes.size(), run.route_statuses.size()); ++route) {
        const RouteRecord& record = test.routes[route];
        if (const Metric rate = stored_pass_rate(run, route); rate != record.pass_rate)
            result.problems.push_back({"scores", path,
                                       fmt::format("{} passes {}, and its receipt says {}", record.name,
                                                   percent(rate), percent(record.pass_rate))});
    }
    result.notes.emplace_back("Its receipts cover its pass rates, but not its gates.");
}

void check_audit(const std::string& path, const RunEvidence& run, const Receipt* receipt,
                 Verification& result) try {
    const std::string stored = run.meta(audit_meta_key);
    if (stored.empty() && receipt == nullptr) return;
    if (receipt == nullptr) return result.problems.push_back({"audit", path, "no receipt covers its audit"});
    const Json found = stored.empty() ? Json() : Json::parse(audit_fields(stored));
    const auto is_as_signed = [&](const char* key) {
        return member(found, key) == member(*receipt->predicate, key);
    };
    if (!is_as_signed("routes") || !is_as_signed("reference") || !is_as_signed("honest") ||
        (!run.is_redacted() && !is_as_signed("audit_digest")))
        result.problems.push_back({"audit", path, "its audit was changed or removed since it was signed"});
} catch (const std::exception&) {
    result.problems.push_back({"audit", path, "its audit cannot be read"});
}

}  // namespace

void SignedRun::add(const CheckedReceipt& receipt) {
    const auto length = [](const TestRecord& each) {
        return std::pair(each.observations.count, each.gate.events.count);
    };
    if (receipt.test && (test == nullptr || length(*receipt.test) > length(*test))) test = &*receipt.test;
    if (receipt.receipt && receipt.receipt->kind == receipt_kind::audit &&
        (audit == nullptr || receipt.receipt->heading.signed_epoch > audit->heading.signed_epoch))
        audit = &*receipt.receipt;
    const GateRecord* other =
        receipt.test ? &receipt.test->gate : (receipt.scoring ? &*receipt.scoring : nullptr);
    if (other != nullptr && !other->settings_digest.empty() &&
        (gate == nullptr || other->events.count > gate->events.count))
        gate = other;
}

void check_run_file(const std::string& path, const RunEvidence& run, const SignedRun& claims, Unsigned later,
                    Verification& result) {
    Names edits = edits_to_observations(run, *claims.test, later);
    const TextCheck texts = run.check_texts();
    for (const std::string& place : texts.edited)
        edits.push_back(place + " was edited: it does not match its hash");
    if (texts.redacted > 0)
        result.notes.push_back(counted(texts.redacted, "text is", "texts are") +
                               " redacted; a short one can be guessed from its hash.");
    for (const std::string& edit : edits) result.problems.push_back({"observations", path, edit});
    if (!edits.empty()) return;
    result.notes.push_back(fmt::format("The {} in {} match their digest.",
                                       counted(claims.test->observations.count, "observation"), path));

    check_audit(path, run, claims.audit, result);
    if (claims.gate == nullptr) return check_pass_rates(path, *claims.test, later, result);
    edits = edits_to_gate(run, *claims.gate, later);
    for (const std::string& edit : edits) result.problems.push_back({"scores", path, edit});
    if (!edits.empty()) return;
    // An audit's run takes its verdict from the newest audit, and not from the checks that were signed first.
    if (std::ranges::count(claims.gate->checks, check_name::audit, &Check::name) > 0) {
        if (result.intact()) result.notes.emplace_back("So does its newest audit, which gives its verdict.");
        return;
    }
    const std::string verdict = lower_case(verdict_title(verdict_of(claims.gate->checks)));
    result.notes.push_back(
        claims.gate == &claims.test->gate
            ? "So do its scores and gates: " + verdict + "."
            : "It was scored again after it ran, and its new scores and gates match: " + verdict + ".");
}

}  // namespace isoprobe
