#include "engine/store/run_reader.h"

#include <algorithm>

#include <array>
#include <future>
#include <limits>
#include <unordered_map>
#include <utility>

#include "engine/base/digest.h"
#include "engine/base/error.h"

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/scoring/scorer.h"
#include "engine/store/episode_order.h"
#include "engine/store/episode_recorder.h"
#include "engine/store/observation_rows.h"
#include "engine/store/placeholder.h"
#include "engine/store/replays.h"
#include "engine/store/run_tables.h"
#include "engine/store/soundness.h"

namespace isoprobe {
namespace {

/// Runs `read`, and reports whatever it throws as damage to the file.
template <class Read>
auto reading(const std::string& path, Read read) {
    try {
        return read();
    } catch (const InputError&) {
        throw;
    } catch (const std::exception& error) {
        refuse_damaged_run(path, error.what());
    }
}

int index_below(std::int64_t value, std::int64_t limit) {
    if (value < 0 || value >= limit)
        throw std::runtime_error("a row refers to something that is not in its suite");
    return static_cast<int>(value);
}

RunDesign design_of(const sqlite::Database& database) {
    if (const std::string sizes = read_meta(database, diagnosis_meta_key); !sizes.empty())
        return {RunDesign::Kind::Diagnosis, {}, decode_design(sizes)};
    if (const std::string pause = read_meta(database, sequential_meta_key); !pause.empty())
        return {.kind = RunDesign::Kind::Sequential, .pause_seconds = parse_number(pause).value()};
    if (const std::string named = read_meta(database, "shard"); !named.empty()) {
        const std::optional<Shard> shard = parse_shard(named);
        if (!shard) throw std::runtime_error("it does not say which shard it is");
        return {RunDesign::Kind::Shard, shard};
    }
    const std::string source = read_meta(database, "source");
    if (source == "import") return {RunDesign::Kind::Import};
    return {source == "audit" ? RunDesign::Kind::Audit : RunDesign::Kind::Fixed};
}

}  // namespace

class RunReader::Loader {
public:
    explicit Loader(const std::string& path) : database_(open_run_file(path)) {
        require_sound_cases(database_, path);
        // It takes as long as the reading, so the two run side by side.
        std::future<void> pages =
            std::async(std::launch::async, [&path] { require_sound_pages(sqlite::Database(path), path); });
        Suite suite = decode_suite(read_meta(database_, "suite"));
        read_cases(suite);
        const auto is_empty = [](const Eval& eval) { return eval.cases.empty() || eval.rollouts < 1; };
        if (suite.routes.empty() || suite.evals.empty() || std::ranges::any_of(suite.evals, is_empty)) {
            throw std::runtime_error("its suite is empty");
        }
        run_ = blank_run(std::move(suite));
        run_.path = path;
        run_.created_us = std::stoll(read_meta(database_, "created_us"));
        run_.id = read_meta(database_, "run_id");
        run_.git_commit = read_meta(database_, "git_commit");
        read_design();
        read_merging();
        read_set_aside();
        if (is_redacted_) {
            read_redacted_forms();
            read_redacted_actions();
            read_kept_agreement();
        }
        run_.shows_requests = !is_redacted_;
        read_judgements();
        run_.meanings = read_meanings(database_);
        if (const std::string audit = read_meta(database_, audit_meta_key); !audit.empty())
            run_.audit = std::make_shared<Audit>(decode_audit(audit));
        refresh();
        pages.get();
    }

    bool refresh() {
        const auto before = std::pair(last_observation_, last_event_);
        database_.execute("BEGIN");
        read_observation_rows(database_, run_.path, last_observation_,
                              [this](const ObservationRow& row) { take_observation(row); });
        for (events_.with(last_event_); events_.next();) read_event(events_);
        if (before.second != last_event_) run_.declared = read_declaration(database_, *run_.suite);
        body_.reset();
        database_.execute("COMMIT");
        if (before.first != last_observation_) {
            mark_replays(run_);
            align_episodes(run_);
        }
        return before != std::pair(last_observation_, last_event_);
    }

    Run& run() { return run_; }

private:
    using Index = std::unordered_map<std::int64_t, ValueId>;

    std::string_view body(std::int64_t id) {
        // An absent text must not pass for an empty one: all replies would look the same.
        if (!body_.with(id).next() || body_.is_null(0)) throw std::runtime_error("a text is missing");
        // Nor may a flipped byte pass for a reply that differs.
        if (Digest().add(body_.text(0)).finish() != body_.text(1))
            throw std::runtime_error("a text does not match its hash");
        return body_.text(0);
    }

    /// Nothing unless the text was redacted.
    std::optional<std::string> placeholder(std::int64_t id) {
        if (!is_redacted_ || !gone_.with(id).next()) return std::nullopt;
        std::string text = placeholder_for(gone_.text(0));
        gone_.reset();
        return text;
    }

