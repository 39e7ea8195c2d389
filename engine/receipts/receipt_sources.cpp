#include "engine/receipts/receipt_sources.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "engine/base/error.h"
#include "engine/base/export_file.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/text_decoder.h"
#include "engine/base/time.h"
#include "engine/receipts/run_evidence.h"
#include "engine/store/run_tables.h"

namespace isoprobe {
namespace {

namespace fs = std::filesystem;
constexpr std::string_view envelope_suffix = ".dsse.json";
constexpr const char* signer_file = "signer.pem";

void add_ledger(const std::string& path, ReceiptSources& sources) {
    sources.ledgers.push_back(path);
    int number = 0;
    for (LedgerRow& row : Ledger(path, Ledger::Access::Read).rows()) {
        ++number;
        std::string envelope = std::exchange(row.envelope, "");
        sources.receipts.push_back({row.link > 0 ? fmt::format("{}, link {}", path, row.link)
                                                 : fmt::format("{}, receipt {}", path, number),
                                    std::move(envelope), std::move(row)});
    }
}

void add_run(const std::string& path, ReceiptSources& sources) {
    sources.runs.push_back(path);
    int number = 0;
    const RunEvidence run(path);
    for (std::string& envelope : run.envelopes())
        sources.receipts.push_back(
            {fmt::format("{}, receipt {}", path, ++number), std::move(envelope), {}, run.is_redacted()});
}

void add_envelope_file(const std::string& path, bool stands_alone, ReceiptSources& sources) {
    std::string text = read_file(path);
    try {
        text = decode_text(text, path);
    } catch (const InputError&) {
        // Bytes that are not text are a damaged receipt, not a mistake in the command.
    }
    sources.receipts.push_back({path, std::string(trim(text)), {}, stands_alone});
}

void add_folder(const fs::path& folder, ReceiptSources& sources) {
    std::set<std::string> files;
    for (const auto& entry : fs::directory_iterator(folder)) {
        if (entry.path().string().ends_with(envelope_suffix)) files.insert(entry.path());
    }
    for (const std::string& file : files) add_envelope_file(file, false, sources);
    if (!files.empty()) {
        if (fs::exists(folder / signer_file)) sources.key_files.push_back(folder / signer_file);
        return;
    }
    for (const fs::path& ledger : {folder / ledger_name, folder / ".isoprobe" / ledger_name}) {
        if (fs::exists(ledger)) return add_ledger(ledger.lexically_normal(), sources);
    }
    throw InputError({folder}, "there is no receipt or ledger in this folder",
                     "Name a run file, a suite, or what `isoprobe receipts` wrote");
}

void add_path(const std::string& path, ReceiptSources& sources) {
    if (fs::is_directory(path)) return add_folder(path, sources);
    require_readable(path);
    if (is_ledger(path)) return add_ledger(path, sources);
    if (is_meant_as_run_file(path)) return add_run(path, sources);
    if (!path.ends_with(".yml") && !path.ends_with(".yaml")) return add_envelope_file(path, true, sources);
    if (!fs::exists(ledger_path(path)))
        throw InputError({path}, "this suite has no ledger yet", "Run `isoprobe eval` or `isoprobe watch`");
    add_ledger(ledger_path(path), sources);
}

void write_unless_there(const std::string& path, const std::string& bytes) {
    if (fs::is_regular_file(path) && read_file(path) == bytes) return;
    if (holds_foreign_file(path))
        throw InputError({path}, "this file exists, and holds something else",
                         "Name another folder, or delete it");
    write_export(path, bytes);
}

/// A folder may gather several exports: signer.pem stays the key that came first.
std::string write_signer(const fs::path& folder, const PublicKey& key) {
    fs::path path = folder / signer_file;
    if (fs::exists(path) && read_file(path) != key.pem())
        path = folder / ("signer-" + short_id(key.id()) + ".pem");
    write_unless_there(path, key.pem());
    return path;
}

std::string file_name_of(const Receipt& receipt) {
    std::string kind = receipt.kind.substr(0, 80);  // it may come from anyone, and must not name a folder
    std::ranges::replace_if(
        kind, [](unsigned char letter) { return letter > 127 || std::isalnum(letter) == 0; }, '_');
    const std::int64_t time = std::max<std::int64_t>(0, to_microseconds(receipt.heading.signed_epoch));
    return fmt::format("{}-{}{:03}Z-{}{}", kind, format_time(time, "%Y%m%dT%H%M%S."), time / 1000 % 1000,
                       receipt.digest.substr(0, 8), envelope_suffix);
}

}  // namespace

ReceiptSources find_receipts(const std::vector<std::string>& paths) {
    ReceiptSources sources;
    for (const std::string& path : paths) {
        try {
            add_path(path, sources);
        } catch (const sqlite::Error& error) {
            throw InputError({path}, "the file is damaged: " + printable(error.what()), "Copy it again");
        } catch (const fs::filesystem_error& error) {
            throw InputError({path}, "cannot be read: " + error.code().message(), "Check its permissions");
        }
    }
    return sources;
}

std::vector<std::string> export_receipts(const std::string& path, const std::string& folder) {
    std::vector<Receipt> receipts;
    for (FoundReceipt& found : find_receipts({path}).receipts) {
        try {
            receipts.push_back(read_receipt(std::move(found.envelope)));
        } catch (const DamagedReceipt& error) {
            throw InputError({found.place}, error.what(), "`isoprobe verify` lists what is wrong");
        }
    }
    if (receipts.empty()) {
        throw InputError({path},
                         "it holds no receipts: it was imported, killed, or made by an older isoprobe",
                         "`isoprobe receipts RUN --sign` signs it as it is now");
    }
    std::error_code reported_by_writing;
    fs::create_directories(folder, reported_by_writing);
    std::vector<std::string> written;
    for (const Receipt& receipt : receipts)
        write_unless_there(written.emplace_back(fs::path(folder) / file_name_of(receipt)),
                           receipt.envelope + "\n");
    std::set<std::string> signers;
    for (auto receipt = receipts.rbegin(); receipt != receipts.rend(); ++receipt) {
        if (signers.insert(receipt->signer.bytes).second)
            written.push_back(write_signer(folder, receipt->signer));
    }
    return written;
}

}  // namespace isoprobe
