#include "engine/store/merge_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"
#include "engine/store/suite_change.h"
#include "engine/suite/suite_file.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_faults_named = 20;

RunPart read_part(const std::string& path) try {
    const RunReader reader(path);
    const Run& run = reader.run();
    if (!run.design.knows_requests())
        throw InputError({path}, "an import cannot be merged", "Give all its files to one `isoprobe import`");
    require_representative(run, "it cannot be merged");
    const sqlite::Database database = open_run_file(path);
    RunPart part{.path = path,
                 .suite = run.suite,
                 .shard = run.design.shard,
                 .skipped_routes = run.skipped_routes(),
                 .seed = read_meta(database, "seed"),
                 .git_commit = run.git_commit,
                 .state = run.state,
                 .merging = run.merging,
                 .created_us = run.created_us,
                 .first_us = database.integer("SELECT min(started_us) FROM observations"),
                 .last_us = database.integer("SELECT max(started_us) FROM observations"),
                 .has_baseline = run.declared.baseline.has_value()};
    part.run_ids = run_ids_in(path);
    return part;
} catch (const sqlite::Error& error) {
    throw InputError({path}, "the run file is damaged: " + printable(error.what()), "Copy it again");
}

/// A calibration may be written to the suite between its sessions.
Suite without_budget(const Suite& whole) {
    Suite suite = decode_suite(encode_suite(whole));
    suite.determinism = {};
    for (Eval& eval : suite.evals) {
        eval.rollouts = eval.pass_hat_k = 1;
        eval.pass_rates = eval.agreement_gates = {};
        eval.case_floor = eval.pass_hat_gate = std::nullopt;
    }
    return suite;
}

std::string changed_case(const Suite& before, const Suite& after) {
    const auto alike = [](const Case& a, const Case& b) {
        return a.name == b.name && a.messages == b.messages && a.expected == b.expected;
    };
    for (std::size_t index = 0; index < before.evals.size(); ++index) {
        const Eval &was = before.evals[index], &is = after.evals[index];
        if (was.cases.size() != is.cases.size())
            return fmt::format("{} had {} and has {}", printable(is.dataset),
                               counted(std::ssize(was.cases), "case"), is.cases.size());
        if (const auto odd = std::ranges::mismatch(was.cases, is.cases, alike).in2; odd != is.cases.end())
            return fmt::format("case {} of {} differs", in_quotes(odd->name), printable(is.dataset));
    }
    return "";
}

std::string kind_of(const RunPart& part) {
    return part.shard ? part.shard->in_words() : "a whole run";
}

/// Why `part` cannot be of the same run as `model`; empty if it can.
std::string foreign_sign(const RunPart& model, const RunPart& part) {
    if (model.shard.has_value() != part.shard.has_value() ||
        (part.shard && part.shard->count != model.shard->count))
        return fmt::format("it is {}, and that is {}", kind_of(part), kind_of(model));
    if (part.shard && part.seed != model.seed)
        return fmt::format("--seed was {} and is {}", printable(model.seed), printable(part.seed));
    std::string change = part.shard ? changed_setting(*model.suite, *part.suite) : "";
    if (change.empty()) change = change_between_sessions(*model.suite, *part.suite);
    if (change.empty() && part.skipped_routes != model.skipped_routes)
        return "only one of them ran with --eval-fallbacks";
    return change;
}

/// The parts by the run that they are of, the largest group first, so that the odd one is the one blamed.
std::vector<std::vector<RunPart>> group_parts(const std::vector<std::string>& paths) {
    std::vector<std::vector<RunPart>> groups;
    for (const std::string& path : paths) {
        RunPart part = read_part(path);
        const auto group = std::ranges::find_if(
            groups, [&](const std::vector<RunPart>& each) { return foreign_sign(each[0], part).empty(); });
        // A thousand shards need not hold a thousand copies of the dataset.
        if (group != groups.end() && *part.suite == *group->front().suite) part.suite = group->front().suite;
        (group == groups.end() ? groups.emplace_back() : *group).push_back(std::move(part));
    }
    std::ranges::stable_sort(groups, std::greater{}, [](const auto& group) { return group.size(); });
    return groups;
}

void name_repeats(const std::vector<RunPart>& parts, std::vector<std::string>& faults) {
    std::map<std::string, const RunPart*> holders;
    for (const RunPart& part : parts) {
        for (const std::string& key : part.shard ? std::vector{part.shard->text()} : part.run_ids) {
            const auto [holder, is_first] = holders.try_emplace(key, &part);
            if (is_first) continue;
            faults.push_back(fmt::format("{} is repeated, in {} and {}. Name it once",
                                         part.shard ? "shard " + key : "a session", holder->second->path,
                                         part.path));
            break;
        }
    }
}

void name_missing(const std::vector<RunPart>& parts, std::vector<std::string>& faults) {
    if (!parts[0].shard) return;
    const int count = parts[0].shard->count;
    std::vector<bool> present(count + 1);
    for (const RunPart& part : parts) present[part.shard->number] = true;
    std::vector<std::string> missing;
    for (int number = 1; number <= count; ++number) {
        if (!present[number]) missing.push_back(Shard{number, count}.text());
    }
    if (missing.empty()) return;
    faults.push_back(
        missing.size() == 1
            ? fmt::format("shard {0} is missing. Name its file, or run `isoprobe eval --shard {0}`",
                          missing[0])
            : fmt::format("shards {} are missing. Name their files, or run them with `isoprobe eval --shard`",
                          printable(list_in_words(missing), 600)));
}

