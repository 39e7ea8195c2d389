#include "engine/suite/budget_edit.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/suite/setting.h"
#include "engine/suite/suite_file.h"

namespace isoprobe {
namespace {

namespace fs = std::filesystem;
constexpr std::size_t nowhere = std::string::npos;

/// yaml-cpp drops comments when it writes, so the text itself is edited, at the places that it reports.
class SuiteText {
public:
    explicit SuiteText(const std::string& path) : path_(path), text_(read_text_file(path)) {}

    const std::string& text() const { return text_; }
    Setting eval(std::size_t index) const { return Setting::parse(text_, path_)["evals"].items().at(index); }

    void set(const Setting& mapping, const std::string& key, const std::string& value) {
        if (const Setting entry = mapping[key]; entry.exists() && entry.offset() >= first_offset(mapping)) {
            const auto [begin, end] = value_span(entry, mapping.is_flow());
            text_.replace(begin, end - begin, (text_[begin - 1] == ':' ? " " : "") + value);
            return;
        }
        // After the last entry that is one scalar on one line; the end of any other is harder to be sure of.
        std::vector<Setting> entries = mapping.entries();
        std::erase_if(entries, [&](const Setting& entry) {
            return entry.offset() < first_offset(mapping) || !is_one_line(entry, mapping.is_flow());
        });
        if (entries.empty()) mapping.fail("there is no place here to add " + key, "Add it by hand");
        const Setting& last = entries.back();
        const std::string pair = spell(key) + ": " + value;
        if (mapping.is_flow()) {
            text_.insert(value_span(last, true).second, ", " + pair);
        } else {
            const std::string line_break = text_.find("\r\n") == nowhere ? "\n" : "\r\n";
            const std::size_t column = last.offset() - (text_.rfind('\n', last.offset()) + 1);
            text_.insert(end_of_line(last.offset()), line_break + std::string(column, ' ') + pair);
        }
    }

    static std::string spell(const std::string& key) {
        const bool is_plain = std::ranges::all_of(key, [](unsigned char letter) {
            return std::isalnum(letter) != 0 || letter == '-' || letter == '_';
        });
        return is_plain && key != "null" && key[0] != '-' ? key : dump(Json(key));
    }

private:
    /// Entries before this came through a `<<` merge, and belong to another mapping.
    static std::size_t first_offset(const Setting& mapping) { return mapping.offset(); }

    std::size_t end_of_line(std::size_t from) const {
        return std::min(text_.size(), text_.find_first_of("\r\n", from));
    }

    std::size_t after_quotes(std::size_t at) const {
        const char quote = text_[at];
        if (quote != '"' && quote != '\'') return at;
        for (++at; at < text_.size() && text_[at] != quote; ++at)
            at += quote == '"' && text_[at] == '\\' ? 1 : 0;
        return at + 1 < text_.size() && text_[at + 1] == '\'' ? after_quotes(at + 1) : at + 1;
    }

    std::pair<std::size_t, std::size_t> value_span(const Setting& entry, bool in_flow) const {
        const std::size_t after_colon = text_.find(':', after_quotes(entry.offset())) + 1;
        const std::size_t begin = std::min(text_.size(), text_.find_first_not_of(" \t", after_colon));
        const std::size_t unquoted = after_quotes(begin);
        std::size_t end = std::min({end_of_line(unquoted), text_.find(" #", unquoted - 1),
                                    in_flow ? text_.find_first_of(",}", unquoted) : nowhere});
        while (end > begin && white_space.find(text_[end - 1]) != nowhere) --end;
        return end > begin ? std::pair(begin, end) : std::pair(after_colon, after_colon);
    }

    bool is_one_line(const Setting& entry, bool in_flow) const {
        if (!entry || entry.is_map() || entry.is_list()) return false;
        const auto [begin, end] = value_span(entry, in_flow);
        return end <= end_of_line(entry.offset()) &&
               (entry.is_quoted() ? after_quotes(begin) > begin
                                  : text_.substr(begin, end - begin) == entry.text());
    }

