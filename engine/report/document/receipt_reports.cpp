#include "engine/report/document/receipt_reports.h"

#include <fmt/format.h>

#include <span>

#include "engine/base/json_values.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/text_layout.h"
#include "engine/report/document/wording.h"
#include "engine/report/formats/json_report.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_listed = 12;

std::string ways_on(const GuardAnswer& answer) {
    if (answer.verdict == GuardVerdict::Stale)
        return "\nTest with `isoprobe watch --once` or `isoprobe eval --eval-fallbacks`.\n";
    if (answer.verdict != GuardVerdict::Divergent) return "";
    Table ways;
    if (const Names& allowed = answer.allowed_routes; !allowed.empty()) {
        if (allowed.size() > 1)
            ways.push_back({"--routes " + join(allowed, ","), "restrict to the routes that agree"});
        ways.push_back({"--routes " + allowed[0], "pin one route"});
    }
    ways.push_back({"--accept-divergence REASON", "sign for it, until it changes or this test goes stale"});
    return "\nWays on:\n" + format_table(ways, 2, 2);
}

std::string keys_in_words(const Names& ids) {
    Names shortened;
    for (const std::string& id : ids) shortened.push_back(short_id(id));
    return (ids.size() == 1 ? "key " : "keys ") + list_in_words(shortened);
}

OrderedJson test_json(const GuardAnswer& answer) {
    if (!answer.test) return nullptr;
    const auto& [receipt, record] = *answer.test;
    OrderedJson concurrency = OrderedJson::object();
    for (const RouteRecord& route : record.routes) concurrency[route.name] = route.concurrency;
    return {{"digest", receipt.digest},         {"link", record.link.number}, {"signer", receipt.signer.id()},
            {"run_id", receipt.heading.run_id}, {"level", record.level},      {"cases", record.cases},
            {"concurrency", concurrency}};
}

}  // namespace

std::string budget_sentence(const GuardAnswer& answer) {
    const Verdict verdict = verdict_of(answer.budget);
    if (verdict <= Verdict::Pass) return "";
    return (verdict == Verdict::Fail ? "The budget is broken: " : "The budget could not be checked: ") +
           printable(join(reasons_of(answer.budget), "; "), 1000) + ".";
}

Names guard_details(const GuardAnswer& answer) {
    Names details;
    for (const std::string& reason : answer.reasons) details.push_back(reason + ".");
    if (const std::string budget = budget_sentence(answer); !budget.empty()) details.push_back(budget);
    if (!answer.test) return details;
    const auto& [receipt, record] = *answer.test;
    for (const Drift& drift : record.drift) {
        if (!drift.halts && std::ranges::count(answer.routes, drift.route) > 0)
            details.push_back(drift_sentence(drift) + ".");
    }
    if (answer.groups.tied)
        details.emplace_back("The largest groups tie, so which one is allowed is a convention.");
    Names loads;
    for (const std::string& name : answer.routes) {
        if (const RouteRecord* route = record.find(name))
            loads.push_back(fmt::format("{} on {}", route->concurrency, name));
    }
    details.push_back(fmt::format("Tested {}: {} at level {}, with concurrency {}. Signed by key {}.",
                                  format_time(to_microseconds(record.test_epoch)),
                                  counted(record.cases, "case"), record.level, list_in_words(loads),
                                  short_id(receipt.signer.id())));
    if (answer.repeat_bound) {
        details.push_back(
            fmt::format("Determinism is never proved: on {}, up to {} of repeats and {} of new cases could "
                        "still differ (95%).",
                        list_in_words(answer.allowed_routes), percent(answer.repeat_bound),
                        percent(answer.new_case_bound)));
    }
    return details;
}

std::string guard_text(const GuardAnswer& answer) {
    std::string text = name_of(answer.verdict) + "\n" + paragraph(answer.directive, 0, 2);
    for (const std::string& detail : guard_details(answer)) text += paragraph("- " + detail, 2, 2);
    return text + "  - Manifest digest " + answer.manifest_digest + "\n" + ways_on(answer);
}

