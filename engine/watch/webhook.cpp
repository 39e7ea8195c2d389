#include "engine/watch/webhook.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/http.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/changes_report.h"
#include "engine/report/document/receipt_reports.h"
#include "engine/store/format.h"

namespace isoprobe {
namespace {

std::string post_json(const std::string& url, const std::string& body) {
    const CurlHandle handle(url, {"Content-Type: application/json", "Expect:"});
    std::size_t (*discard)(char*, std::size_t, std::size_t, void*) = [](char*, std::size_t, std::size_t size,
                                                                        void*) { return size; };
    curl_easy_setopt(handle.get(), CURLOPT_POSTFIELDS, body.c_str());
    curl_easy_setopt(handle.get(), CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(handle.get(), CURLOPT_TIMEOUT, 10L);
    if (const CURLcode code = curl_easy_perform(handle.get()); code != CURLE_OK)
        return curl_easy_strerror(code);
    return handle.status() / 100 == 2 ? "" : fmt::format("HTTP {}", handle.status());
}

/// Chat services read these three as markup, and a model's name is the provider's to choose.
std::string without_markup(const std::string& text) {
    return replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

/// Not a fingerprint alone, which hosted routes change all the time.
Names news_of_drift(const GuardAnswer& answer) {
    Names sentences;
    for (const Drift& drift : answer.test ? answer.test->record.drift : std::vector<Drift>()) {
        if (std::ranges::count(answer.routes, drift.route) > 0 &&
            (drift.outputs_changed ||
             std::ranges::count(drift.attributes, "model", &AttributeChange::attribute) > 0))
            sentences.push_back(drift_sentence(drift) + ".");
    }
    return sentences;
}

/// A digest that leaves out the reasons, whose metrics move from round to round.
std::string failing_checks(const std::vector<Check>& budget) {
    Names failing;
    for (const Check& check : budget) {
        if (check.result != CheckResult::Held)
            failing.push_back(join({check.name, check.eval, check.route, name_of(check.result)}));
    }
    return sha256_hex(join(failing, "\n"));
}

}  // namespace

Webhook::Webhook(std::string url, const std::string& suite_path, const GuardAnswer& current)
    : url_(std::move(url)) {
    if (!parse_url(url_)) throw InputError("the webhook is not an http:// or https:// address.");
    const std::string whose =
        std::filesystem::path(suite_path).filename().string() + " " + join(current.routes) + " " + url_;
    path_ = std::filesystem::path(ledger_path(suite_path))
                .replace_filename("webhook-" + short_id(sha256_hex(whose)));
    told_.budget = failing_checks({});
    if (std::ifstream file(path_); file >> told_.verdict >> told_.routes >> told_.drift) {
        file >> told_.budget;
        return;
    }
    told_.drift = "none";
    told_ = state_of(current);
    told_.budget = failing_checks({});  // a budget that is broken from the start is news too
    remember();
}

Webhook::Told Webhook::state_of(const GuardAnswer& answer) const {
    // Where determinism is not required, a divergence changes nothing that a caller may do.
    const Names divergent = answer.verdict == GuardVerdict::NotRequired ? Names() : answer.groups.divergent;
    return {name_of(answer.verdict), sha256_hex(join(answer.allowed_routes) + "\n" + join(divergent)),
            answer.test && !news_of_drift(answer).empty() ? answer.test->receipt.digest : told_.drift,
            failing_checks(answer.budget)};
}

void Webhook::remember() const {
    // If this cannot be written, a restart tells a change again, which is the safe side.
    make_private_folder(std::filesystem::path(path_).parent_path());
    std::ofstream(path_) << join({told_.verdict, told_.routes, told_.drift, told_.budget}, " ") << '\n';
}

void Webhook::queue(const std::vector<DatedChange>& changes) const {
    make_private_folder(path_ + "-queue");
    for (const DatedChange& change : changes) {
        const OrderedJson event{
            {"event", "change"},
            {"text",
             without_markup(change.function + ": " + dated_change_sentence(change) + " " + change.evidence)},
            {"function", change.function},
            {"route", change.route},
            {"time", format_time(change.time, "%FT%TZ")},
            {"noticed", format_time(change.noticed, "%FT%TZ")},
            {"evidence", change.evidence}};
        const std::string name = fmt::format("{}-queue/{}-{}", path_, change.noticed, random_hex(4));
        write_file(name, dump(event) + "\n");
        std::filesystem::rename(name, name + ".json");  // so that it is never read in part
    }
}

std::string Webhook::post_queued() const {
    std::set<std::filesystem::path> queued;
    std::error_code none;
    for (const auto& entry : std::filesystem::directory_iterator(path_ + "-queue", none)) {
        if (entry.path().extension() == ".json") queued.insert(entry.path());
    }
    for (const std::filesystem::path& path : queued) {
        std::string event;
        if (!std::getline(std::ifstream(path), event)) continue;
        if (std::string failure = post_json(url_, event + "\n"); !failure.empty()) return failure;
        std::filesystem::remove(path, none);
    }
    return "";
}

std::string Webhook::tell(const GuardAnswer& answer) {
    if (std::string failure = post_queued(); !failure.empty()) return failure;
    const Told now = state_of(answer);
    const bool changed = now.verdict != told_.verdict || now.routes != told_.routes;
    const bool budget_changed = now.budget != told_.budget;
    if (!changed && !budget_changed && now.drift == told_.drift) return "";
    Names text{answer.function + ": " + now.verdict + ".", answer.directive};
    if (const std::string budget = budget_sentence(answer); !budget.empty()) {
        text.insert(text.begin(), budget);
    } else if (budget_changed && !answer.budget.empty()) {
        text.insert(text.begin(), "The budget holds again.");
    }
    if (now.drift != told_.drift) std::ranges::copy(news_of_drift(answer), std::back_inserter(text));
    OrderedJson event{{"event", changed ? "verdict" : (budget_changed ? "gate" : "drift")},
                      {"previous_verdict", told_.verdict},
                      {"text", without_markup(join(text, " "))}};
    event.update(OrderedJson::parse(guard_json(answer)));
    std::string failure = post_json(url_, dump(event) + "\n");
    if (!failure.empty()) return failure;
    told_ = now;
    remember();
    return "";
}

}  // namespace isoprobe
