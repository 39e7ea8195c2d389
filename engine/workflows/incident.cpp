#include "engine/workflows/incident.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/schedule/diagnosis_plan.h"
#include "engine/store/run_paths.h"
#include "engine/store/run_reader.h"

namespace isoprobe {
namespace {

std::string whole_path(const std::string& path) {
    return std::filesystem::absolute(path).lexically_normal();
}

bool asks_as_the_run_did(const Suite& diagnosed, const Suite& run) {
    const auto is_of_the_run = [&](const Eval& eval) {
        const auto same = std::ranges::find(run.evals, eval.name, &Eval::name);
        return same != run.evals.end() && same->prompt == eval.prompt && same->sampling == eval.sampling;
    };
    return diagnosed.version == run.version && std::ranges::all_of(diagnosed.evals, is_of_the_run) &&
           std::ranges::all_of(diagnosed.routes,
                               [&](const Route& route) { return std::ranges::count(run.routes, route) > 0; });
}

/// A diagnosis has a few fragile cases and no gate, so the review is of the run that it looked into.
IncidentFiles with_diagnosed_run(IncidentFiles files, const std::vector<NearbyRun>& nearby) {
    const auto own = std::ranges::find(nearby, files.bad, &NearbyRun::path);
    if (own == nearby.end() || !own->is_diagnosis) return files;
    const auto earlier = std::find_if(std::reverse_iterator(own), nearby.rend(),
                                      [](const NearbyRun& run) { return !run.is_diagnosis; });
    if (earlier == nearby.rend()) return files;
    return {earlier->path, files.good, files.diagnosis.value_or(files.bad)};
}

/// The last that did not fail, or else the last.
std::string good_run_before(const Incident& incident) {
    const History& history = incident.history;
    std::string found;
    for (auto each = history.entries.rbegin(); each != history.entries.rend(); ++each) {
        const HistoryEntry& entry = *each;
        const auto file = std::ranges::find(incident.nearby, entry.path, &NearbyRun::path);
        if (entry.created_us >= incident.bad.run->created_us || file == incident.nearby.end() ||
            file->is_redacted != incident.bad.analysis->redacted)
            continue;
        if (entry.verdict <= Verdict::Pass) return entry.path;
        if (found.empty()) found = entry.path;
    }
    return found;
}

void take_diagnosis(const std::optional<std::string>& named, Incident& incident) {
    const auto take = [&](const std::string& path) {
        incident.diagnosis = open_run(path, incident.texts);
        if (!incident.diagnosis.analysis->design.experiments)
            throw InputError({path}, "this run is no diagnosis", "Name one that `isoprobe diagnose` wrote");
        incident.diagnosis_fits =
            asks_as_the_run_did(*incident.diagnosis.run->suite, *incident.bad.run->suite);
    };
    if (named) return named->empty() ? void() : take(*named);
    // Only up to the next run: what a later one found may be of another incident.
    for (const NearbyRun& run : incident.nearby) {
        if (run.created_us <= incident.bad.run->created_us) continue;
        if (!run.is_diagnosis) return;
        if (run.is_redacted != incident.bad.analysis->redacted) continue;
        take(run.path);
        if (incident.diagnosis_fits && incident.diagnosis.analysis->state == RunState::Finished) return;
        incident.diagnosis = {};
    }
}

struct RankedExample {
    std::pair<double, int> weight;
    int eval, case_index;
    const Variant* usual;  // null for the expected answer
    std::size_t odd;
    Example::Source source;
};

std::optional<RankedExample> rank_case(const OpenedRun& bad, const EvalResult& result, int index) {
    const std::vector<Variant>& variants = result.cases[index].variants;
    if (variants.empty()) return std::nullopt;
    const Baseline* good = bad.baseline.get();
    const bool has_past = good != nullptr && good->times_seen(result.eval, index, variants[0]);
    const auto right = std::ranges::find_if(variants, [](const Variant& each) { return each.passes > 0; });
    const Variant& usual = has_past ? good->of_case(result.eval, index)->variants[0]
                                    : (right == variants.end() ? variants[0] : *right);
    if (!has_past && right == variants.end() && usual.scored > 0 &&
        bad.analysis->suite->evals[result.eval].cases[index].expected)
        return RankedExample{{1, usual.total}, result.eval, index, nullptr, 0, Example::Source::Expected};
    std::optional<RankedExample> ranked;
    const auto badness = [](const Variant& each) { return std::pair(each.scored - each.passes, each.total); };
    int odd_replies = 0;
    for (std::size_t which = 0; which < variants.size(); ++which) {
        const bool is_better = variants[which].passes > 0 && usual.passes == 0;
        if (variants[which].compared == usual.compared || is_better) continue;
        odd_replies += variants[which].total;
        if (!ranked || badness(variants[which]) > badness(variants[ranked->odd]))
            ranked = {{},     result.eval, index,
                      &usual, which,       has_past ? Example::Source::GoodRun : Example::Source::ThisRun};
    }
    if (!ranked) return std::nullopt;
    const Variant& odd = variants[ranked->odd];
    const double failed_share =
        odd.scored == 0 ? 0 : double(odd.scored - odd.passes) / (odd.scored + usual.scored);
    ranked->weight = {has_past ? -good->shift(result, index).value_or(0) : failed_share, odd_replies};
    return ranked;
}

}  // namespace

std::string folder_of_runs(const std::string& run_path) {
    const std::filesystem::path folder = std::filesystem::path(whole_path(run_path)).parent_path();
    return folder.filename() == diagnoses_folder ? folder.parent_path() : folder;
}

std::vector<NearbyRun> runs_near(const std::string& run_path) {
    const std::string function = read_run_label(run_path).function;
    const std::filesystem::path folder = folder_of_runs(run_path);
    std::vector<NearbyRun> runs;
    for (const std::string& path : run_files_in({whole_path(run_path), folder, folder / diagnoses_folder})) {
        try {
            if (const RunLabel label = read_run_label(path); label.function == function)
                runs.push_back({path, label.created_us, label.is_diagnosis, label.is_redacted});
        } catch (const InputError&) {
            continue;  // the history names it
        }
    }
    std::ranges::stable_sort(runs, {}, &NearbyRun::created_us);
    return runs;
}

Incident read_incident(const IncidentFiles& files, Texts texts) {
    Incident incident{.texts = texts, .nearby = runs_near(files.bad)};
    const IncidentFiles chosen =
        with_diagnosed_run({whole_path(files.bad), files.good, files.diagnosis}, incident.nearby);
    incident.bad = open_run(chosen.bad, texts);
    const Run& bad = *incident.bad.run;
    std::vector<std::string> places{folder_of_runs(bad.path), bad.path};
    if (!chosen.good.value_or("").empty()) places.push_back(whole_path(*chosen.good));
    incident.history = read_history(places, bad.suite->function);
    for (HistoryEntry& entry : incident.history.entries) {
        if (texts == Texts::Hidden) hide_prompts(entry.changes);
    }
    const std::string good = chosen.good ? *chosen.good : good_run_before(incident);
    if (!good.empty()) {
        if (whole_path(good) == bad.path)
            throw InputError({good}, "it is both the good and the bad run", "Pick two runs");
        const OpenedRun earlier = open_run(whole_path(good), texts);
        require_fit_baseline(*earlier.run, bad);
        incident.bad.baseline = std::make_shared<const Baseline>(earlier, bad, texts, Depth::Full);
    }
    take_diagnosis(chosen.diagnosis, incident);
    const Trust trust = find_trust();
    for (const auto& [role, path] : {std::pair{"bad run", bad.path},
                                     {"good run", good},
                                     {"diagnosis", incident.diagnosis ? incident.diagnosis.run->path : ""}}) {
        if (!path.empty()) incident.receipts.push_back({role, verify({path}, trust)});
    }
    incident.notes = read_notes(bad.path);
    return incident;
}

std::vector<Example> worst_examples(const OpenedRun& bad, std::size_t most) {
    std::vector<RankedExample> ranked;
    for (const EvalResult& result : bad.analysis->evals) {
        for (int index = 0; index < std::ssize(result.cases); ++index) {
            if (const auto example = rank_case(bad, result, index)) ranked.push_back(*example);
        }
    }
    std::ranges::stable_sort(ranked, std::greater{}, &RankedExample::weight);
    ranked.resize(std::min(most, ranked.size()));
    std::vector<Example> examples;
    examples.reserve(ranked.size());
    for (const RankedExample& each : ranked) {
        const Case& spec = bad.analysis->suite->evals[each.eval].cases[each.case_index];
        examples.push_back({each.eval, each.case_index,
                            each.usual != nullptr ? *each.usual : Variant{spec.expected.value_or("")},
                            each.source, each.odd});
    }
    return examples;
}

}  // namespace isoprobe
