#include "engine/import/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/import/logged_episodes.h"
#include "engine/import/logged_keys.h"
#include "engine/import/logged_record.h"
#include "engine/import/record_grid.h"
#include "engine/scoring/scorer.h"
#include "engine/store/run.h"
#include "engine/store/run_tables.h"
#include "engine/suite/cases.h"

namespace isoprobe {
namespace {

/// Numbers names in the order in which they first appear.
class Numbering {
public:
    int operator()(const std::string& name) {
        const auto [entry, is_new] = numbers_.try_emplace(name, static_cast<int>(names_.size()));
        if (is_new) names_.push_back(name);
        return entry->second;
    }
    const std::vector<std::string>& names() const { return names_; }

private:
    std::unordered_map<std::string, int> numbers_;
    std::vector<std::string> names_;
};

/// A sentence that names short ones, which are the likeliest to be settings. It ends with a space.
std::string columns_that_differ(const Row& one, const Row& other) {
    std::vector<std::string> names;
    for (const auto& [column, cell] : one.cells) {
        const auto theirs = other.cells.find(column);
        if (theirs != other.cells.end() && theirs->second.text != cell.text && cell.text.size() <= 20 &&
            !parse_number(cell.text))
            names.push_back(column);
    }
    return names.empty() ? "" : "They differ in " + printable(list_in_words(names), 300) + ". ";
}

/// "us" and "US" would be two routes, and each would seem to lack the other's records.
void require_one_spelling(const std::vector<std::string>& routes, const std::string& path) {
    std::map<std::string, std::string> spellings;
    for (const std::string& name : routes) {
        const std::string key = fold_case(name.substr(0, name.find_last_not_of('.') + 1));
        if (const auto [first, is_new] = spellings.try_emplace(key, name); !is_new)
            throw InputError(
                {path},
                "the routes " + in_quotes(first->second) + " and " + in_quotes(name) + " look like one",
                "Spell them alike, or give them names that differ more");
    }
}

/// What is known of a case before its records are read again.
struct CaseSeen {
    std::uint32_t first = 0;           ///< its first record
    std::uint32_t first_expected = 0;  ///< the first with an expected value
    std::size_t expected = 0;          ///< a hash of that; 0 for none
};

class Importer {
public:
    explicit Importer(const ImportOptions& options)
        : sources_(read_import_sources(options)),
          episodes_(sources_, options),
          suite_{.function = options.function, .evals = {options.eval}},
          rule_(options.eval.extract_expected) {
        const std::string file = std::filesystem::path(options.paths[0]).filename();
        eval().name = file.substr(0, file.find('.', 1));
        eval().dataset = file;
        if (episodes_.any()) eval().app.emplace();
        if (suite_.function.empty()) suite_.function = eval().name;
        choose_scorer();
        place_records();
        require_records(options);
        sources_[0].has("rollout") ? rank_rollouts() : number_rollouts(records_);
        const auto routes = static_cast<int>(suite_.routes.size());
        repeated_ = count_repeated(records_, routes);
        for (const int index : fit_grid(records_, routes, static_cast<int>(cases_.size())))
            eval().cases.push_back(case_at(index));
        eval().rollouts = 1;
        for (const PlacedRecord& place : records_) {
            if (!place.is_set_aside) eval().rollouts = std::max(eval().rollouts, place.rollout + 1);
        }
        require_holdable(suite_);
    }

    Suite& suite() { return suite_; }
    bool sets_any_aside() const { return std::ranges::any_of(records_, &PlacedRecord::is_set_aside); }