    std::string text_or_placeholder(std::int64_t id) {
        std::optional<std::string> text = placeholder(id);
        return text ? std::move(*text) : std::string(body(id));
    }

    void read_redacted_forms() {
        auto& kept = run_.redacted.emplace();
        for (auto rows =
                 database_.prepare("SELECT eval, output, tool_calls, json, answer FROM redacted_forms");
             rows.next();) {
            kept[{index_below(rows.integer(0), std::ssize(run_.grids)), text_of(rows.integer(1)),
                  text_of(rows.integer(2))}] = {
                placeholder_for(rows.text(3)),
                rows.is_null(4) ? std::nullopt : std::optional(placeholder_for(rows.text(4)))};
        }
    }

    void read_redacted_actions() {
        if (!database_.has_table("redacted_actions")) return;
        for (auto rows = database_.prepare("SELECT tool_calls, digest FROM redacted_actions ORDER BY rowid");
             rows.next();)
            run_.redacted_actions[text_of(rows.integer(0))] += placeholder_for(rows.text(1)) + "\n";
    }

    void read_kept_agreement() {
        for (const Json& each : try_parse_json(read_meta(database_, "agreement")).value_or(Json())) {
            const std::array place{index_below(each.at("eval"), std::ssize(run_.grids)),
                                   index_below(each.at("route"), std::ssize(run_.route_statuses))};
            const KeptAgreement& kept =
                run_.kept_agreement[place] = {each.at("groups"), each.at("marks"),
                                              index_below(each.at("baseline").get<int>() + 1LL, 4) - 1};
            const std::size_t cells = run_.grids[place[0]][place[1]].cells.size();
            if (kept.marks.size() != cells || (!kept.groups.empty() && kept.groups.size() != cells))
                throw std::runtime_error("it does not keep a mark for each reply");
        }
    }

    void read_cases(Suite& suite) {
        sqlite::Statement rows = database_.prepare(
            "SELECT eval, name, messages, expected, fields FROM cases ORDER BY eval, case_index");
        while (rows.next()) {
            Case& each =
                suite.evals[index_below(rows.integer(0), std::ssize(suite.evals))].cases.emplace_back();
            each.name = rows.text(1);
            if (const std::optional<std::string> prompt = placeholder(rows.integer(2))) {
                each.messages = {{"user", *prompt}};
            } else if (!rows.is_null(2)) {
                each.messages = decode_messages(body(rows.integer(2)));
            }
            if (!rows.is_null(3)) each.expected = text_or_placeholder(rows.integer(3));
            if (!rows.is_null(4)) each.row = text_or_placeholder(rows.integer(4));
        }
    }

    void read_design() {
        run_.design = design_of(database_);
        if (run_.design.experiments && run_.design.experiments->sizes.size() != run_.route_statuses.size())
            throw std::runtime_error("its experiments are not those of its routes");
    }

    void read_set_aside() {
        run_.design.is_sampled = !read_meta(database_, set_aside_meta_key).empty();
        if (!run_.design.is_sampled) return;
        for (auto rows = database_.prepare(
                 "SELECT route, started_us, ifnull(score, -1), case_index, served, status FROM observations "
                 "LEFT JOIN scores ON observation = id WHERE purpose = 'set-aside'");
             rows.next();) {
            const auto is = [&](Status status) { return rows.text(5) == name_of(status); };
            run_.route_statuses[index_below(rows.integer(0), std::ssize(run_.route_statuses))]
                .set_aside.push_back(
                    {rows.integer(1), rows.real(2), index_below(rows.integer(3), 1 << 30),
                     intern(rows.integer(4), attributes_index_, run_.attributes, decode_attributes),
                     is(Status::Ok) ? Status::Ok : (is(Status::Cached) ? Status::Cached : Status::Error)});
        }
    }

    void read_merging() {
        if (read_meta(database_, "source") != "merge") return;
        run_.merging = {index_below(std::stoll(read_meta(database_, "sittings")), 1 << 20),
                        std::stoll(read_meta(database_, "shard_pause_us"))};
    }

    void read_judgements() {
        sqlite::Statement rows = database_.prepare(
            "SELECT eval, case_index, output, verdict FROM judgements WHERE verdict IS NOT NULL ORDER BY 1, "
            "2, 3");
        for (std::array<std::int64_t, 3> last{-1}; rows.next();) {
            auto& outputs = run_.judge_verdicts[index_below(rows.integer(0), std::ssize(run_.grids))];
            const std::array output{rows.integer(0), rows.integer(1), rows.integer(2)};
            (output == std::exchange(last, output) ? outputs.back() : outputs.emplace_back())
                .push_back(rows.real(3));
        }
    }

