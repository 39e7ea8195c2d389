#include "engine/guard/suite_guard.h"

#include <sys/stat.h>

#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/receipts/model_files.h"
#include "engine/receipts/pending_run.h"
#include "engine/receipts/run_evidence.h"
#include "engine/suite/suite_file.h"

namespace isoprobe {
namespace {

bool is_read_only(const std::filesystem::path& path) {
    return (std::filesystem::status(path).permissions() & std::filesystem::perms::owner_write) ==
           std::filesystem::perms::none;
}

LedgerEvidence read_evidence(const std::string& suite_path, const GuardSubject& subject, double now) try {
    // Before the ledger is read: a run enters that first, and then removes its note.
    for (const PendingNote& note : abandoned_runs(suite_path, subject.function)) {
        if (note.suite_digest.empty() || note.suite_digest == subject.suite_digest) {
            return {.fault = "the run " +
                             in_quotes(std::filesystem::path(note.run_path).filename().string(), 200) +
                             " was killed, or could not enter the ledger, and may have seen a divergence"};
        }
    }
    const std::filesystem::path path = ledger_path(suite_path);
    // The first test makes the file a moment before it fills it.
    if (!std::filesystem::exists(path) || std::filesystem::is_empty(path)) return {};
    if (is_read_only(path) || is_read_only(path.parent_path()))
        return {.fault = "the ledger is read-only, so a newer test could not have entered it"};
    return Ledger(path, Ledger::Access::Read)
        .evidence(subject.function, subject.suite_digest, now - subject.rules.max_age_seconds);
} catch (const std::exception& error) {
    return {.fault = "the ledger cannot be read (" + printable(error.what(), 400) + ")"};
}

}  // namespace

double now_epoch() {
    return to_epoch(now_microseconds());
}

SuiteGuard::SuiteGuard(std::string suite_path, Trust trust)
    : suite_path_(std::move(suite_path)), trust_(std::move(trust)), files_{suite_path_} {}

SuiteGuard::Stamps SuiteGuard::stamps() const {
    Stamps found;
    for (const std::string& path : files_) {
        // The time of the last change, since a copy can keep the time of the last write.
        struct stat file {};
        stat(path.c_str(), &file);
        found.push_back({static_cast<std::int64_t>(file.st_ino), file.st_size, file.st_ctim.tv_sec,
                         file.st_ctim.tv_nsec});
    }
    return found;
}

const GuardSubject& SuiteGuard::subject() {
    // The stamps come first, so that an edit during the reading is seen next time.
    Stamps now = stamps();
    if (now == read_at_) return subject_;
    std::vector<std::string> files;
    const Suite suite = load_suite(suite_path_, {}, &files);
    subject_ = subject_of(suite);
    subject_.model_files = stamp_model_files(suite, suite_path_);
    files.push_back(suite_path_);
    for (const auto& [name, path] : find_model_files(suite, suite_path_)) files.push_back(path);
    read_at_ = files == files_ ? std::move(now) : Stamps();
    files_ = std::move(files);
    return subject_;
}

GuardAnswer SuiteGuard::ask(double now, const Names& routes, const std::string& fault) {
    const GuardSubject& current = subject();
    return judge(current,
                 fault.empty() ? read_evidence(suite_path_, current, now) : LedgerEvidence{.fault = fault},
                 trust_, now, routes);
}

bool SuiteGuard::accept(const std::string& reason, const SigningKey& key, double now, const Names& routes) {
    if (trim(reason).empty())
        throw InputError("accepting a divergence takes a reason. Say why it does no harm.");
    if (trust_.is_explicit && !trust_.has(key.public_key()))
        throw InputError(
            "the key that would sign this is not among those of --trust. Add it, or pass --key.");
    const GuardAnswer answer = ask(now, routes);
    if (answer.verdict != GuardVerdict::Divergent || !answer.test) return false;
    const auto& [receipt, record] = *answer.test;
    ReceiptHeading heading = receipt.heading;
    heading.signed_epoch = now_epoch();
    const Acceptance acceptance{repair_utf8(trim(reason)),
                                repair_utf8(environment("USER")),
                                answer.groups.divergent,
                                answer.finding_keys,
                                receipt.digest,
                                record.test_epoch,
                                record.test_epoch + answer.max_age};
    Ledger(ledger_path(suite_path_), Ledger::Access::Append)
        .append(seal_receipt(receipt_kind::acceptance, heading, encode_acceptance(acceptance), key));
    trust_.keys.push_back(key.public_key());  // it may have been made just now
    return true;
}

std::string suite_beside(const std::string& run_path) try {
    const std::filesystem::path home = std::filesystem::absolute(run_path).lexically_normal().parent_path();
    const std::vector<SignedTest> tests = RunEvidence(run_path).tests();
    if (tests.empty()) return "";
    const auto name = std::filesystem::path(tests[0].record.suite_file).filename();
    if (home.filename() == "runs" && home.parent_path().filename() == ".isoprobe") {
        const auto suite = home.parent_path().parent_path() / name;
        return std::filesystem::is_regular_file(suite) ? suite.string() : "";
    }
    // Elsewhere it may be a colleague's run, so only the ledger can tell.
    for (std::filesystem::path folder = home; folder.has_relative_path(); folder = folder.parent_path()) {
        const std::string ledger = ledger_path(folder / name);
        if (std::filesystem::is_regular_file(folder / name) && std::filesystem::is_regular_file(ledger) &&
            Ledger(ledger, Ledger::Access::Read).holds(tests[0]))
            return folder / name;
    }
    return "";
} catch (const std::exception&) {
    return "";
}

GuardAnswer judge_run_alone(const std::string& run_path, const Trust& trust, double now,
                            const Names& routes) {
    const RunEvidence run(run_path);
    GuardSubject subject = subject_of(run.suite());
    LedgerEvidence evidence;
    try {
        evidence.tests = run.tests();
        if (evidence.tests.empty()) evidence.fault = "this run is not signed";
    } catch (const DamagedReceipt& error) {
        evidence.fault = std::string("a receipt cannot be read: ") + error.what();
    }
    if (!evidence.tests.empty()) subject.suite_digest = evidence.tests[0].receipt.heading.suite_digest;
    return judge(subject, evidence, trust, now, routes);
}

}  // namespace isoprobe
