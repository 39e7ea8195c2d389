#include "engine/analysis/changes/history.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "engine/analysis/over_time/change_finder.h"
#include "engine/base/error.h"
#include "engine/store/run_reader.h"

namespace isoprobe {
namespace {

HistoryEntry summarise(const std::string& path, const Run& run, const Analysis& analysis) {
    const Suite& suite = *run.suite;
    HistoryEntry entry{path,           suite.function, suite.version,
                       run.git_commit, run.created_us, analysis.verdict()};
    entry.is_import = !run.design.knows_requests();
    entry.is_sequential = run.design.is_sequential();
    for (const EvalResult& result : analysis.evals) {
        const Eval& eval = suite.evals[result.eval];
        for (const std::string& reason : result.gate.reasons)
            entry.reasons.push_back(eval.name + ": " + reason);
        for (const RouteResult& route : result.routes) {
            entry.rates.push_back({eval.name, suite.routes[route.route].name, route.pass_rate.mean,
                                   route.agreement.mean, route.pairwise_agreement[eval.compared_level()],
                                   route.rate(eval.main_rate()).mean});
        }
    }
    return entry;
}

/// Walks one function's runs in order, holding two of them at most.
class Timeline {
public:
    HistoryEntry add(const std::string& path, const KnownRun& known) {
        HistoryEntry entry =
            summarise(path, *known.run, known.analysis ? *known.analysis : analyse(*known.run, Depth::Live));
        entry.breach = entry.verdict == Verdict::Fail && !failing_;
        entry.first_breach = entry.breach && !std::exchange(breached_, true);
        // An inconclusive run in between may already have had the change.
        if (const auto& [earlier_path, earlier] = entry.breach && last_good_.second ? last_good_ : previous_;
            earlier) {
            entry.compared_with = earlier_path;
            entry.changes = find_changes(*earlier, *known.run);
        }
        if (entry.verdict != Verdict::Inconclusive) failing_ = entry.verdict == Verdict::Fail;
        if (entry.verdict <= Verdict::Pass) last_good_ = {path, known.run};
        previous_ = {path, known.run};
        return entry;
    }

private:
    std::pair<std::string, std::shared_ptr<const Run>> previous_, last_good_;
    bool failing_ = false;
    bool breached_ = false;
};

KnownRun read_unless_known(const std::string& path, const std::vector<KnownRun>& known) {
    std::error_code no_such_file;
    for (const KnownRun& each : known) {
        if (std::filesystem::equivalent(each.run->path, path, no_such_file)) return each;
    }
    return {std::make_shared<const Run>(RunReader(path, RedactedCopy::Accepted).take())};
}

std::vector<std::string> with_light_rounds(std::vector<std::string> places) {
    for (const std::filesystem::path place : std::vector(places)) {
        if (std::error_code none; std::filesystem::is_directory(place / light_folder, none))
            places.push_back(place / light_folder);
    }
    return places;
}

History read_runs(const std::vector<std::string>& places, const std::string& function,
                  const std::vector<KnownRun>& known, bool with_entries) {
    History history;
    const auto unless_unreadable = [&](auto read) {
        try {
            read();
        } catch (const InputError& error) {
            history.unreadable.emplace_back(error.what());
        }
    };
    std::map<std::string, std::multimap<std::int64_t, std::string>> by_function;
    for (const std::string& path : run_files_in(with_light_rounds(places))) {
        unless_unreadable([&] {
            const RunLabel label = read_run_label(path);
            if (function.empty() || label.function == function)
                by_function[label.function].emplace(label.created_us, path);
        });
    }
    ChangeFinder finder;
    for (const auto& [name, runs] : by_function) {
        Timeline timeline;
        for (const auto& run : runs)
            unless_unreadable([&] {
                const KnownRun read = read_unless_known(run.second, known);
                finder.add(*read.run);
                // A diagnosis or a shard asks only a part and has no gate, so it would pass for a run.
                if (with_entries && read.run->design.is_gated() && !read.run->design.shard &&
                    !is_light_round(*read.run->suite))
                    history.entries.push_back(timeline.add(run.second, read));
            });
    }
    history.over_time = std::move(finder).finish();
    return history;
}

}  // namespace

std::set<std::string> run_files_in(const std::vector<std::string>& places) {
    std::set<std::string> paths;
    for (const std::string& place : places) {
        if (!std::filesystem::is_directory(place)) {
            paths.insert(place);
            continue;
        }
        for (const auto& entry : std::filesystem::directory_iterator(place)) {
            if (entry.path().extension() == ".isoprobe") paths.insert(entry.path());
        }
    }
    return paths;
}

Metric HistoryEntry::lowest(Metric Rate::*metric) const {
    Metric found;
    for (const Rate& rate : rates) {
        if (rate.*metric && (!found || rate.*metric < found)) found = rate.*metric;
    }
    return found;
}

History read_history(const std::vector<std::string>& places, const std::string& function,
                     const std::vector<KnownRun>& known) {
    return read_runs(places, function, known, true);
}

History read_changes(const std::vector<std::string>& places, const std::string& function) {
    return read_runs(places, function, {}, false);
}

}  // namespace isoprobe
