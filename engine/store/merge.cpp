#include "engine/store/merge.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>
#include <tuple>
#include <unordered_map>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/scoring/answer.h"
#include "engine/scoring/scorer.h"
#include "engine/store/run_reader.h"
#include "engine/store/run_tables.h"

namespace isoprobe {
namespace {

/// A whole run asks its judge or command once about each distinct output of a case. Each part asked for
/// itself, and may have been told otherwise, so the first part that got a score speaks for all.
class SharedVerdicts {
public:
    void hear(const RunPart& part, const Run& run) {
        for (int eval = 0; eval < std::ssize(run.grids); ++eval) {
            if (!is_deferred(run.suite->evals[eval].scorer)) continue;
            for (int route = 0; route < std::ssize(run.route_statuses); ++route)
                hear_route(part, run, eval, route);
        }
    }

    /// Whether this part's judgements of the output are the ones to keep.
    bool speaks_for(const RunPart& part, int eval, int case_index, std::string_view output) const {
        const auto found = verdicts_.find({eval, case_index, std::string(output), false});
        return found != verdicts_.end() && found->second.source == &part;
    }

    void write_scores(RunTables& tables) const {
        for (const auto& [output, verdict] : verdicts_) {
            if (!verdict.score) continue;
            for (const auto& [route, rollout] : verdict.replies)
                tables.set_score(std::get<0>(output), route, std::get<1>(output), rollout, *verdict.score);
        }
    }

private:
    struct Verdict {
        const RunPart* source = nullptr;
        std::optional<double> score;
        std::vector<std::pair<int, int>> replies;  // route and merged rollout
    };

    void hear_route(const RunPart& part, const Run& run, int eval, int route) {
        const Grid& grid = run.grids[eval][route];
        for (int index = 0; index < grid.cases; ++index) {
            for (int rollout = 0; rollout < grid.rollouts; ++rollout) {
                const Outcome& outcome = grid.at(index, rollout);
                if (!outcome.has_output()) continue;
                const std::string& text = scored_text(run.texts[outcome.text], run.texts[outcome.tool_calls]);
                // Its ending, not its text, gave such a reply its score.
                const bool unseen = fails_unseen(run.suite->evals[eval].scorer,
                                                 flaw_of(text, run.texts[outcome.finish_reason]));
                Verdict& verdict = verdicts_[{eval, index, text, unseen}];
                verdict.replies.emplace_back(route, part.first_rollouts[eval] + rollout);
                if (verdict.source == nullptr) verdict.source = &part;
                if (verdict.score || !outcome.has_score()) continue;
                verdict.source = &part;
                verdict.score = outcome.score;
            }
        }
    }

    // By eval, case, output, and whether it failed unseen.
    std::map<std::tuple<int, int, std::string, bool>, Verdict> verdicts_;
};

/// Copies one part's rows. Texts are hashed again, so that no part can put its words under another's hash.
class PartCopier {
public:
    PartCopier(const RunPart& part, RunTables& tables)
        : part_(part), tables_(tables), source_(open_run_file(part.path)) {}

    void copy_observations(bool with_canaries) {
        sqlite::Statement rows = source_.prepare(
            fmt::format("SELECT {}, score FROM observations LEFT JOIN scores ON observation = id "
                        "WHERE purpose IN ('measure', 'turn') OR (purpose = 'canary' AND ?) ORDER BY id",
                        observation_columns));
        for (rows.with(int{with_canaries}); rows.next();) {
            const bool is_measure = rows.text(purpose_column) == name_of(Purpose::Measure);
            const bool is_canary = rows.text(purpose_column) == name_of(Purpose::Canary);
            const std::int64_t rollout = is_canary ? rows.integer(rollout_column) : merged_rollout(rows);
            const bool keeps_score = is_measure && !rows.is_null(score_column) &&
                                     !is_deferred(part_.suite->evals[rows.integer(0)].scorer);
            tables_.copy_observation(
                rows, rollout, [this](std::int64_t id) { return copy_body(id); },
                keeps_score ? std::optional(rows.real(score_column)) : std::nullopt);
        }
    }

    void copy_judgements(const SharedVerdicts& verdicts) {
        sqlite::Statement rows =
            source_.prepare("SELECT eval, case_index, output, reply, verdict FROM judgements ORDER BY rowid");
        while (rows.next()) {
            Judgement judgement{static_cast<int>(rows.integer(0)), static_cast<int>(rows.integer(1)),
                                std::string(body(rows.integer(2)))};
            if (!verdicts.speaks_for(part_, judgement.eval, judgement.case_index, judgement.output)) continue;
            judgement.reply = body(rows.integer(3));
            if (!rows.is_null(4)) judgement.verdict = rows.real(4);
            tables_.insert(judgement);
        }
    }

