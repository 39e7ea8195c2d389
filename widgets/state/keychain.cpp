#include "widgets/state/keychain.h"

#include <qt6keychain/keychain.h>

#include <future>
#include <set>

#include "engine/probe/provided_keys.h"

namespace isoprobe {
namespace {

constexpr const char* keychain_service = "isoprobe";

void start_keychain_job(QKeychain::Job* job, const std::string& variable, QObject& owner,
                        std::function<void()> done) {
    job->setKey(QString::fromStdString(variable));
    QObject::connect(job, &QKeychain::Job::finished, &owner, std::move(done));
    job->start();
}

}  // namespace

std::vector<std::string> key_variables(const Route& route) {
    std::vector<std::string> variables;
    if (!route.key_env.empty()) variables.push_back(route.key_env);
    for (const auto& [header, variable] : route.header_env) variables.push_back(variable);
    return variables;
}

void fetch_keys(const std::vector<const Route*>& routes, QObject& owner, const std::atomic<bool>& cancelled) {
    std::set<std::string> wanted;
    for (const Route* route : routes)
        std::ranges::copy(key_variables(*route), std::inserter(wanted, wanted.end()));
    for (const std::string& variable : wanted) {
        if (!provided_key(variable).empty()) continue;
        const auto answered = std::make_shared<std::promise<void>>();
        const std::future<void> answer = answered->get_future();
        QMetaObject::invokeMethod(
            &owner,
            [&owner, variable, answered] {
                auto* job = new QKeychain::ReadPasswordJob(keychain_service);
                start_keychain_job(job, variable, owner, [=] {
                    if (job->error() == QKeychain::NoError)
                        provide_key(variable, job->textData().toStdString());
                    answered->set_value();
                });
            },
            Qt::QueuedConnection);
        // The keychain may be asking its owner for a password.
        while (!cancelled && answer.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout) {
        }
    }
}

void store_key(const std::string& variable, const QString& key, QObject& owner,
               std::function<void(const QString&)> done) {
    provide_key(variable, key.toStdString());
    QKeychain::Job* job = nullptr;
    if (key.isEmpty()) {
        job = new QKeychain::DeletePasswordJob(keychain_service);
    } else {
        auto* writing = new QKeychain::WritePasswordJob(keychain_service);
        writing->setTextData(key);
        job = writing;
    }
    start_keychain_job(job, variable, owner, [job, done = std::move(done)] {
        done(job->error() == QKeychain::NoError
                 ? ""
                 : (job->errorString().isEmpty() ? "unknown fault" : job->errorString()));
    });
}

}  // namespace isoprobe