    void write(const std::string& path, const std::optional<NamedBaseline>& baseline) const {
        const ReplyScorer scorer(eval());
        RunOrigin origin{.meta = {{"source", "import"}}, .baseline = baseline};
        if (const std::int64_t first = std::ranges::min(records_, {}, &PlacedRecord::time).time; first > 0)
            origin.meta["created_us"] = std::to_string(first);
        if (sets_any_aside()) origin.meta[set_aside_meta_key] = "1";
        RunTables tables(path, suite_, origin);
        tables.cache_more_pages();
        tables.begin();
        for (int number = 0; const PlacedRecord& place : records_) {
            Observation seen = observation(place, scorer);
            if (place.is_set_aside) seen.rollout = number++;
            tables.insert(seen);
        }
        for (int route = 0; route < std::ssize(suite_.routes); ++route) {
            const std::int64_t all = std::ranges::count(records_, route, &PlacedRecord::route);
            if (sources_[0].has("episode") && sources_[0].is_of_a_tool())
                tables.insert(
                    Event{Event::Kind::RouteNote, route,
                          "has each trace as one episode (with `--map episode=` each call stands alone)"});
            if (repeated_[route] < all)
                tables.insert(Event{
                    Event::Kind::RouteNote, route,
                    fmt::format("has a repeat to compare with for {} of its {} ({})", repeated_[route],
                                counted(all, "record"), percent(double(repeated_[route]) / double(all)))});
        }
        tables.insert(Event{Event::Kind::RunFinished});
        tables.commit();
        tables.fold_log();
    }

private:
    Eval& eval() { return suite_.evals[0]; }
    const Eval& eval() const { return suite_.evals[0]; }

    LoggedRecord read(const PlacedRecord& place) const { return record_at(sources_, place); }

    void require_records(const ImportOptions& options) const {
        if (records_.empty())
            throw InputError({options.paths[0]}, "no record is left to import",
                             options.filters.empty()
                                 ? "Name a log that holds calls to a model, with their prompts and replies"
                                 : "Check the values given to --where");
        for (const auto& [column, value] : options.filters) {
            // A misspelt route would otherwise be left out of the gate.
            if (!kept_values_.contains(std::string(trim(value))))
                throw InputError({options.paths[0]},
                                 "no record that is kept has " + in_quotes(column + "=" + value),
                                 "Check its spelling, or leave out that --where");
        }
    }

    void choose_scorer() {
        const ImportSource& source = sources_[0];
        Scorer& scorer = eval().scorer;
        if (scorer.type.empty() && source.has("score")) scorer.type = "recorded";
        if (scorer.type.empty() && source.has("expected")) scorer.type = "equals";
        const Location file{source.path()};
        if (!source.has("output") && !source.has("messages") && scorer.type != "recorded")
            throw InputError(file, "no column is the output or the score", source.remedy("output"));
        if (eval().is_scored() && scorer.type != "recorded" && needs_expected(scorer) &&
            !source.has("expected")) {
            throw InputError(file, "the scorer has nothing to compare with", source.remedy("expected"));
        }
        if (!eval().is_scored() && (!eval().pass_rates.empty() || eval().case_floor || eval().pass_hat_gate))
            throw InputError(file,
                             std::string(eval().pass_rates.empty() ? "this gate" : "--pass-rate") +
                                 " needs right answers or scores",
                             source.remedy("expected"));
    }

    /// Empty where the case is known by its request.
    static std::string case_name(const LoggedRecord& record) {
        return record.source->has("case") && !record.source->is_of_a_tool() ? record.require("case")
                                                                            : record.word("case");
    }

    std::size_t case_identity(const LoggedRecord& record) const {
        if (const std::string name = case_name(record); !name.empty())
            return std::hash<std::string>()("name " + name);
        const bool has_only_conversation = record.source->has("messages") && !record.source->has("prompt");
        const std::string request =
            has_only_conversation ? encode_messages(record.messages()) : record.source->request(record.row);
        // What it asked is not known, so it is a repeat of nothing.
        if (request.empty() && record.source->has("prompt"))
            return std::hash<std::string>()("record " + std::to_string(records_.size()));
        return std::hash<std::string>()("request " + request);
    }

    std::optional<std::string> expected_of(const LoggedRecord& record) const {
        if (!record.source->has("expected") ||
            (eval().scorer.type == "recorded" && record.word("expected").empty()))
            return std::nullopt;
        return extract_expected(rule_, record["expected"].value_or(""), record.where());
    }

