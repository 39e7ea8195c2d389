#include "engine/import/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <unordered_map>

#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/import/import_source.h"
#include "engine/import/logged_keys.h"
#include "engine/providers/thinking.h"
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

struct LoggedRecord {
    const ImportSource* source;
    Row row;

    Location where() const { return {source->path(), row.line}; }
    std::optional<std::string> operator[](const std::string& field) const {
        return source->value(row, field);
    }
    std::string word(const std::string& field) const {
        return std::string(trim((*this)[field].value_or("")));
    }
    std::string require(const std::string& field) const {
        if (std::string value = word(field); !value.empty()) return value;
        throw InputError(where(), "this record has no " + field, "Give it one, or leave it out with --where");
    }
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

/// All that is kept of a record between checking it and writing it.
struct Placed {
    const ImportSource* source;
    std::size_t number;
    int route = 0, case_index = 0, rollout = 0;
    std::int64_t time = 0;

    LoggedRecord read() const { return {source, source->row(number)}; }
};

std::optional<double> recorded_score(const LoggedRecord& record) {
    const std::string word = lower_case(record.word("score"));
    if (word.empty()) return std::nullopt;
    if (word == "true" || word == "pass") return 1;
    if (word == "false" || word == "fail") return 0;
    if (const auto score = parse_number(replace_all(word, ",", ".")); score && *score >= 0 && *score <= 1)
        return score;
    throw InputError(record.where(), "the score is " + in_quotes(word),
                     "Use 0 to 1, true or false, or pass or fail");
}

std::int64_t recorded_time(const LoggedRecord& record) {
    const std::string word = record.word("time");
    if (word.empty()) return 0;
    if (const auto time = parse_time(word)) return *time;
    throw InputError(record.where(), "the time is " + in_quotes(word),
                     "Use ISO 8601 or Unix seconds, or pass --map time= to leave it out");
}

void set_status(const LoggedRecord& record, Observation& seen) {
    const auto is_set = [&](const char* field) {
        const std::string word = lower_case(record.word(field));
        return parse_number(word) != 0 &&
               std::ranges::count(std::array{"", "false", "no", "none", "null", "nan"}, word) == 0;
    };
    if (is_set("error")) {
        seen.error = record.word("error");
    } else if (is_broken_off(lower_case(seen.reply.finish_reason))) {
        seen.error = "the provider broke off the reply";
    } else if (!seen.has_output && !seen.score) {
        seen.error = "the record has no reply";
    }
    if (is_set("cached")) seen.status = Status::Cached;
    if (seen.error.empty()) return;
    seen.status = Status::Error;
    seen.score.reset();
}

class Importer {
public:
    explicit Importer(const ImportOptions& options)
        : sources_(read_import_sources(options)), suite_{options.function} {
        if (sources_.empty())
            throw InputError({options.paths[0]}, "this archive holds no file", "Pack the logs again");
        Eval& eval = suite_.evals.emplace_back(options.eval);
        const std::string file = std::filesystem::path(options.paths[0]).filename();
        eval.name = file.substr(0, file.find('.', 1));
        eval.dataset = file;
        if (suite_.function.empty()) suite_.function = eval.name;
        choose_scorer();
        place_records();
        if (records_.empty())
            throw InputError({options.paths[0]}, "no record is left to import",
                             "Check the values given to --where");
        for (const auto& [column, value] : options.filters) {
            // A misspelt route would otherwise be left out of the gate.
            if (!kept_values_.contains(std::string(trim(value))))
                throw InputError({options.paths[0]},
                                 "no record that is kept has " + in_quotes(column + "=" + value),
                                 "Check its spelling, or leave out that --where");
        }
        sources_[0].has("rollout") ? rank_rollouts() : count_rollouts();
        require_holdable(suite_);
    }

