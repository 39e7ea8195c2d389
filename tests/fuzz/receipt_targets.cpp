#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/guard/suite_guard.h"
#include "engine/receipts/receipt_sources.h"
#include "engine/report/document/receipt_reports.h"
#include "engine/suite/suite_file.h"
#include "tests/fuzz/target.h"

namespace isoprobe::fuzz {
namespace {

/// These receipts end in a test that found a divergence, and its acceptance, a little before this time.
const std::string signed_folder = "tests/receipts/format-1/";
constexpr double after_the_test = 1798214800;

const Trust& fixture_trust() {
    static const Trust trust{{read_public_key(fixture_path(signed_folder + "signer.pem"))}, true};
    return trust;
}

const GuardSubject& fixture_subject() {
    static const GuardSubject subject = subject_of(load_suite(fixture_path(signed_folder + "isoprobe.yml")));
    return subject;
}

Verification verified(const std::string& path, const Trust& trust) {
    Verification verification = verify({path}, trust);
    require(is_safe_to_print(verification_text(verification)), "a verification is safe to print");
    verification_json(verification);
    return verification;
}

void require_genuine(const Verification& verification) {
    static const std::vector<FoundReceipt> genuine =
        find_receipts({scratch_file("genuine.sqlite", read_file(fixture_path(signed_folder + ledger_name)))})
            .receipts;
    for (const CheckedReceipt& checked : verification.receipts) {
        const auto is_this = [&](const FoundReceipt& found) {
            return read_receipt(found.envelope).payload == checked.receipt->payload;
        };
        require(!checked.trusted || std::ranges::any_of(genuine, is_this), "only what was signed is trusted");
    }
}

bool fuzz_envelope(std::string_view input) {
    const Verification verification = verified(scratch_file("r.dsse.json", input), fixture_trust());
    require_genuine(verification);
    return verification.trusted();
}

/// Anyone can sign anything with a key of their own, so the input is a predicate, and gets a good signature.
bool fuzz_statement(std::string_view input) try {
    static const SigningKey key = SigningKey::generate();
    const Trust trust{{key.public_key()}, true};
    const Json fields = try_parse_json(input).value_or(Json());
    if (!fields.is_object()) return false;
    const GuardSubject& subject = fixture_subject();
    const Receipt receipt = seal_receipt(
        string_member(fields, "kind"),
        {subject.function, "", "run", subject.suite_digest, "", after_the_test}, std::string(input), key);
    indented_payload(receipt);
    if (!verified(scratch_file("r.dsse.json", receipt.envelope), trust).trusted()) return false;
    if (receipt.kind != receipt_kind::test) return true;
    const SignedTest test = read_test(receipt);
    const GuardAnswer answer = judge(subject, {{test}}, trust, after_the_test);
    require(is_safe_to_print(guard_text(answer)), "the guard's answer is safe to print");
    guard_json(answer);
    require(!judge(subject, {{test}}, fixture_trust(), after_the_test).proceeds(),
            "a stranger's test is no proof");
    require(!answer.proceeds() || test.record.complete, "only a complete test lets a caller proceed");
    return true;
} catch (const DamagedReceipt&) {
    return false;
}

bool fuzz_ledger(std::string_view input) {
    static const std::string ledger = read_file(fixture_path(signed_folder + ledger_name));
    static const std::string suite = [] {
        scratch_file("guarded/cases.csv", read_file(fixture_path(signed_folder + "cases.csv")));
        return scratch_file("guarded/isoprobe.yml", read_file(fixture_path(signed_folder + "isoprobe.yml")));
    }();
    static SuiteGuard guard(suite, fixture_trust());
    const std::string path =
        scratch_file(std::string("guarded/.isoprobe/") + ledger_name, damaged(ledger, input));
    const GuardAnswer answer = guard.ask(after_the_test);
    require(is_safe_to_print(guard_text(answer)), "the guard's answer is safe to print");
    require(!answer.proceeds() || answer.accepted, "damage never hides a divergence");
    const Verification verification = verified(path, fixture_trust());
    require_genuine(verification);
    return verification.trusted() && answer.accepted;
}

bool fuzz_key(std::string_view input) {
    const PublicKey key = read_public_key(scratch_file("key.pem", input));
    require(read_public_key(scratch_file("again.pem", key.pem())) == key, "a key written out reads back");
    return true;
}

}  // namespace

Targets receipt_targets() {
    return {{"envelope", fuzz_envelope},
            {"statement", fuzz_statement},
            {"ledger", fuzz_ledger},
            {"key", fuzz_key}};
}

}  // namespace isoprobe::fuzz
