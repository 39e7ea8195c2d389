#include "engine/suite/budget_edit.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "engine/base/digest.h"
#include "engine/base/export_file.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/scoring/eval_baseline.h"
#include "engine/suite/suite_draft.h"
#include "engine/suite/suite_file.h"

namespace isoprobe {
namespace {

namespace fs = std::filesystem;
const SuiteOverrides as_written{.takes_blank_gates = true};
constexpr const char* name_its_suite = "Name the suite that the run came from";

std::string spell_rate(double rate) {
    const std::string cents = fmt::format("{:.2f}", rate);
    return parse_number(cents) == rate ? cents : fmt::format("{}", rate);
}

std::string gate_change(const Eval& before, RateKind kind, const std::string& name, double rate) {
    const std::optional<double> old = gate_for(before.gates(kind), name);
    const std::string gate = printable(before.name) +
                             (kind == RateKind::PassRate ? ": the gate" : ": the agreement gate") +
                             (name == "default" ? "" : " of " + printable(name));
    if (!old) return fmt::format("{} is now {}; there was none.", gate, spell_rate(rate));
    if (*old == rate) return fmt::format("{} stays {}.", gate, spell_rate(rate));
    return fmt::format("{} was {} from {} to {}.", gate, rate < *old ? "LOWERED" : "raised", spell_rate(*old),
                       spell_rate(rate));
}

/// At least nine in ten of the suite's cases were measured.
bool has_measured_cases(const Eval& measured, const Eval& eval) {
    std::set<std::string> known;
    for (const Case& each : measured.cases)
        known.insert({each.row, identify(each).prompt, each.messages.empty() ? "name " + each.name : ""});
    known.erase("");
    return 10 * std::ranges::count_if(eval.cases,
                                      [&](const Case& each) {
                                          return known.contains(each.row) ||
                                                 known.contains("name " + each.name) ||
                                                 known.contains(identify(each).prompt);
                                      }) >=
           9 * std::ssize(eval.cases);
}

int changed_usual_replies(const EvalBaseline& before, const EvalBaseline& after) {
    std::map<std::string, const BaselineCase*> old_cases;
    for (const BaselineCase& each : before.cases) old_cases[each.row + each.name] = &each;
    return static_cast<int>(std::ranges::count_if(after.cases, [&](const BaselineCase& each) {
        const auto old = old_cases.find(each.row + each.name);
        return old != old_cases.end() && old->second->usual != each.usual;
    }));
}

/// Without what follows from the settings that are written.
Suite settings_only(Suite suite) {
    for (Eval& eval : suite.evals) {
        eval.cases.clear();
        eval.cases_left_out = 0;
        eval.limit_seed.reset();
        eval.baseline.clear();
    }
    return suite;
}

class BudgetWriter {
public:
    BudgetWriter(const std::string& path, const Suite& calibrated)
        : path_(path),
          calibrated_(calibrated),
          intended_(load_suite(path, as_written)),
          text_(read_text_file(path)) {}

    void add(const BudgetEdit& edit) {
        const Eval* found = eval_in(intended_, calibrated_, edit.eval);
        if (found == nullptr)
            throw InputError({path_}, "it has no eval " + in_quotes(edit.eval), name_its_suite);
        const std::size_t index = found - intended_.evals.data();
        Eval& eval = intended_.evals[index];
        const Eval& measured = *std::ranges::find(calibrated_.evals, edit.eval, &Eval::name);
        place_ = fmt::format("evals/{}/", index);
        require_same_measure(measured, eval);
        set_gates(eval, RateKind::PassRate, edit.pass_rates);
        if (!eval.is_scored() || eval.level == Level::Actions || text_.has(place_ + "agreement"))
            set_gates(eval, RateKind::Agreement, edit.agreement);
        text_.set(place_ + "rollouts", std::to_string(eval.rollouts = edit.rollouts));
        set_comparison(measured, eval);
        if (!is_imported()) set_limit(measured, eval);
        // A log's cases may be other than the suite's, and a baseline of those could never be checked.
        if (!edit.baseline.empty() && (!is_imported() || has_measured_cases(measured, eval))) {
            set_baseline(eval, edit.baseline);
        } else {
            go_without_baseline(eval);
        }
        if (!is_imported()) measured_[index] = &measured;
    }

