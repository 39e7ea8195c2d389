#include "widgets/state/guard_monitor.h"

#include <filesystem>

#include "engine/analysis/variance/cache_forecast.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/receipts/receipt_sources.h"
#include "widgets/models/theme.h"

namespace isoprobe {

GuardMonitor::GuardMonitor() {
    for (const Jobs* jobs : {&questions_, &chores_})
        connect(jobs, &Jobs::failed, this, &GuardMonitor::failed);
    connect(&timer_, &QTimer::timeout, this, [this] {
        if (questions_.idle()) ask();
    });
    timer_.start(1000);
}

void GuardMonitor::follow(const std::string& suite_path, const std::shared_ptr<const Analysis>& finished) {
    if (suite_path == suite_path_ && finished == finished_) return;
    if (suite_path != suite_path_ || suite_path.empty()) {
        routes_.clear();
        ledger_suite_ = suite_path;
        emit answered({});
    }
    suite_path_ = suite_path;
    finished_ = finished;
    questions_.drop();
    chores_.drop();
    emit moved();
    ask();
    if (!finished) return;
    chores_.add([this, finished] {
        RequestPrices prices;
        for (const EvalResult& result : finished->evals)
            prices.push_back(request_prices(*finished, result.eval));
        return [=, this] { emit priced(to_qt(finished->path), prices); };
    });
}

void GuardMonitor::ask() {
    if (suite_path_.empty() && !finished_) return;
    questions_.add([this, suite_path = suite_path_, finished = finished_, routes = routes_] {
        GuardReading reading{.suite_path = suite_path.empty() ? suite_beside(finished->path) : suite_path};
        try {
            if (reading.suite_path.empty() && finished->design.is_audit()) {
                reading.error = "An audit is no test of determinism. Open the suite for the guard's answer.";
            } else if (reading.suite_path.empty()) {
                for (const Route& route : finished->suite->routes) reading.all_routes.push_back(route.name);
                reading.answer = judge_run_alone(finished->path, find_trust(), now_epoch(), routes);
            } else {
                if (std::exchange(guarded_, reading.suite_path) != reading.suite_path)
                    guard_.emplace(guarded_, Trust());
                guard_->set_trust(find_trust());  // the first run makes the key
                reading.all_routes = guard_->subject().routes;
                reading.answer = guard_->ask(now_epoch(), routes);
            }
        } catch (const std::exception& error) {
            reading.error = error.what();
        }
        return [=, this] {
            ledger_suite_ = reading.suite_path;
            if (routes == routes_) emit answered(reading);
        };
    });
}

void GuardMonitor::restrict_to(Names routes) {
    routes_ = std::move(routes);
    ask();
}

void GuardMonitor::accept(const QString& reason) {
    questions_.add([this, suite = ledger_suite_, routes = routes_, text = reason.toStdString()] {
        const SigningKey key = find_signing_key("");
        if (!SuiteGuard(suite, find_trust()).accept(text, key, now_epoch(), routes))
            throw InputError("Nothing was accepted, since no divergence is what halts these routes.");
        return [this] { ask(); };
    });
}

std::string GuardMonitor::path_of(Scope scope) const {
    if (scope == Scope::Run) return finished_ ? finished_->path : "";
    return ledger_suite_.empty() ? "" : ledger_path(ledger_suite_);
}

void GuardMonitor::verify_receipts(Scope scope) {
    chores_.add([this, path = path_of(scope)] {
        const bool exists = std::filesystem::exists(path);
        return
            [this, found = exists ? verify({path}, find_trust()) : Verification()] { emit verified(found); };
    });
}

void GuardMonitor::export_to(Scope scope, const QString& folder) {
    chores_.add([this, path = path_of(scope), folder] {
        const auto count = std::ssize(export_receipts(path, folder.toStdString()));
        return [=, this] { emit exported("Wrote " + to_qt(counted(count, "file")) + " to " + folder); };
    });
}

}  // namespace isoprobe