    void write(const std::string& path) const {
        const ReplyScorer scorer(eval());
        RunOrigin origin{{{"source", "import"}}};
        if (const std::int64_t first = std::ranges::min(records_, {}, &Placed::time).time; first > 0)
            origin.meta["created_us"] = std::to_string(first);
        RunTables tables(path, suite_, origin);
        tables.begin();
        for (const Placed& record : records_) tables.insert(observation(record, scorer));
        tables.insert(Event{Event::Kind::RunFinished});
        tables.commit();
        tables.fold_log();
    }

private:
    Eval& eval() { return suite_.evals[0]; }
    const Eval& eval() const { return suite_.evals[0]; }

    void choose_scorer() {
        const ImportSource& source = sources_[0];
        Scorer& scorer = eval().scorer;
        if (scorer.type.empty() && source.has("score")) scorer.type = "recorded";
        if (scorer.type.empty() && source.has("expected")) scorer.type = "equals";
        const Location file{source.path()};
        if (!source.has("output") && scorer.type != "recorded")
            throw InputError(file, "no column is the output or the score", source.remedy("output"));
        if (eval().is_scored() && scorer.type != "recorded" && needs_expected(scorer) &&
            !source.has("expected")) {
            throw InputError(file, "the scorer has nothing to compare with", source.remedy("expected"));
        }
        if (!eval().is_scored() && !eval().pass_rates.empty())
            throw InputError(file, "--pass-rate needs right answers or scores", source.remedy("expected"));
    }

    void note_case(const LoggedRecord& record, int case_index, const std::string& name,
                   const AnswerExtractor& rule, const ReplyScorer& scorer) {
        const bool is_new = case_index == std::ssize(eval().cases);
        Case& each = is_new ? eval().cases.emplace_back(Case{name}) : eval().cases[case_index];
        if (const auto prompt = record["prompt"]; is_new && prompt) each.messages = {{"user", *prompt}};
        if (!record.source->has("expected") ||
            (eval().scorer.type == "recorded" && record.word("expected").empty()))
            return;
        const std::string expected = extract_expected(rule, record["expected"].value_or(""), record.where());
        if (each.expected && each.expected != expected) {
            throw InputError(
                record.where(),
                fmt::format("case {} expects {} here, and {} earlier", in_quotes(name), in_quotes(expected),
                            in_quotes(*each.expected)),
                "If these are different cases, use --where COLUMN=VALUE or --map case=COLUMN+COLUMN");
        }
        try {
            if (!each.expected && eval().scorer.type != "recorded") scorer.check_expected(expected);
        } catch (const std::invalid_argument& error) {
            throw InputError(record.where(),
                             fmt::format("the scorer cannot use {}: {}", in_quotes(expected), error.what()),
                             "Pass --extract-expected or another --scorer");
        }
        each.expected = expected;
    }

    /// Replies to different prompts are not repeats, and their differences are not variance.
    void require_same_prompt(const LoggedRecord& record, const Placed& place, const std::string& name) {
        const std::string prompt = record["prompt"].value_or("");
        if (prompt.empty()) return;
        const std::size_t hash = std::hash<std::string>()(prompt);
        if (prompts_.try_emplace({place.route, place.case_index}, hash).first->second == hash) return;
        throw InputError(record.where(), "case " + in_quotes(name) + " has another prompt here than earlier",
                         "Pass --map case=COLUMN+COLUMN to tell them apart, or --map prompt= if they are "
                         "meant as repeats");
    }

