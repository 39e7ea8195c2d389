#include "engine/workflows/incident.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/schedule/diagnosis_plan.h"
#include "engine/store/run_paths.h"
#include "engine/store/run_reader.h"

namespace isoprobe {
namespace {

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
            entry.is_sequential || file->is_redacted != incident.bad.analysis->redacted)
            continue;
        if (entry.verdict <= Verdict::Pass) return entry.path;
        if (found.empty()) found = entry.path;
    }
    return found;
}

OpenedRun named_diagnosis(const std::string& path, Texts texts) {
    if (path.empty()) return {};
    OpenedRun diagnosis = open_run(path, texts);
    if (!diagnosis.analysis->design.experiments)
        throw InputError({path}, "this run is no diagnosis", "Name one that `isoprobe diagnose` wrote");
    return diagnosis;
}

OpenedRun open_unless_open(const std::string& path, Texts texts, const OpenedRun& open) {
    if (open && whole_path(open.run->path) == path) return open;
    const bool is_its_baseline = open.baseline && whole_path(open.baseline->analysis().path) == path;
    return is_its_baseline ? open.baseline->opened() : open_run(path, texts);
}

}  // namespace

std::string whole_path(const std::string& path) {
    return std::filesystem::absolute(path).lexically_normal();
}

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

bool is_diagnosis_of(const Run& diagnosis, const Run& run) {
    const Suite &diagnosed = *diagnosis.suite, &suite = *run.suite;
    const auto is_of_the_run = [&](const Eval& eval) {
        const auto same = std::ranges::find(suite.evals, eval.name, &Eval::name);
        return same != suite.evals.end() && same->prompt == eval.prompt && same->sampling == eval.sampling;
    };
    return run.design.is_representative() && diagnosis.redacted.has_value() == run.redacted.has_value() &&
           diagnosed.version == suite.version && std::ranges::all_of(diagnosed.evals, is_of_the_run) &&
           std::ranges::all_of(diagnosed.routes, [&](const Route& route) {
               return std::ranges::count(suite.routes, route) > 0;
           });
}

OpenedRun diagnosis_after(const Run& run, Texts texts) {
    std::vector<std::string> latest_first;
    for (const NearbyRun& later : runs_near(run.path)) {
        if (later.created_us <= run.created_us) continue;
        if (!later.is_diagnosis) break;  // what was found after the next run may be of another incident
        latest_first.insert(latest_first.begin(), later.path);
    }
    for (const std::string& path : latest_first) try {
            OpenedRun diagnosis = open_run(path, texts);
            if (diagnosis.run->state == RunState::Finished && is_diagnosis_of(*diagnosis.run, run))
                return diagnosis;
        } catch (const InputError&) {
            continue;  // a damaged neighbour must not keep the run from opening
        }
    return {};
}

Incident read_incident(const IncidentFiles& files, Texts texts, const OpenedRun& open) {
    Incident incident{.texts = texts, .nearby = runs_near(files.bad)};
    const IncidentFiles chosen =
        with_diagnosed_run({whole_path(files.bad), files.good, files.diagnosis}, incident.nearby);
    incident.bad = open_unless_open(chosen.bad, texts, open);
    const Run& bad = *incident.bad.run;
    if (bad.design.is_sequential()) require_representative(bad, "it has no rates for a review");
    std::vector<std::string> places{folder_of_runs(chosen.bad), chosen.bad};
    if (!chosen.good.value_or("").empty()) places.push_back(whole_path(*chosen.good));
    incident.history = read_history(places, bad.suite->function, known_runs(incident.bad, texts));
    for (HistoryEntry& entry : incident.history.entries) {
        if (texts == Texts::Hidden) hide_prompts(entry.changes);
    }
    OpenedRun earlier;
    if (const std::string good = chosen.good ? *chosen.good : good_run_before(incident); !good.empty()) {
        if (whole_path(good) == chosen.bad)
            throw InputError({good}, "it is both the good and the bad run", "Pick two runs");
        earlier = open_unless_open(whole_path(good), texts, open);
        require_fit_baseline(*earlier.run, bad);
    }
    incident.diagnosis =
        chosen.diagnosis ? named_diagnosis(*chosen.diagnosis, texts) : diagnosis_after(bad, texts);
    const bool fits = incident.diagnosis && is_diagnosis_of(*incident.diagnosis.run, bad);
    incident.bad =
        in_context(incident.bad, earlier, fits ? incident.diagnosis : OpenedRun(), texts, Depth::Full);
    incident.notes = read_notes(bad.path);
    incident.edits = read_slide_edits(bad.path);
    return incident;
}

std::vector<RunReceipts> check_receipts(const Incident& incident) {
    const Trust trust = find_trust();
    std::vector<RunReceipts> receipts{{"bad run", verify({incident.bad.run->path}, trust)}};
    if (incident.bad.baseline)
        receipts.push_back({"good run", verify({incident.bad.baseline->analysis().path}, trust)});
    if (incident.diagnosis) receipts.push_back({"diagnosis", verify({incident.diagnosis.run->path}, trust)});
    return receipts;
}

}  // namespace isoprobe
