// The commands that score replies without asking for any: import and score.
#include <algorithm>
#include <cmath>
#include <filesystem>

#include "app/cli/output.h"
#include "app/cli/probing_flags.h"
#include "app/cli/progress_bar.h"
#include "engine/base/text.h"
#include "engine/import/import.h"
#include "engine/probe/consent.h"
#include "engine/scoring/scorer.h"
#include "engine/store/run_reader.h"
#include "engine/suite/suite_file.h"
#include "engine/workflows/baseline.h"
#include "engine/workflows/judge_meanings.h"
#include "engine/workflows/rescore.h"
#include "engine/workflows/signed_probe.h"

namespace isoprobe::cli {
namespace {

struct ScoringFlags {
    std::string suite_path, run_path, function, encoding, baseline_path;
    std::string format = "text";
    std::vector<std::string> paths, map, where;
    std::optional<std::string> scorer, extract, extract_expected, level, pass_hat;
    std::optional<double> pass_rate, agreement, threshold, case_floor;
    ProbeOptions probing;
};

std::pair<std::string, std::string> split_pair(const std::string& flag, const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos)
        throw InputError(flag + " " + in_quotes(text) + " has no \"=\". Write it as NAME=VALUE.");
    return {text.substr(0, equals), text.substr(equals + 1)};
}

void apply_pass_hat(const std::string& text, Eval& eval) {
    const std::size_t equals = text.find('=');
    const double k = parse_number(text.substr(0, equals)).value_or(0);
    eval.pass_hat_gate = parse_number(text.substr(equals + 1));
    if (equals == std::string::npos || k < 1 || k > most_rollouts || k != std::floor(k) ||
        !(eval.pass_hat_gate >= 0 && eval.pass_hat_gate <= 1))
        throw InputError("--pass-hat cannot be " + in_quotes(text) +
                         ". Write it as 5=0.8, for a pass^5 of at least 0.8.");
    eval.pass_hat_k = static_cast<int>(k);
}

void apply_scoring_flags(const ScoringFlags& flags, Eval& eval) {
    if (flags.scorer) {
        eval.scorer = {.any_expected = eval.scorer.any_expected};
        if (!set_scorer_type(eval.scorer, *flags.scorer))
            throw InputError("there is no scorer " + in_quotes(*flags.scorer) + ". " +
                             suggest(*flags.scorer, scorer_types()) + ".");
        if (is_deferred(eval.scorer) || eval.scorer.type == "json-schema")
            throw InputError(
                "this scorer needs options. Put it in a suite, and use `isoprobe score RUN SUITE`.");
    }
    eval.extract = flags.extract.value_or(eval.extract);
    eval.extract_expected = flags.extract_expected.value_or(eval.extract_expected);
    for (const std::string& rule : {eval.extract, eval.extract_expected}) {
        try {
            const AnswerExtractor checked(rule);
        } catch (const std::invalid_argument& error) {
            throw InputError("the rule " + in_quotes(rule) + " is not valid: " + error.what() +
                             ". Use a regular expression or a JSON Pointer.");
        }
    }
    if (flags.level) eval.level = level_named(*flags.level).value();
    if (eval.level != Level::ParsedJson) eval.fields.clear();
    if (flags.agreement) eval.agreement_gates = {{"default", *flags.agreement}};
    eval.threshold = flags.threshold.value_or(eval.threshold);
    if (flags.pass_rate) eval.pass_rates = {{"default", *flags.pass_rate}};
    if (flags.case_floor) eval.case_floor = flags.case_floor;
    if (flags.pass_hat) apply_pass_hat(*flags.pass_hat, eval);
}

/// The flags must suit the expected values that the run holds.
void require_scorable(const Eval& eval, const std::string& run_path) {
    const Location file{run_path};
    if (!eval.is_scored() && (!eval.pass_rates.empty() || eval.case_floor || eval.pass_hat_gate))
        throw InputError(file, "the eval " + in_quotes(eval.name) + " has no scorer to gate",
                         "Name a suite that has one");
    if (!eval.is_scored() || eval.scorer.type == "recorded" || !needs_expected(eval.scorer)) return;
    const ReplyScorer scorer(eval);
    for (const Case& each : eval.cases) {
        try {
            if (!each.expected) throw std::invalid_argument("it has no expected value");
            scorer.check_expected(*each.expected);
        } catch (const std::invalid_argument& error) {
            throw InputError(file, "the scorer cannot use case " + in_quotes(each.name) + ": " + error.what(),
                             "Name a suite that says what to expect");
        }
    }
}

int import_command(const ScoringFlags& flags) {
    ImportOptions importing{.paths = flags.paths, .function = flags.function, .encoding = flags.encoding};
    for (const std::string& text : flags.map) {
        const auto [field, column] = split_pair("--map", text);
        if (std::ranges::count(import_fields(), field) == 0)
            throw InputError("--map has no field " + in_quotes(field) + ". " +
                             suggest(field, import_fields()) + ".");
        importing.columns[field] = column;
    }
    for (const std::string& text : flags.where) importing.filters.push_back(split_pair("--where", text));
    apply_scoring_flags(flags, importing.eval);
    const Suite compared{.evals = {importing.eval}};
    const ProbeOptions judging{.run_path = flags.run_path};
    std::optional<BaselineCheck> baseline;
    const BeforeWriting hold_to_baseline = [&](Suite& suite) {
        suite = baseline.emplace(flags.baseline_path, "", suite, flags.run_path).suite();
        return baseline->named();
    };
    {
        ProgressBar bar;
        const ProgressReport report = std::bind_front(&ProgressBar::show, &bar);
        prepare_local_judges(compared, judging, std::atomic(false), report);
        import_run(importing, flags.run_path,
                   flags.baseline_path.empty() ? BeforeWriting() : hold_to_baseline);
        if (importing.eval.uses_meaning())
            judge_stored_meanings(compared, Judges::OfTheSuite, judging, stop_cleanly_on_signals(), report);
    }
    if (baseline) baseline->record();
    return exit_code(print_report(flags.run_path, flags.format).verdict());
}

int score_command(const ScoringFlags& flags) {
    constexpr int most_cases = 1 << 30;  // the run may have asked cases beyond the suite's `limit`
    Suite suite = *RunReader(flags.run_path).run().suite;
    ProbeOptions scoring{.run_path = flags.run_path,
                         .suite_folder = std::filesystem::path(flags.suite_path).parent_path(),
                         .allow_launch = flags.probing.allow_launch,
                         .allowed_hosts = flags.probing.allowed_hosts,
                         .signing_key = flags.probing.signing_key};
    if (!flags.suite_path.empty())
        suite = adopt_scoring(suite, load_suite(flags.suite_path, {.limit = most_cases}), flags.suite_path);
    for (Eval& eval : suite.evals) {
        apply_scoring_flags(flags, eval);
        require_scorable(eval, flags.run_path);
        // A run file may come from anyone, so only a suite that the user names can run a command or spend a
        // key.
        if (is_deferred(eval.scorer) && flags.suite_path.empty()) {
            throw InputError({flags.run_path}, "it is scored by a " + eval.scorer.type,
                             "Name the suite to run that again, or pass another --scorer");
        }
        if (eval.uses_meaning() && eval.meaning != MeaningJudge() && flags.suite_path.empty())
            throw InputError({flags.run_path}, "it has a judge of meaning of its own",
                             "Name the suite to run that again");
        if (eval.groups_replies() && suite.determinism.required)
            throw InputError({flags.run_path}, "it requires determinism, and that takes equal outputs",
                             "Keep its level");
    }
    settle_hosts(judges_of(suite), scoring);
    require_scorers_can_run(suite, scoring);
    const std::atomic<bool>& interrupted = stop_cleanly_on_signals();
    {
        ProgressBar bar;
        score_and_sign(suite, scoring, interrupted, std::bind_front(&ProgressBar::show, &bar));
    }
    if (interrupted) throw std::runtime_error("interrupted");
    return exit_code(print_report(flags.run_path, flags.format).verdict());
}

/// The flags that stand for an eval's keys, where there is no suite.
void add_scoring_flags(const Command& command, ScoringFlags& flags) {
    command.text("--scorer", flags.scorer, "Such as equals, icontains or number").takes("TYPE");
    command.text("--extract", flags.extract, "A regular expression or JSON Pointer that finds the answer")
        .takes("RULE");
    command.text("--level", flags.level, "What \"the same\" means")
        .one_of({"bytes", "json", "answer", "actions", "meaning"});
    add_gate_flags(command, flags.pass_rate, flags.agreement, flags.threshold);
    command.number("--case-floor", flags.case_floor, 0, 1, "The pass rate that every case must reach")
        .takes("0..1");
    command.text("--pass-hat", flags.pass_hat, "The gate for the chance that K replies to a case all pass")
        .takes("K=0..1");
    command.json(flags.format);
    add_format_flag(command, flags.format);
}

}  // namespace