std::string guard_json(const GuardAnswer& answer) {
    const std::optional<SignedTest>& test = answer.test;
    return dump(OrderedJson{
               {"verdict", name_of(answer.verdict)},
               {"directive", answer.directive},
               {"manifest_digest", answer.manifest_digest},
               {"allowed_routes", answer.allowed_routes},
               {"action", answer.action()},
               {"function", answer.function},
               {"routes", answer.routes},
               {"compatible", answer.groups.compatible},
               {"largest_group_tied", answer.groups.tied},
               {"divergent", answer.groups.divergent},
               {"uncovered", answer.uncovered},
               {"reasons", answer.reasons},
               {"gate", gate_json(answer.budget)},
               {"test_epoch", test ? OrderedJson(test->record.test_epoch) : OrderedJson()},
               {"age", or_null(answer.age)},
               {"max_age", answer.max_age},
               {"test", test_json(answer)},
               {"divergence_bound",
                {{"repeat", or_null(answer.repeat_bound)}, {"new_case", or_null(answer.new_case_bound)}}},
               {"drift", OrderedJson::parse(encode_drift(test ? test->record.drift : std::vector<Drift>()))},
               {"accepted",
                answer.accepted ? OrderedJson::parse(encode_acceptance(*answer.accepted)) : OrderedJson()}}) +
           "\n";
}

std::string intact_sentence(const Verification& verification) {
    if (!verification.intact())
        return "NOT intact: " + counted(std::ssize(verification.problems), "problem") + ".";
    return fmt::format("Intact: {}, unchanged since signing.",
                       counted(std::ssize(verification.receipts), "receipt"));
}

std::string trust_sentence(const Verification& verification) {
    if (verification.trusted())
        return "Signed by a key you trust: " + keys_in_words(verification.trusted_signers) + ".";
    if (verification.other_signers.empty()) return "NOT to be trusted, since it is not intact.";
    return fmt::format("NOT signed by a key you trust: {} could be anyone's.",
                       keys_in_words(verification.other_signers));
}

std::string verification_text(const Verification& verification) {
    std::string text;
    const std::vector<CheckedReceipt>& all = verification.receipts;
    const std::size_t skipped = all.size() - std::min(all.size(), most_listed);
    if (skipped > 0) text += fmt::format("{} more; --json lists them all.\n", skipped);
    for (const CheckedReceipt& each : std::span(all).subspan(skipped)) {
        if (!each.intact || !each.receipt) continue;
        text += paragraph(
            fmt::format("{}, {}", each.receipt->kind,
                        format_time(to_microseconds(each.receipt->heading.signed_epoch), "%F %T UTC")),
            0);
        if (!each.summary.empty()) text += paragraph(each.summary, 4);
    }
    text += (text.empty() ? "" : "\n") + intact_sentence(verification) + "\n";
    for (const Problem& problem : verification.problems)
        text += "  - " + printable(problem.place + ": " + problem.text + ".", 1000) + "\n";
    for (const std::string& note : verification.notes) text += paragraph(note, 2);
    text += trust_sentence(verification) + "\n";
    if (!verification.other_signers.empty())
        text +=
            "  Get the signer's public key by another way than these receipts, and pass --trust KEY.pem.\n";
    return text;
}

std::string verification_json(const Verification& verification) {
    const auto receipt_json = [](const CheckedReceipt& each) {
        const std::optional<Receipt>& receipt = each.receipt;
        return OrderedJson{
            {"place", each.place},
            {"kind", or_null(receipt ? receipt->kind : "")},
            {"digest", or_null(receipt ? receipt->digest : "")},
            {"signer", or_null(receipt ? receipt->signer.id() : "")},
            {"link",
             each.test && each.test->link.number > 0 ? OrderedJson(each.test->link.number) : OrderedJson()},
            {"intact", each.intact},
            {"trusted", each.trusted},
            {"summary", or_null(each.intact ? each.summary : "")}};
    };
    const auto problem_json = [](const Problem& problem) {
        return OrderedJson{{"kind", problem.kind}, {"place", problem.place}, {"problem", problem.text}};
    };
    return dump(OrderedJson{{"intact", verification.intact()},
                            {"trusted", verification.trusted()},
                            {"problems", list(verification.problems, problem_json)},
                            {"notes", verification.notes},
                            {"trusted_signers", verification.trusted_signers},
                            {"untrusted_signers", verification.other_signers},
                            {"receipts", list(verification.receipts, receipt_json)}}) +
           "\n";
}

std::string files_json(const Names& files) {
    return dump(OrderedJson{{"files", files}}) + "\n";
}

}  // namespace isoprobe
