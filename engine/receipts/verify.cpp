#include "engine/receipts/verify.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/receipts/predicates.h"
#include "engine/receipts/receipt_sources.h"
#include "engine/receipts/verify_run.h"
#include "engine/store/run_tables.h"
#include "engine/store/soundness.h"

namespace isoprobe {
namespace {

std::string links_in_words(std::int64_t first, std::int64_t last) {
    return first == last ? fmt::format("link {}", first) : fmt::format("links {} to {}", first, last);
}

class Verifier {
public:
    Verifier(ReceiptSources sources, const Trust& trust) : sources_(std::move(sources)), trust_(trust) {}

    Verification run(Unsigned unsigned_run) && {
        read_key_files();
        std::set<std::string_view> seen;
        for (const FoundReceipt& found : sources_.receipts) {
            if (seen.insert(found.envelope).second) check_receipt(found);
        }
        check_key_files();
        check_sets();
        check_chains();
        for (const std::string& path : sources_.runs) check_run(path, unsigned_run);
        for (const std::string& path : sources_.ledgers) check_ledger_end(path);
        if (sources_.runs.empty()) note("No run file was named, so no observations were checked");
        return std::move(result_);
    }

private:
    void fail(const char* kind, const std::string& place, const std::string& text) {
        result_.problems.push_back({kind, place, text});
    }
    void note(const std::string& text) { result_.notes.push_back(text + "."); }

    void read_key_files() {
        for (const std::string& path : sources_.key_files) {
            try {
                beside_.emplace_back(path, read_public_key(path));
            } catch (const InputError&) {
                fail("signer", path, "it is not an Ed25519 key");
            }
        }
    }

    void check_key_files() {
        for (const auto& file : beside_) {
            const auto named_by = [&](const auto& each) {
                return each.receipt && each.receipt->signer == file.second;
            };
            if (std::ranges::none_of(result_.receipts, named_by))
                fail("signer", file.first, "it is not the key that these receipts name as their signer");
        }
    }

    /// The id of a key other than the one that the receipt names, if the envelope shows that it signed.
    std::string other_signer(const Receipt& receipt) const {
        std::vector<PublicKey> known = trust_.keys;
        for (const auto& file : beside_) known.push_back(file.second);
        for (const PublicKey& key : known) {
            if (key != receipt.signer && receipt.is_signed_by(key)) return key.id();
        }
        const bool relabelled =
            !receipt.signatures.empty() && receipt.signatures[0].key_id != receipt.signer.id();
        return relabelled && !receipt.is_signed_by(receipt.signer) ? receipt.signatures[0].key_id : "";
    }

    void check_signature(CheckedReceipt& checked, const Receipt& receipt) {
        const std::string signer = receipt.signer.id();
        checked.intact = receipt.is_signed();
        checked.trusted = checked.intact && trust_.has(receipt.signer);
        if (checked.intact) {
            Names& signers = checked.trusted ? result_.trusted_signers : result_.other_signers;
            if (std::ranges::count(signers, signer) == 0) signers.push_back(signer);
        } else if (const std::string other = other_signer(receipt); !other.empty()) {
            fail("signer", checked.place,
                 fmt::format("it was signed again with another key, {}; its payload names {}",
                             short_id(other), short_id(signer)));
        } else {
            fail("signature", checked.place,
                 "its signature does not match: the payload or the signature was changed");
        }
    }

    void check_receipt(const FoundReceipt& found) {
        CheckedReceipt& checked = result_.receipts.emplace_back(CheckedReceipt{found.place});
        checked.stands_alone = found.stands_alone;
        try {
            const Receipt& receipt = checked.receipt.emplace(read_receipt(found.envelope));
            checked.summary = receipt_summary(receipt);
            if (receipt.kind == receipt_kind::test) checked.test = read_test(receipt).record;
            if (receipt.kind == receipt_kind::scoring) checked.scoring = read_scoring(receipt);
            check_signature(checked, receipt);
            const std::int64_t link = checked.test ? checked.test->link.number : 0;
            if (checked.intact && found.row &&
                (found.row->kind != receipt.kind || found.row->link != link ||
                 found.row->digest != receipt.digest ||
                 found.row->signed_us != to_microseconds(receipt.heading.signed_epoch)))
                fail("chain", found.place,
                     "the ledger's index does not match it: it was replaced, or hidden");
        } catch (const DamagedReceipt& error) {
            checked.receipt.reset();
            fail("receipt", found.place, error.what());
        }
        any_damaged_ = any_damaged_ || !checked.intact;
    }

    /// A test names its companions, so none can be left out. A damaged one is not also called missing.
    void check_sets() {
        if (any_damaged_) return;
        std::set<std::string> present, named;
        for (const CheckedReceipt& each : result_.receipts) present.insert(each.receipt->digest);
        for (const CheckedReceipt& each : result_.receipts) {
            if (!each.test) continue;
            for (const auto& [kind, digest] : each.test->companions) {
                named.insert(digest);
                if (!present.contains(digest) && !each.stands_alone)
                    fail("missing", each.place, "its " + kind + " is missing, or was replaced");
            }
        }
        std::set<std::string> runs;
        for (const CheckedReceipt& each : result_.receipts) {
            const std::string& kind = each.receipt->kind;
            const bool is_companion = kind == receipt_kind::sampling || kind == receipt_kind::fingerprint ||
                                      kind == receipt_kind::attribution;
            if (is_companion && !each.stands_alone && !named.contains(each.receipt->digest) &&
                runs.insert(each.receipt->heading.run_id).second)
                fail("missing", each.place, "the test receipt of its run is missing: a link was dropped");
        }
    }