void require_one_run(const std::vector<std::vector<RunPart>>& groups) {
    const std::vector<RunPart>& parts = groups[0];
    std::vector<std::string> faults;
    name_missing(parts, faults);
    name_repeats(parts, faults);
    for (auto group = groups.begin() + 1; group != groups.end(); ++group) {
        for (const RunPart& part : *group)
            faults.push_back(fmt::format("{} is foreign to {}: {}. Leave it out, or run it again alike",
                                         part.path, parts[0].path, foreign_sign(parts[0], part)));
    }
    for (const RunPart& part : parts) {
        if (part.state == RunState::Finished) continue;
        faults.push_back(fmt::format(
            "{}{} is unfinished: it {}. Finish it with `isoprobe eval --resume`", part.path,
            part.shard ? ", shard " + part.shard->text() + "," : "",
            part.state == RunState::Cancelled ? "was cancelled or capped" : "is still going, or was killed"));
    }
    if (faults.empty() && parts.size() == 1 && !parts[0].shard)
        faults.push_back(parts[0].path + " is a whole run already. Name the other sessions too");
    if (faults.empty()) return;
    if (faults.size() == 1) throw InputError(faults[0] + ".");
    if (const std::size_t all = faults.size(); all > most_faults_named) {
        faults.resize(most_faults_named);
        faults.push_back(fmt::format("and {} more", all - most_faults_named));
    }
    throw InputError("these files do not make one run:\n  " + join(faults, ".\n  ") + ".");
}

std::int64_t longest_pause(const std::vector<RunPart>& parts) {
    std::multimap<std::int64_t, std::int64_t> spans;
    for (const RunPart& part : parts) {
        if (part.first_us > 0) spans.emplace(part.first_us, part.last_us);
    }
    std::int64_t longest = 0;
    std::int64_t reached = 0;
    for (const auto& [first, last] : spans) {
        if (reached > 0) longest = std::max(longest, first - reached);
        reached = std::max(reached, last);
    }
    return longest;
}

/// Sessions follow one another, and shards already have their rollouts' numbers.
void lay_out_rollouts(MergePlan& plan) {
    std::vector<int> taken(plan.suite.evals.size());
    int sessions = 0;
    for (RunPart& part : plan.parts) {
        part.name = part.shard ? part.shard->in_words() : fmt::format("session {}", ++sessions);
        part.first_rollouts = taken;
        for (std::size_t eval = 0; !part.shard && eval < taken.size(); ++eval) {
            plan.suite.evals[eval].rollouts = taken[eval] += part.suite->evals[eval].rollouts;
            if (taken[eval] > most_rollouts)
                throw InputError(
                    fmt::format("the sessions come to over {} rollouts. Merge fewer.", most_rollouts));
        }
    }
    require_holdable(plan.suite);
}

RunOrigin origin_of(const std::vector<RunPart>& parts) {
    std::vector<std::string> ids;
    Merging merging{parts[0].shard ? 1 : 0, parts[0].shard ? longest_pause(parts) : 0};
    for (const RunPart& part : parts) {
        ids.insert(ids.end(), part.run_ids.begin(), part.run_ids.end());
        if (!part.shard) merging.sessions += part.merging.sessions;
        merging.shard_pause_us = std::max(merging.shard_pause_us, part.merging.shard_pause_us);
    }
    RunOrigin origin{
        {{"source", "merge"},
         {"merged_runs", join(ids, ",")},
         {"sittings", std::to_string(merging.sessions)},
         {"shard_pause_us", std::to_string(merging.shard_pause_us)},
         {"created_us", std::to_string(std::ranges::min(parts, {}, &RunPart::created_us).created_us)},
         {"seed", parts[0].seed}},
        parts[0].skipped_routes};
    if (std::ranges::count(parts, parts[0].git_commit, &RunPart::git_commit) == std::ssize(parts))
        origin.meta["git_commit"] = parts[0].git_commit;
    return origin;
}

}  // namespace

std::vector<std::string> run_ids_in(const std::string& path) {
    const sqlite::Database database = open_run_file(path);
    std::string ids = read_meta(database, "merged_runs");
    if (ids.empty()) ids = read_meta(database, "run_id");
    const std::vector<std::string_view> parts = split(ids, ',');
    return {parts.begin(), parts.end()};
}

std::string change_between_sessions(const Suite& before, const Suite& after) {
    const std::string change = changed_setting(without_budget(before), without_budget(after));
    return change.empty() ? changed_case(before, after) : change;
}

MergePlan plan_merge(const std::vector<std::string>& paths) {
    std::vector<std::vector<RunPart>> groups = group_parts(paths);
    require_one_run(groups);
    MergePlan plan{std::move(groups[0])};
    std::ranges::sort(plan.parts, {}, [](const RunPart& part) {
        return std::pair(part.shard ? part.shard->number : part.created_us, part.run_ids);
    });
    plan.suite = *plan.parts.back().suite;
    lay_out_rollouts(plan);
    plan.origin = origin_of(plan.parts);
    return plan;
}

}  // namespace isoprobe