    std::vector<std::string> save() {
        const std::string draft = path_ + "." + random_hex(4);
        write_file(draft, (read_file(path_).starts_with("\ufeff") ? "\ufeff" : "") + text_.text());
        try {
            require_as_intended(draft);
            for (const auto& [file, text] : baselines_) {
                std::error_code reported_by_the_write;
                fs::create_directories(fs::path(file).parent_path(), reported_by_the_write);
                write_export(file, text);
            }
        } catch (const InputError&) {
            fs::remove(draft);
            throw;
        }
        fs::permissions(draft, fs::status(path_).permissions());
        fs::rename(draft, fs::canonical(path_));
        return changes_;
    }

private:
    /// Then its requests and its function are not known.
    bool is_imported() const { return calibrated_.routes[0].api.empty(); }

    [[noreturn]] void refuse_unlike(const std::string& what) const {
        throw InputError({path_}, "its " + what + " is not that of the run, so the budget would not fit",
                         "Calibrate on a run of the suite as it is now");
    }

    void require_same_measure(const Eval& measured, const Eval& eval) const {
        if (!is_imported() && calibrated_.function != intended_.function) refuse_unlike("function");
        if (!is_imported() && (measured.prompt != eval.prompt || measured.sampling != eval.sampling))
            refuse_unlike("prompt or sampling");
        if (measured.scorer.type != "recorded" && !scores_alike(measured, eval))
            refuse_unlike("scorer, extraction or threshold");
        if (measured.uses_meaning() && measured.meaning.identity() != eval.meaning.identity())
            refuse_unlike("judge of meaning");
    }

    void set_gates(Eval& eval, RateKind kind, const Gates& wanted) {
        for (const auto& [name, rate] : wanted) {
            if (name != "default" && std::ranges::count(intended_.routes, name, &Route::name) == 0)
                throw InputError({path_}, "it has no route " + in_quotes(name), name_its_suite);
            changes_.push_back(gate_change(eval, kind, name, rate));
        }
        Gates& gates = kind == RateKind::PassRate ? eval.pass_rates : eval.agreement_gates;
        for (const auto& [name, rate] : wanted) gates[name] = rate;
        const std::string key = place_ + name_of(kind);
        if (gates.size() == 1 && gates.contains("default") && text_.value(key))
            return text_.set(key, spell_rate(gates.at("default")));
        std::vector<std::pair<std::string, double>> listed(gates.begin(), gates.end());
        std::stable_partition(listed.begin(), listed.end(),
                              [](const auto& gate) { return gate.first == "default"; });
        for (const auto& [name, rate] : listed) {
            if (parse_number(text_.value(key + pointer_step(name)).value_or("")) != rate)
                text_.set(key + pointer_step(name), spell_rate(rate));
        }
    }

    /// The run may have been compared anew, as `calibrate` proposed.
    void set_comparison(const Eval& measured, Eval& eval) {
        if (comparison_digest(measured) == comparison_digest(eval)) return;
        const auto was_measured = [&](const FieldRule& rule) {
            return std::ranges::count(measured.fields, rule) > 0;
        };
        if (measured.level < eval.level || !std::ranges::all_of(eval.fields, was_measured) ||
            (measured.groups_replies() && intended_.determinism.required))
            refuse_unlike("level or fields");
        text_.set(place_ + "level", name_of(measured.level));
        for (const FieldRule& rule : measured.fields) {
            if (std::ranges::count(eval.fields, rule) > 0) continue;
            const std::string key = place_ + "fields" + pointer_step(rule.path);
            if (rule.ignored || rule.by_meaning) text_.set(key, rule.ignored ? "ignore" : "meaning");
            if (rule.tolerance > 0) text_.set(key + "/tolerance", fmt::format("{}", rule.tolerance));
            if (rule.relative_tolerance > 0)
                text_.set(key + "/relative_tolerance", fmt::format("{}", rule.relative_tolerance));
        }
        eval.level = measured.level;
        eval.fields = measured.fields;
        changes_.push_back(fmt::format(
            "{}: replies are now compared at level {}{}.", printable(eval.name), name_of(eval.level),
            eval.fields.empty() ? "" : ", with rules for " + counted(std::ssize(eval.fields), "field")));
    }