    using Chain = std::multimap<std::int64_t, const CheckedReceipt*>;

    void check_link(const CheckedReceipt& before, const CheckedReceipt& after, bool gaps_expected) {
        const std::int64_t from = before.test->link.number;
        const std::int64_t to = after.test->link.number;
        if (from == to) {
            if (before.receipt->digest != after.receipt->digest)
                fail("chain", after.place, fmt::format("the chain forks: two receipts are link {}", to));
        } else if (to == from + 1) {
            if (after.test->link.previous != before.receipt->digest)
                fail("chain", after.place,
                     fmt::format("the chain is broken: link {} is not the one that link {} follows", from,
                                 to));
        } else if (gaps_expected) {
            note("The chain skips " + links_in_words(from + 1, to - 1) + ", which only the ledger has");
        } else {
            fail("chain", after.place,
                 "the chain is broken: " + links_in_words(from + 1, to - 1) + " dropped before it");
        }
    }

    void check_chain(const Chain& chain) {
        const auto& [first, oldest] = *chain.begin();
        // A resumed run is several links, and other runs may lie between them.
        const bool gaps_expected =
            sources_.ledgers.empty() && std::ranges::all_of(chain, [&, first_run = oldest](const auto& link) {
                return link.second->receipt->heading.run_id == first_run->receipt->heading.run_id ||
                       sources_.runs.size() > 1;
            });
        const std::size_t problems = result_.problems.size();
        if (first > 1 && !sources_.ledgers.empty())
            fail("chain", oldest->place,
                 "the chain is broken: " + links_in_words(1, first - 1) + " dropped before it");
        for (auto link = chain.begin(); std::next(link) != chain.end(); ++link)
            check_link(*link->second, *std::next(link)->second, gaps_expected);
        if (result_.problems.size() > problems) return;
        const std::string held = links_in_words(first, chain.rbegin()->first);
        if (first == 1) return note("The chain holds from its start: " + held);
        note(fmt::format("The chain is cut before link {}: here is only {}, and the ledger has the rest",
                         first, held));
    }

    void check_chains() {
        for (const CheckedReceipt& each : result_.receipts) {
            if (each.test && each.intact && each.test->link.number > 0)
                chains_[each.test->link.ledger].emplace(each.test->link.number, &each);
        }
        if (any_damaged_) return note("The chain was not followed, as a receipt is not intact");
        for (const auto& [ledger, chain] : chains_) check_chain(chain);
        if (chains_.size() > 1 && sources_.ledgers.size() == 1 && sources_.runs.empty())
            fail("chain", sources_.ledgers[0], "it holds links of another ledger");
    }

    void check_run(const std::string& path, Unsigned unsigned_run) try {
        require_sound_pages(open_run_file(path), path);
        const RunEvidence run(path);
        const std::string run_id = run.meta("run_id");
        SignedRun claims;
        for (const CheckedReceipt& each : result_.receipts) {
            if (each.intact && each.receipt->heading.run_id == run_id) claims.add(each);
        }
        if (claims.test == nullptr) {
            if (!any_damaged_ && (unsigned_run == Unsigned::Fails || !result_.receipts.empty()))
                fail("unsigned", path,
                     "no test receipt is of this run, so nothing vouches for its observations");
            return;
        }
        check_run_file(path, run, claims, unsigned_run, result_);
    } catch (const sqlite::Error& error) {
        fail("observations", path, std::string("the file is damaged: ") + error.what());
    } catch (const InputError& error) {
        fail("observations", path, error.what());
    }

    /// The chain points only backwards, but a run file that is still there shows a link that is not.
    void check_ledger_end(const std::string& path) {
        if (any_damaged_) return;
        std::error_code absent;
        for (const auto& entry : std::filesystem::directory_iterator(
                 std::filesystem::path(path).parent_path() / "runs", absent)) {
            if (entry.path().extension() != ".isoprobe") continue;
            const ChainLink link = last_link_in(entry.path());
            if (!chains_.contains(link.ledger) || link.number <= chains_[link.ledger].rbegin()->first)
                continue;
            // It may have been signed since the ledger was read.
            if (std::ranges::count(Ledger(path, Ledger::Access::Read).rows(), link.number, &LedgerRow::link) >
                0)
                continue;
            fail("chain", path,
                 fmt::format("it was cut short: {} holds link {}, which the ledger lacks",
                             entry.path().filename().string(), link.number));
        }
    }

    static ChainLink last_link_in(const std::string& run_path) try {
        const std::vector<SignedTest> tests = RunEvidence(run_path).tests();
        return tests.empty() ? ChainLink() : tests[0].record.link;
    } catch (const std::exception&) {
        return {};
    }

    ReceiptSources sources_;
    const Trust& trust_;
    std::vector<std::pair<std::string, PublicKey>> beside_;
    std::map<std::string, Chain> chains_;
    bool any_damaged_ = false;
    Verification result_;
};

}  // namespace

Verification verify(const std::vector<std::string>& paths, const Trust& trust, Unsigned run) {
    return Verifier(find_receipts(paths), trust).run(run);
}

}  // namespace isoprobe