    void place_records() {
        const AnswerExtractor rule(eval().extract_expected);
        const ReplyScorer scorer(eval());
        Numbering routes, cases;
        for (const ImportSource& source : sources_) {
            for (std::size_t number = 0; number < source.size(); ++number) {
                Placed place{&source, number};
                LoggedRecord record = place.read();
                if (!source.passes_filters(record.row)) continue;
                for (std::string& value : source.filtered_values(record.row))
                    kept_values_.insert(std::move(value));
                const std::string name = record.require("case");
                place.route = routes(source.has("route") ? record.require("route") : "imported");
                place.case_index = cases(name);
                if (source.has("rollout")) place.rollout = rollouts_(record.require("rollout"));
                place.time = recorded_time(record);
                recorded_score(record);  // so that a bad one is found before the file is made
                note_case(record, place.case_index, name, rule, scorer);
                require_same_prompt(record, place, name);
                attributes_.add(source.unmapped(std::move(record.row)));
                records_.push_back(place);
            }
        }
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
        std::map<std::tuple<int, int, int>, const Placed*> taken;
        for (Placed& place : records_) {
            place.rollout = ranks[place.rollout];
            const auto [first, is_new] =
                taken.try_emplace({place.route, place.case_index, place.rollout}, &place);
            if (is_new) continue;
            const LoggedRecord record = place.read();
            const LoggedRecord other = first->second->read();
            const Location earlier = other.where();
            throw InputError(
                record.where(),
                fmt::format("case {}, rollout {} is also at {}:{}", in_quotes(record.word("case")),
                            record.word("rollout"), earlier.file, earlier.line),
                columns_that_differ(record.row, other.row) +
                    "Tell them apart with --where, --map route=COLUMN or --map case=COLUMN+COLUMN, or number "
                    "them in order with --map rollout=");
        }
        eval().rollouts = static_cast<int>(names.size());
    }

    void count_rollouts() {
        if (std::ranges::all_of(records_, [](const Placed& record) { return record.time > 0; }))
            std::ranges::stable_sort(records_, {}, &Placed::time);
        std::map<std::pair<int, int>, int> counts;
        for (Placed& record : records_) record.rollout = counts[{record.route, record.case_index}]++;
        eval().rollouts = std::ranges::max(records_, {}, &Placed::rollout).rollout + 1;
    }

    Observation observation(const Placed& place, const ReplyScorer& scorer) const {
        const LoggedRecord record = place.read();
        Observation seen{.route = place.route,
                         .case_index = place.case_index,
                         .rollout = place.rollout,
                         .started_us = place.time};
        const std::optional<std::string> output = record["output"];
        seen.has_output = output.has_value();
        seen.reply.text = output.value_or("");
        seen.reply.reasoning = take_thinking(seen.reply.text);
        seen.reply.finish_reason = common_finish_reason(record.word("finish_reason"));
        if (const auto count = parse_number(record.word("prompt_tokens")); count > 0 && count < 1e9)
            seen.reply.prompt_tokens = static_cast<int>(*count);
        for (const char* field : {"model", "fingerprint", "region"}) {
            if (const std::string value = record.word(field); !value.empty())
                seen.reply.served[field] = value;
        }
        const Row rest = record.source->unmapped(record.row);
        if (!rest.cells.empty()) seen.response.body = without_logged_keys(row_as_json(rest));
        for (const auto& [column, cell] : rest.cells) {
            if (attributes_.contains(column) && !names_a_logged_key(column))
                seen.attributes[column] = without_logged_keys(cell.text);
        }

        if (eval().scorer.type == "recorded") {
            seen.score = recorded_score(record);
        } else if (eval().is_scored() && output) {
            seen.score = scorer(seen.reply.text, eval().cases[place.case_index], seen.reply.finish_reason);
        }
        set_status(record, seen);
        return seen;
    }

    std::vector<ImportSource> sources_;
    Suite suite_;
    Numbering rollouts_;
    std::set<std::string> kept_values_;
    AttributeColumns attributes_;
    std::map<std::pair<int, int>, std::size_t> prompts_;
    std::vector<Placed> records_;
};

}  // namespace

void import_run(const ImportOptions& options, const std::string& run_path) {
    require_unused(run_path);
    const Importer importer(options);
    write_whole_run(run_path, [&](const std::string& draft) { importer.write(draft); });
}

}  // namespace isoprobe
