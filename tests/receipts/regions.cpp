#include "tests/receipts/regions.h"

#include <QStandardPaths>

#include "engine/base/files.h"
#include "engine/base/text.h"

namespace isoprobe::testing {

void Region::behave(MockProvider::Handler handler) {
    const std::lock_guard lock(mutex_);
    handler_ = std::move(handler);
}

void Region::serve(const std::string& model, const std::string& text) {
    behave([=](const MockRequest& request) {
        return chat_reply(request.prompt == "c2" ? text : request.prompt, model);
    });
}

void Region::vary(const std::string& model) {
    behave([=](const MockRequest& request) {
        return chat_reply(request.prompt == "c2" && request.repeat % 2 == 1 ? "odd" : request.prompt, model);
    });
}

void Region::refuse() {
    behave([](const MockRequest&) { return HttpResponse{401, {}, "no"}; });
}

void Regions::write_suite(const std::string& determinism, const std::string& eval_keys,
                          const std::string& ap_keys) {
    write_echo_suite(*this,
                     join({us.provider.route("us"), eu.provider.route("eu", "region: eu-west-1"),
                           ap.provider.route("ap", ap_keys)}),
                     3, eval_keys,
                     "determinism: {required: true, min_cases: 3, min_rollouts: 2, " + determinism + "}");
}

std::string Regions::test(const QStringList& flags) {
    std::string file = path(".isoprobe/runs/" + std::to_string(++runs_) + ".isoprobe");
    const Result result = run(QStringList{"eval", "--out", qt(file)} + flags);
    if (result.code == 2) throw std::runtime_error(result.err);
    return file;
}

GuardAnswer Regions::ask(const Names& routes, double seconds_on) const {
    return SuiteGuard(suite(), find_trust()).ask(now_epoch() + seconds_on, routes);
}

std::string Regions::verdict(const Names& routes, double seconds_on) const {
    const GuardAnswer answer = ask(routes, seconds_on);
    return std::string(trim(name_of(answer.verdict) + " " + join(answer.allowed_routes, ",")));
}

void Regions::tamper(const std::string& file, const std::string& sql) const {
    std::string drops;
    for (const char* trigger :
         {"observations_keep_values", "observations_keep_rows", "receipts_keep_values", "receipts_keep_rows"})
        drops += std::string("DROP TRIGGER IF EXISTS ") + trigger + ";";
    sqlite::Database(file.empty() ? ledger_path(suite()) : file).execute(drops + sql);
}

std::string Regions::exported(const std::string& folder, const std::string& kind) const {
    for (const auto& entry : std::filesystem::directory_iterator(path(folder))) {
        if (entry.path().filename().string().starts_with(kind)) return entry.path();
    }
    return "";
}

std::string find_tool(const std::string& name) {
    return QStandardPaths::findExecutable(qt(name)).toStdString();
}

Result run_tool(const std::string& program, const QStringList& arguments, const std::string& folder) {
    Program tool;
    tool.process = std::make_unique<QProcess>();
    tool.process->setWorkingDirectory(qt(folder));
    tool.process->start(qt(program), arguments);
    return tool.finish();
}

std::string readers_python() {
    const std::string python = source_path("build/receipt-tools/bin/python");
    return std::filesystem::exists(python) ? python : "";
}

}  // namespace isoprobe::testing
