#pragma once

#include <QObject>

#include <QTimer>

#include "engine/guard/suite_guard.h"
#include "engine/receipts/verify.h"
#include "widgets/state/jobs.h"

namespace isoprobe {

struct GuardReading {
    std::optional<GuardAnswer> answer;
    std::string error;       ///< why there is none
    std::string suite_path;  ///< whose ledger was asked; empty if the run was judged alone
    Names all_routes;
};

/// For each eval, the mean price of a request by route.
using RequestPrices = std::vector<std::map<int, double>>;

/// Keeps asking the guard of what is open, and works on its receipts, off the GUI thread.
class GuardMonitor : public QObject {
    Q_OBJECT
public:
    enum class Scope { Run, Ledger };

    GuardMonitor();

    /// Either may be empty. `finished` is the open run, once nothing writes to it.
    void follow(const std::string& suite_path, const std::shared_ptr<const Analysis>& finished);
    /// Judges only these routes; none stands for all.
    void restrict_to(Names routes);
    void accept(const QString& reason);
    void verify_receipts(Scope scope);
    void export_to(Scope scope, const QString& folder);

    bool has_run() const { return finished_ != nullptr; }

signals:
    /// Something else is open.
    void moved();
    void answered(const isoprobe::GuardReading& reading);
    void verified(const isoprobe::Verification& verification);
    void priced(const QString& run_path, const isoprobe::RequestPrices& prices);
    void exported(const QString& message);
    void failed(const QString& message);

private:
    void ask();
    std::string path_of(Scope scope) const;

    std::string suite_path_, ledger_suite_;
    std::shared_ptr<const Analysis> finished_;
    Names routes_;

    QTimer timer_;
    std::optional<SuiteGuard> guard_;  // only `questions_` touches it
    std::string guarded_;
    // Two, so that verifying a large run does not hold up the verdict.
    Jobs questions_, chores_;
};

}  // namespace isoprobe
