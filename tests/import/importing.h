#pragma once

#include "engine/base/json.h"
#include "tests/cli/program.h"

namespace isoprobe::testing {

class Importing : public Program {
public:
    /// Into a run file of its own, whose name is then `last_run`.
    Result import(const QStringList& arguments) {
        last_run = QString("r%1.isoprobe").arg(++runs_);
        return run(QStringList{"import", "--json", "--out", last_run} + arguments);
    }
    Json routes_of(const QStringList& arguments) {
        const Result result = import(arguments);
        if (result.code == 2) qWarning("%s", result.err.c_str());
        return Json::parse(result.out).at("routes");
    }
    void write_lines(const std::string& name, const std::vector<Json>& records) const {
        std::string text;
        for (const Json& record : records) text += record.dump() + "\n";
        write(name, text);
    }

    QString last_run;

private:
    int runs_ = 0;
};

}  // namespace isoprobe::testing
