#pragma once

#include <QObject>
#include <functional>

#include "engine/analysis/analysis.h"

namespace isoprobe {

/// The cases behind a bar, a dot or a finding.
struct Focus {
    QString description;  ///< it continues "N of M cases: "; empty for all cases
    std::function<bool(const EvalResult&, int case_index)> keeps;
};

Focus focus_on(const QString& description, std::vector<int> cases);

/// The eval, route and case that every view follows.
class Selection : public QObject {
    Q_OBJECT
public:
    int eval() const { return eval_; }
    std::optional<int> route() const { return route_; }
    std::optional<int> case_index() const { return case_; }
    const Focus& focus() const { return focus_; }

    /// Starts afresh if this is another run, on the eval with the worst verdict. It emits nothing.
    void fit(const Analysis& analysis);

    void select_eval(int eval);
    void select_route(std::optional<int> route, Focus focus = {});
    void select_case(int case_index);
    /// Also asks for the overview, with nothing filtered out that is asked for.
    void show_cases(int eval, std::optional<int> route, Focus focus, std::optional<int> case_index = {});

signals:
    void changed();
    /// Only the case did.
    void case_changed();
    void cases_requested();

private:
    std::string path_;
    std::vector<std::size_t> shape_;
    int eval_ = 0;
    std::optional<int> route_, case_;
    Focus focus_;
};

}  // namespace isoprobe
