#include "engine/store/meanings.h"

#include "engine/base/text.h"

namespace isoprobe {

MeaningVerdicts read_meanings(const sqlite::Database& run) {
    MeaningVerdicts verdicts;
    if (!run.has_table("meanings")) return verdicts;
    for (auto rows = run.prepare("SELECT pair, agree, first_sentence, second_sentence FROM meanings");
         rows.next();)
        verdicts[std::string(rows.text(0))] = {rows.integer(1) != 0,
                                               {repair_utf8(rows.text(2)), repair_utf8(rows.text(3))}};
    return verdicts;
}

void add_meanings(const sqlite::Database& run, const MeaningVerdicts& verdicts) {
    if (verdicts.empty()) return;
    run.execute(
        "CREATE TABLE IF NOT EXISTS main.meanings (pair TEXT PRIMARY KEY, agree INTEGER NOT NULL, "
        "first_sentence TEXT NOT NULL, second_sentence TEXT NOT NULL) WITHOUT ROWID");
    sqlite::Statement add = run.prepare("INSERT OR IGNORE INTO main.meanings VALUES (?, ?, ?, ?)");
    for (const auto& [pair, verdict] : verdicts)
        add.run(pair, int{verdict.agree}, verdict.conflict[0], verdict.conflict[1]);
}

}  // namespace isoprobe