    Case case_at(int index) const {
        const LoggedRecord record = read(records_[cases_[index].first]);
        const std::string name = case_name(record);
        return {name.empty() ? std::to_string(index + 1) : name, record.messages(),
                cases_[index].expected == 0 ? std::nullopt
                                            : expected_of(read(records_[cases_[index].first_expected]))};
    }

    void note_expected(const LoggedRecord& record, int index, const ReplyScorer& scorer) {
        const std::optional<std::string> expected = expected_of(record);
        if (!expected) return;
        CaseSeen& seen = cases_[index];
        const std::size_t hash = std::hash<std::string>()(*expected) | 1U;
        if (seen.expected == hash) return;
        if (seen.expected != 0) {
            const Case earlier = case_at(index);
            throw InputError(
                record.where(),
                fmt::format("case {} expects {} here, and {} earlier", in_quotes(earlier.name),
                            in_quotes(*expected), in_quotes(earlier.expected.value_or(""))),
                "If these are different cases, use --where COLUMN=VALUE or --map case=COLUMN+COLUMN");
        }
        try {
            if (eval().scorer.type != "recorded") scorer.check_expected(*expected);
        } catch (const std::invalid_argument& error) {
            throw InputError(record.where(),
                             fmt::format("the scorer cannot use {}: {}", in_quotes(*expected), error.what()),
                             "Pass --extract-expected or another --scorer");
        }
        seen.expected = hash;
        seen.first_expected = records_.size() - 1;
    }

    /// By route and case, a hash of the prompt.
    using Prompts = std::unordered_map<std::uint64_t, std::size_t>;

    /// Replies to different prompts are not repeats, and their differences are not variance.
    static void require_same_prompt(const LoggedRecord& record, const PlacedRecord& place, Prompts& prompts) {
        const std::string prompt = record["prompt"].value_or(""), name = case_name(record);
        if (prompt.empty() || name.empty()) return;
        const std::size_t hash = std::hash<std::string>()(prompt);
        const std::uint64_t key =
            static_cast<std::uint64_t>(place.route) << 32U | static_cast<std::uint64_t>(place.case_index);
        if (prompts.try_emplace(key, hash).first->second == hash) return;
        throw InputError(record.where(), "case " + in_quotes(name) + " has another prompt here than earlier",
                         "Pass --map case=COLUMN+COLUMN to tell them apart, or --map prompt= if they are "
                         "meant as repeats");
    }

    static std::string route_name(const LoggedRecord& record) {
        const bool is_named =
            record.source->is_of_a_tool() ? !record.word("route").empty() : record.source->has("route");
        return is_named ? record.require("route") : "imported";
    }

    void place_records() {
        const ReplyScorer scorer(eval());
        Numbering routes;
        std::unordered_map<std::size_t, int> cases;
        Prompts prompts;
        for (std::uint32_t file = 0; file < sources_.size(); ++file) {
            const ImportSource& source = sources_[file];
            for (std::uint32_t number = 0; number < source.size(); ++number) {
                PlacedRecord place{.source = file, .number = number};
                LoggedRecord record = read(place);
                if (!episodes_.begins_one(place) || !source.passes_filters(record.row)) continue;
                std::ranges::move(source.filtered_values(record.row),
                                  std::inserter(kept_values_, kept_values_.end()));
                const auto [entry, is_new] = cases.try_emplace(case_identity(record), cases.size());
                if (is_new) cases_.push_back({static_cast<std::uint32_t>(records_.size())});
                place.case_index = entry->second;
                place.route = routes(route_name(record));
                if (source.has("rollout")) place.rollout = rollouts_(record.require("rollout"));
                place.time = record.time();
                record.score();  // so that a bad one is found before the file is made
                records_.push_back(place);
                note_expected(record, place.case_index, scorer);
                if (!episodes_.any()) require_same_prompt(record, place, prompts);
                attributes_.add(source.unmapped(std::move(record.row)));
            }
        }
        require_one_spelling(routes.names(), sources_[0].path());
        for (const std::string& name : routes.names()) suite_.routes.push_back({.name = name, .api = ""});
    }