void add_scoring_commands(CommandTable& table) {
    auto& flags = table.hold<ScoringFlags>();
    const Command importing = table.add("import", "Analyse replies that were recorded elsewhere",
                                        [&] { return import_command(flags); });
    importing.list("FILE", flags.paths, "A table, or the log of a tool such as LiteLLM, Inspect or promptfoo")
        .required();
    importing.text("--out", flags.run_path, "The run file to write").takes("RUN").required();
    importing
        .list("--map", flags.map,
              "Columns for case, rollout, route, output, expected, score, model, time and more")
        .takes("FIELD=COLUMN,...")
        .commas();
    importing.list("--where", flags.where, "Keep only such records; may be repeated").takes("COLUMN=VALUE");
    importing.text("--function", flags.function, "The name to file it under (default: the first file's)")
        .takes("NAME");
    importing.text("--extract-expected", flags.extract_expected, "As --extract, for the expected value")
        .takes("RULE");
    importing.text("--encoding", flags.encoding, "Of files that are not UTF-8, such as windows-1252")
        .takes("NAME");
    importing
        .text("--baseline", flags.baseline_path, "Also fail on a regression from this run or baseline file")
        .takes("FILE");
    add_scoring_flags(importing, flags);

    const Command score = table.add("score", "Score a stored run again, with no request to its routes",
                                    [&] { return score_command(flags); });
    score.text("RUN", flags.run_path, "A .isoprobe file").required();
    score.text("SUITE", flags.suite_path, "Take the scorers, expected values and gates from this suite");
    score.text("--key", flags.probing.signing_key, "Sign the new scores with this Ed25519 key, not your own")
        .takes("KEY.pem");
    add_consent_flags(score, flags.probing);
    add_scoring_flags(score, flags);
}

}  // namespace isoprobe::cli
