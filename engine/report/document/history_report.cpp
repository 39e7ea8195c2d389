#include "engine/report/document/history_report.h"

#include <fmt/format.h>

#include "engine/base/json_values.h"
#include "engine/base/text.h"
#include "engine/base/time.h"
#include "engine/report/document/comparison_report.h"
#include "engine/report/document/text_layout.h"
#include "engine/report/document/wording.h"

namespace isoprobe {

std::string history_text(const History& history) {
    std::map<std::string, Table> tables;
    std::map<std::string, std::string> breaches;
    for (const HistoryEntry& entry : history.entries) {
        Table& table = tables
                           .try_emplace(entry.function, Table{{"", "time (UTC)", "version", "commit", "gate",
                                                               "lowest rate", "changed", "run"}})
                           .first->second;
        std::vector<std::string> kinds;
        for (const Change& change : entry.changes) {
            if (std::ranges::count(kinds, change.kind) == 0) kinds.push_back(change.kind);
        }
        table.push_back({entry.breach ? "▶" : "", format_time(entry.created_us, "%F %T"), entry.version,
                         entry.git_commit.substr(0, 8), name_of(entry.verdict),
                         percent(entry.lowest(&HistoryEntry::Rate::main)), join(kinds),
                         entry.path.substr(entry.path.rfind('/') + 1)});
        if (!entry.breach) continue;
        std::string& text = breaches[entry.function];
        text +=
            "\n" +
            paragraph(fmt::format("▶ {}: {}", entry.first_breach ? "First breach" : "Breach", entry.path), 2);
        for (const std::string& reason : entry.reasons) text += paragraph(reason, 4, 2);
        if (entry.compared_with.empty()) continue;
        text += entry.changes.empty() ? paragraph(changes_sentence({}) + ".", 4)
                                      : paragraph("What changed since " + entry.compared_with + ":", 4) +
                                            change_lines(entry.changes);
    }
    std::vector<std::string> sections;
    sections.reserve(tables.size());
    for (const auto& [function, table] : tables)
        sections.push_back(paragraph(function, 0) + format_table(table, 2, table[0].size()) +
                           breaches[function]);
    return join(sections, "\n");
}

std::string history_json(const History& history) {
    const auto rate_json = [](const HistoryEntry::Rate& rate) {
        return OrderedJson{{"eval", rate.eval},
                           {"route", rate.route},
                           {"pass_rate", or_null(rate.pass_rate)},
                           {"agreement", or_null(rate.agreement)},
                           {"pairwise_agreement", or_null(rate.pairwise_agreement)}};
    };
    std::string lines;
    for (const HistoryEntry& entry : history.entries) {
        lines += dump(OrderedJson{{"schema", 1},
                                  {"run", entry.path},
                                  {"function", entry.function},
                                  {"version", or_null(entry.version)},
                                  {"time", format_time(entry.created_us, "%FT%TZ")},
                                  {"git_commit", or_null(entry.git_commit)},
                                  {"gate", {{"verdict", name_of(entry.verdict)}, {"reasons", entry.reasons}}},
                                  {"rates", list(entry.rates, rate_json)},
                                  {"breach", entry.breach},
                                  {"first_breach", entry.first_breach},
                                  {"compared_with", or_null(entry.compared_with)},
                                  {"changes", changes_json(entry.changes)}}) +
                 "\n";
    }
    return lines;
}

}  // namespace isoprobe