    template <class Value, class Decode>
    ValueId intern(std::int64_t body_id, Index& index, std::vector<Value>& values, Decode decode) {
        if (body_id == 0) return 0;
        const auto [entry, is_new] = index.try_emplace(body_id, static_cast<ValueId>(values.size()));
        if (!is_new) return entry->second;
        const std::optional<std::string> gone = placeholder(body_id);
        if (gone && !std::is_same_v<Value, std::string>) return entry->second = 0;
        values.push_back(decode(gone ? *gone : body(body_id)));
        return entry->second;
    }

    ValueId text_of(std::int64_t body_id) { return intern(body_id, text_index_, run_.texts, repair_utf8); }

    ValueId word_of(const std::string& word) {
        const auto [entry, is_new] = words_.try_emplace(word, static_cast<ValueId>(run_.texts.size()));
        if (is_new) run_.texts.push_back(repair_utf8(word));
        return entry->second;
    }

    void take_observation(const ObservationRow& row) {
        last_observation_ = row.id;
        const int eval = index_below(row.eval, std::ssize(run_.grids));
        const int route = index_below(row.route, std::ssize(run_.route_statuses));
        Grid& grid = run_.grids[eval][route];
        const int case_index = index_below(row.case_index, grid.cases);
        grid.throttled += int{row.is_throttled};
        if (row.is_turn) return take_turn(row);
        if (row.is_measured && run_.design.is_sequential())
            make_room(eval, index_below(row.rollout, most_sequential_rollouts));
        if (row.is_measured) {
            Outcome& outcome = grid.cells[grid.index(case_index, index_below(row.rollout, grid.rollouts))];
            take_attempt(row, outcome);
            if (run_.suite->evals[eval].app) take_episode(row, outcome);
            return;
        }
        Trial& trial =
            run_.trials[eval][route][row.arm][index_below(row.rollout, std::numeric_limits<int>::max())];
        trial.case_index = case_index;
        take_attempt(row, trial.outcome);
    }

    void take_turn(const ObservationRow& row) {
        if (!row.outcome.ok()) return;
        Attributes stored = decode_attributes(body(row.attributes));
        const auto digest = [&](const char* key) { return std::stoull(stored.at(key), nullptr, 16); };
        Turn& turn = turns_.emplace_back(Turn{
            digest(turn_key::request), digest(turn_key::reply), digest(turn_key::conversation),
            std::stoi(row.arm), stored.contains(turn_key::parallel), word_of(stored[turn_key::sampling])});
        ObservationRow reply = row;
        reply.attributes = 0;
        take_attempt(reply, turn.outcome);
    }

    /// Its turns were the rows just before it.
    void take_episode(const ObservationRow& row, Outcome& outcome) {
        std::vector<Turn> turns = std::exchange(turns_, {});
        if (!outcome.ok()) return;
        turns.shrink_to_fit();
        outcome.episode = static_cast<std::int32_t>(run_.episodes.size());
        run_.episodes.push_back({row.id, std::move(turns)});
    }

    /// A sequential run asks a suspect case more often than its suite's rollouts.
    void make_room(int eval, int rollout) {
        constexpr int spare_rollouts = 16;
        std::vector<Grid>& grids = run_.grids[eval];
        if (rollout < grids[0].rollouts) return;
        if (double(grids.size()) * grids[0].cases * rollout > most_requests_held)
            throw std::runtime_error("it is too large to hold");
        for (Grid& grid : grids) grid.widen(rollout + spare_rollouts - grid.rollouts);
    }

    void read_sequential_finding(const sqlite::Statement& row) {
        const SequentialFinding& finding = run_.sequential.emplace_back(decode_sequential_finding(
            row.text(3), index_below(row.integer(1), std::ssize(run_.route_statuses))));
        const Eval& eval = run_.suite->evals[index_below(finding.eval, std::ssize(run_.grids))];
        for (const auto& [index, counts] : finding.broken) index_below(index, std::ssize(eval.cases));
    }

    void take_attempt(const ObservationRow& row, Outcome& outcome) {
        const std::int16_t earlier = outcome.attempts;
        outcome = row.outcome;  // only a replayed reply is ever asked for again
        outcome.attempts =
            static_cast<std::int16_t>(earlier + int{earlier < std::numeric_limits<std::int16_t>::max()});
        outcome.error = text_of(row.error);
        if (!outcome.ok()) return;
        outcome.text = text_of(row.output);
        outcome.tool_calls = text_of(row.tool_calls);
        outcome.logprobs = intern(row.logprobs, logprobs_index_, run_.logprobs, decode_logprobs);
        outcome.served = intern(row.served, attributes_index_, run_.attributes, decode_attributes);
        outcome.finish_reason = word_of(row.finish_reason);
        outcome.attributes = intern(row.attributes, attributes_index_, run_.attributes, decode_attributes);
    }