    void set_limit(const Eval& measured, const Eval& eval) {
        if (measured.cases_left_out == 0 && eval.cases_left_out == 0) return;
        text_.set(place_ + "limit",
                  measured.cases_left_out == 0 ? "" : std::to_string(measured.cases.size()));
        text_.set(place_ + "limit_seed", measured.limit_seed ? std::to_string(*measured.limit_seed) : "");
        if (measured.cases.size() != eval.cases.size())
            changes_.push_back(fmt::format(
                "{}: the suite now asks the {} that were calibrated, and no longer {}.", printable(eval.name),
                counted(std::ssize(measured.cases), "case"), eval.cases.size()));
    }

    std::string free_baseline_name(const Eval& eval) const {
        std::string name = eval.name + ".baseline.json";
        std::ranges::replace(name, '/', '-');
        for (const std::string& tried : {name, fs::path(path_).stem().string() + "." + name}) {
            if (!is_name_taken(beside_suite(tried)) && !baselines_.contains(beside_suite(tried)))
                return tried;
        }
        throw InputError({beside_suite(name)}, "this file is there already, and the suite does not name it",
                         "Remove it, or set the eval's `baseline` to the file to write");
    }

    std::string beside_suite(const std::string& name) const { return fs::path(path_).parent_path() / name; }

    /// Agreement alone would pass any steady new answers, so the suite names a baseline that is still to be
    /// made.
    void go_without_baseline(Eval& eval) {
        const bool needs_one = !eval.is_scored() && eval.baseline_file.empty();
        if (needs_one) text_.set(place_ + "baseline", eval.baseline_file = free_baseline_name(eval));
        changes_.push_back(
            printable(eval.name) +
            ": NO baseline was written, since this run does not have the suite's cases and their replies. " +
            (needs_one ? "The suite cannot pass until you run it and calibrate on that run."
                       : "Calibrate on a run of the suite to get one."));
    }

    void set_baseline(Eval& eval, const std::string& baseline) {
        if (eval.baseline_file.empty())
            text_.set(place_ + "baseline", eval.baseline_file = free_baseline_name(eval));
        baselines_[beside_suite(eval.baseline_file)] = baseline;
        const int changed = eval.baseline.empty()
                                ? 0
                                : changed_usual_replies(decode_baseline(eval.baseline, path_),
                                                        decode_baseline(baseline, path_));
        changes_.push_back(
            fmt::format("{}: the baseline is in {}{}. Commit it with the suite.", printable(eval.name),
                        printable(eval.baseline_file),
                        changed == 0 ? "" : ", and the usual reply CHANGED on " + counted(changed, "case")));
    }

    void require_as_intended(const std::string& draft) const {
        std::optional<Suite> written;
        try {
            if (!text_.was_rewritten()) written = load_suite(draft, as_written);
        } catch (const InputError&) {
            // Reported below, under the suite's own name.
        }
        if (!written || settings_only(*written) != settings_only(intended_))
            throw InputError({path_},
                             "the edit would change more than the budget, as with anchors that other evals "
                             "share, or a block of text that ends the eval",
                             "Write this eval out without the anchor, or move the block up, and try again");
        for (const auto& [index, measured] : measured_) {
            if (!has_measured_cases(*measured, written->evals[index])) refuse_unlike("dataset");
        }
    }

    const std::string& path_;
    const Suite& calibrated_;
    Suite intended_;
    SuiteDraft text_;
    std::string place_;  // of the eval that is being edited
    std::map<std::size_t, const Eval*> measured_;
    std::map<std::string, std::string> baselines_;
    std::vector<std::string> changes_;
};

}  // namespace

const Eval* eval_in(const Suite& suite, const Suite& run, const std::string& name) {
    const bool is_lone_import = run.routes[0].api.empty() && run.evals.size() == 1 && suite.evals.size() == 1;
    const auto found =
        is_lone_import ? suite.evals.begin() : std::ranges::find(suite.evals, name, &Eval::name);
    return found == suite.evals.end() ? nullptr : &*found;
}

std::vector<std::string> write_budgets(const std::string& suite_path, const Suite& calibrated,
                                       const std::vector<BudgetEdit>& edits) {
    BudgetWriter writer(suite_path, calibrated);
    for (const BudgetEdit& edit : edits) writer.add(edit);
    return writer.save();
}

}  // namespace isoprobe