    std::string path_;
    std::string text_;
};

std::string spell_rate(double rate) {
    const std::string cents = fmt::format("{:.2f}", rate);
    return parse_number(cents) == rate ? cents : fmt::format("{}", rate);
}

void require_same_measure(const Suite& calibrated, const std::string& function, const Eval& eval,
                          const std::string& path) {
    const Eval& measured = *std::ranges::find(calibrated.evals, eval.name, &Eval::name);
    const bool imported = calibrated.routes[0].api.empty();  // then its requests and function are not known
    std::string unlike;
    if (measured.scorer.type != "recorded" && !scores_alike(measured, eval))
        unlike = "scorer, extraction or threshold";
    if (!imported && (measured.prompt != eval.prompt || measured.sampling != eval.sampling))
        unlike = "prompt or sampling";
    if (!imported && calibrated.function != function) unlike = "function";
    if (!unlike.empty())
        throw InputError({path}, "its " + unlike + " is not that of the run, so the budget would not fit",
                         "Calibrate on a run of the suite as it is now");
}

void edit_eval(SuiteText& text, std::size_t index, const BudgetEdit& edit, const Eval& result) {
    if (text.eval(index)["pass_rate"].is_map()) {
        for (const auto& [name, rate] : edit.pass_rates)
            text.set(text.eval(index)["pass_rate"], name, spell_rate(rate));
    } else {
        std::vector<std::string> pairs;
        for (const auto& [name, rate] : result.pass_rates) {
            pairs.insert(name == "default" ? pairs.begin() : pairs.end(),
                         SuiteText::spell(name) + ": " + spell_rate(rate));
        }
        const bool only_default = pairs.size() == 1 && result.pass_rates.contains("default");
        text.set(text.eval(index), "pass_rate",
                 only_default ? spell_rate(result.pass_rates.at("default")) : "{" + join(pairs) + "}");
    }
    text.set(text.eval(index), "rollouts", std::to_string(edit.rollouts));
}

std::string gate_change(const Eval& before, const std::string& name, double rate) {
    const std::optional<double> old = before.gate_for({.name = name});
    const std::string gate =
        printable(before.name) + ": the gate" + (name == "default" ? "" : " of " + printable(name));
    if (!old) return fmt::format("{} is now {}; there was none.", gate, spell_rate(rate));
    if (*old == rate) return fmt::format("{} stays {}.", gate, spell_rate(rate));
    return fmt::format("{} was {} from {} to {}.", gate, rate < *old ? "LOWERED" : "raised", spell_rate(*old),
                       spell_rate(rate));
}

}  // namespace

std::vector<std::string> write_budgets(const std::string& suite_path, const Suite& calibrated,
                                       const std::vector<BudgetEdit>& edits) {
    const SuiteOverrides as_written{.takes_blank_pass_rate = true};
    Suite intended = load_suite(suite_path, as_written);
    SuiteText text(suite_path);
    std::vector<std::string> changes;
    for (const BudgetEdit& edit : edits) {
        const auto eval = std::ranges::find(intended.evals, edit.eval, &Eval::name);
        if (eval == intended.evals.end())
            throw InputError({suite_path}, "it has no eval " + in_quotes(edit.eval),
                             "Name the suite that the run came from");
        require_same_measure(calibrated, intended.function, *eval, suite_path);
        for (const auto& [name, rate] : edit.pass_rates) changes.push_back(gate_change(*eval, name, rate));
        for (const auto& [name, rate] : edit.pass_rates) {
            if (name != "default" && std::ranges::count(intended.routes, name, &Route::name) == 0) {
                throw InputError({suite_path}, "it has no route " + in_quotes(name),
                                 "Name the suite that the run came from");
            }
            eval->pass_rates[name] = rate;
        }
        eval->rollouts = edit.rollouts;
        edit_eval(text, eval - intended.evals.begin(), edit, *eval);
    }

    const std::string draft = suite_path + "." + random_hex(4);
    write_file(draft, (read_file(suite_path).starts_with("\ufeff") ? "\ufeff" : "") + text.text());
    bool is_as_intended = false;
    try {
        is_as_intended = load_suite(draft, as_written) == intended;
    } catch (const InputError&) {
        // Reported below, under the suite's own name.
    }
    if (!is_as_intended) {
        fs::remove(draft);
        throw InputError({suite_path},
                         "the edit would change more than the budget, as with anchors that other evals share",
                         "Set pass_rate and rollouts by hand");
    }
    fs::permissions(draft, fs::status(suite_path).permissions());
    fs::rename(draft, fs::canonical(suite_path));
    return changes;
}

}  // namespace isoprobe