    /// Rollouts that are numbers go in their order, and others as they first appear.
    void rank_rollouts() {
        std::vector<std::string> names = rollouts_.names();
        if (std::ranges::all_of(names,
                                [](const std::string& name) { return parse_number(name).has_value(); }))
            std::ranges::stable_sort(names, {}, parse_number);
        std::vector<int> ranks(names.size());
        for (std::size_t rank = 0; rank < names.size(); ++rank)
            ranks[rollouts_(names[rank])] = static_cast<int>(rank);
        for (PlacedRecord& place : records_) place.rollout = ranks[place.rollout];
        const std::vector<std::uint32_t> order = in_grid_order(records_);
        const auto twin = std::ranges::adjacent_find(order, {}, [this](std::uint32_t at) {
            return std::tuple(records_[at].case_index, records_[at].route, records_[at].rollout);
        });
        if (twin == order.end()) return;
        const LoggedRecord earlier = read(records_[twin[0]]), record = read(records_[twin[1]]);
        throw InputError(
            record.where(),
            fmt::format("case {}, rollout {} is also at {}:{}",
                        in_quotes(case_at(records_[*twin].case_index).name), record.word("rollout"),
                        earlier.where().file, earlier.where().line),
            columns_that_differ(record.row, earlier.row) +
                "Tell them apart with --where, --map route=COLUMN or --map case=COLUMN+COLUMN, or number "
                "them in order with --map rollout=");
    }

    Observation observation(const PlacedRecord& place, const ReplyScorer& scorer) const {
        const LoggedRecord record = episodes_.last_record(place);
        Observation seen = record.observation();
        seen.route = place.route;
        seen.case_index = place.case_index;
        seen.rollout = place.rollout;
        const Row rest = record.source->unmapped(record.row);
        if (!rest.cells.empty()) seen.response.body = without_logged_keys(row_as_json(rest));
        for (const auto& [column, cell] : rest.cells) {
            if (attributes_.contains(column) && !names_a_logged_key(column) &&
                !record.source->holds_a_field(column))
                seen.attributes[column] = without_logged_keys(cell.text);
        }
        Case unlisted;
        if (place.is_set_aside) {
            unlisted = {case_name(record), record.messages(), expected_of(record)};
            seen.purpose = Purpose::SetAside;
            seen.request = dump(Json{{"case", unlisted.name},
                                     {"prompt", record["prompt"].value_or("")},
                                     {"expected", unlisted.expected.value_or("")}});
        }
        if (eval().scorer.type == "recorded") {
            seen.score = record.score();
        } else if (eval().is_scored() && seen.has_output) {
            seen.score = scorer(scored_text(seen.reply.text, seen.reply.tool_calls),
                                place.is_set_aside ? unlisted : eval().cases[place.case_index],
                                seen.reply.finish_reason);
        }
        record.set_status(seen);
        if (episodes_.any() && !place.is_set_aside) episodes_.add_turns(place, seen);
        return seen;
    }

    std::vector<ImportSource> sources_;
    LoggedEpisodes episodes_;
    Suite suite_;
    AnswerExtractor rule_;
    Numbering rollouts_;
    std::set<std::string> kept_values_;
    AttributeColumns attributes_;
    std::vector<CaseSeen> cases_;
    std::vector<PlacedRecord> records_;
    std::vector<std::int64_t> repeated_;  // by route
};

}  // namespace

void import_run(const ImportOptions& options, const std::string& run_path,
                const BeforeWriting& before_writing) {
    require_unused(run_path);
    Importer importer(options);
    if (before_writing && importer.sets_any_aside())
        throw InputError({options.paths[0]}, "most of its prompts are too rare to be held to a baseline",
                         "Keep the repeated ones with --where, or leave out --baseline");
    const std::optional<NamedBaseline> baseline =
        before_writing ? before_writing(importer.suite()) : std::nullopt;
    write_whole_run(run_path, [&](const std::string& draft) { importer.write(draft, baseline); });
}

}  // namespace isoprobe