    void copy_server_reports() {
        sqlite::Statement rows =
            source_.prepare("SELECT route, detail FROM events WHERE kind = ? ORDER BY id");
        for (rows.with(name_of(Event::Kind::RunnerReady)); rows.next();)
            tables_.insert(Event{Event::Kind::RunnerReady, static_cast<int>(rows.integer(0)),
                                 std::string(rows.text(1))});
    }

private:
    static constexpr int rollout_column = 3, purpose_column = 4, score_column = 27;

    std::int64_t merged_rollout(const sqlite::Statement& row) const {
        const auto index = static_cast<std::size_t>(row.integer(0));
        const auto rollout = static_cast<int>(row.integer(rollout_column));
        if (part_.shard &&
            !part_.shard->holds(part_.suite->evals.at(index), static_cast<int>(row.integer(2)), rollout))
            throw InputError({part_.path}, "it holds replies that are not those of " + part_.name,
                             "Run that shard again");
        return part_.first_rollouts.at(index) + rollout;
    }

    std::string_view body(std::int64_t id) {
        if (!body_.with(id).next() || body_.is_null(0))
            throw InputError({part_.path}, "a text in it is redacted or missing", "Merge the original");
        return body_.text(0);
    }

    std::int64_t copy_body(std::int64_t id) {
        const auto [entry, is_new] = copied_.try_emplace(id);
        if (is_new) entry->second = tables_.body(body(id));
        return entry->second;
    }

    const RunPart& part_;
    RunTables& tables_;
    sqlite::Database source_;
    sqlite::Statement body_ = source_.prepare("SELECT content FROM bodies WHERE id = ?");
    std::unordered_map<std::int64_t, std::int64_t> copied_;
};

/// What still held when the part ended. Its baseline's findings do not: they were of that part alone.
void copy_route_statuses(const RunPart& part, const Run& run, const Suite& merged, RunTables& tables) {
    for (int route = 0; route < std::ssize(run.route_statuses); ++route) {
        const RouteStatus& route_status = run.route_statuses[route];
        for (const std::string& note : route_status.notes)
            tables.insert(Event{Event::Kind::RouteNote, route, note});
        if (!route_status.stopped.empty())
            tables.insert(
                Event{Event::Kind::RouteStopped, route, "in " + part.name + ", " + route_status.stopped});
        std::set<int> loads = route_status.concurrencies;
        loads.insert({part.suite->routes[route].concurrency, merged.routes[route].concurrency});
        if (loads.size() == 1) continue;
        for (const int load : loads)
            tables.insert(Event{Event::Kind::RouteConcurrency, route, std::to_string(load)});
    }
}

void fill_merged(const MergePlan& plan, const std::string& path) {
    RunTables tables(path, plan.suite, plan.origin);
    tables.begin();
    SharedVerdicts verdicts;
    std::set<std::string> scoring_faults;
    for (const RunPart& part : plan.parts) {
        const RunReader reader(part.path);
        if (reader.run().state != RunState::Finished)
            throw InputError({part.path}, "it was resumed during the merge", "Merge once it has finished");
        verdicts.hear(part, reader.run());
        tables.insert(reader.run().meanings);
        if (reader.run().scored_again) tables.insert(Event{Event::Kind::Scored});
        copy_route_statuses(part, reader.run(), plan.suite, tables);
        scoring_faults.insert(reader.run().scoring_faults.begin(), reader.run().scoring_faults.end());
    }
    for (const RunPart& part : plan.parts) {
        PartCopier copier(part, tables);
        copier.copy_observations(&part == plan.parts.data());  // a run has one set of canaries
        copier.copy_judgements(verdicts);
        copier.copy_server_reports();
    }
    verdicts.write_scores(tables);
    for (const std::string& fault : scoring_faults)
        tables.insert(Event{Event::Kind::ScoringFailed, std::nullopt, fault});
    tables.insert(Event{Event::Kind::RunFinished});
    tables.commit();
    tables.fold_log();
}

}  // namespace

void write_merged_run(const MergePlan& plan, const std::string& path) {
    write_whole_run(path, [&](const std::string& draft) { fill_merged(plan, draft); });
}

}  // namespace isoprobe