    void read_event(const sqlite::Statement& row) {
        last_event_ = row.integer(0);
        const auto is = [&](Event::Kind kind) { return row.text(2) == name_of(kind); };
        const auto route_status = [&]() -> RouteStatus& {
            return run_.route_statuses[index_below(row.integer(1), std::ssize(run_.route_statuses))];
        };
        if (is(Event::Kind::RouteSkipped)) route_status().skipped = true;
        if (is(Event::Kind::RouteStopped)) route_status().stopped = row.text(3);
        if (is(Event::Kind::ScoringFailed) && std::ranges::count(run_.scoring_faults, row.text(3)) == 0)
            run_.scoring_faults.emplace_back(row.text(3));
        if (is(Event::Kind::Sequential)) read_sequential_finding(row);
        has_stored_checks_ = has_stored_checks_ || is(Event::Kind::Checks);
        const bool follows_end =
            std::exchange(has_just_ended_, is(Event::Kind::RunFinished) || is(Event::Kind::RunCancelled));
        if (is(Event::Kind::Scored)) {  // what still holds is written again after it
            run_.scored_again = run_.scored_again || !(follows_end && logs_first_scoring());
            run_.scoring_faults.clear();
            run_.baseline.clear();
        }
        if (is(Event::Kind::Baseline)) {
            const Attributes found = decode_attributes(row.text(3));
            run_.baseline.push_back({std::stoi(found.at("eval")), static_cast<int>(row.integer(1)),
                                     found.at("verdict"), found.at("reason")});
        }
        if (is(Event::Kind::RouteNote) && std::ranges::count(route_status().notes, row.text(3)) == 0)
            route_status().notes.emplace_back(row.text(3));
        if (is(Event::Kind::RouteConcurrency))
            route_status().concurrencies.insert(std::stoi(std::string(row.text(3))));
        if (is(Event::Kind::RunFinished)) run_.state = RunState::Finished;
        if (is(Event::Kind::RunCancelled)) {
            run_.state = RunState::Cancelled;
            run_.cancelled_by = row.text(3);
        }
        if (is(Event::Kind::RunResumed)) reopen();
    }

    /// A file that stores no checks also has a `scored` event for its command's or judge's first scoring.
    bool logs_first_scoring() const {
        return !has_stored_checks_ && std::ranges::any_of(run_.suite->evals, is_deferred, &Eval::scorer);
    }

    /// What ended the earlier session no longer holds, nor what was concluded from it.
    void reopen() {
        run_.state = RunState::Unfinished;
        run_.cancelled_by.clear();
        run_.scoring_faults.clear();
        run_.baseline.clear();
        run_.sequential.clear();
        for (RouteStatus& route_status : run_.route_statuses) route_status.stopped.clear();
    }

    sqlite::Database database_;
    sqlite::Statement body_ = database_.prepare("SELECT content, sha256 FROM bodies WHERE id = ?");
    sqlite::Statement events_ =
        database_.prepare("SELECT id, route, kind, detail FROM events WHERE id > ? ORDER BY id");
    sqlite::Statement gone_ =
        database_.prepare("SELECT lower(hex(sha256)) FROM bodies WHERE id = ? AND content IS NULL");
    bool is_redacted_ = !read_meta(database_, "redacted").empty();
    Run run_;
    std::vector<Turn> turns_;  // of the episode that is being read
    Index text_index_, logprobs_index_, attributes_index_;
    std::unordered_map<std::string, ValueId> words_;
    std::int64_t last_observation_ = 0;
    std::int64_t last_event_ = 0;
    bool has_stored_checks_ = false;
    bool has_just_ended_ = false;
};

RunReader::RunReader(const std::string& path, RedactedCopy redacted)
    : loader_(reading(path, [&] { return std::make_unique<Loader>(path); })) {
    if (run().redacted && redacted == RedactedCopy::Refused)
        throw InputError({path}, "this is a redacted copy, with no prompts or replies",
                         "Use the run that it was made from");
}

RunReader::~RunReader() = default;

bool RunReader::refresh() {
    return reading(run().path, [&] { return loader_->refresh(); });
}

const Run& RunReader::run() const {
    return loader_->run();
}

Run RunReader::take() && {
    return std::move(loader_->run());
}

RunLabel read_run_label(const std::string& path) {
    return reading(path, [&] {
        const sqlite::Database database = open_run_file(path);
        const RunDesign design = design_of(database);
        return RunLabel{decode_suite(read_meta(database, "suite")).function,
                        std::stoll(read_meta(database, "created_us")),
                        design.experiments || design.is_audit(), !read_meta(database, "redacted").empty()};
    });
}

}  // namespace isoprobe
