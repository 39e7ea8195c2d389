#include "tests/cli/program.h"

#include "engine/base/json.h"

namespace isoprobe::testing {

void Program::start(const QStringList& arguments) {
    process = std::make_unique<QProcess>();
    process->setWorkingDirectory(QString::fromStdString(path()));
    process->start(QString::fromStdString(program_path("isoprobe")), arguments);
}

Result Program::finish() {
    process->waitForFinished(120'000);
    return {process->exitStatus() == QProcess::NormalExit ? process->exitCode() : -1,
            process->readAllStandardOutput().toStdString(), process->readAllStandardError().toStdString()};
}

Result Program::run(const QStringList& arguments) {
    start(arguments);
    return finish();
}

Json Program::json(const QStringList& arguments) {
    const Result result = run(arguments + QStringList{"--json"});
    if (result.out.empty()) qWarning("%s", result.err.c_str());
    return Json::parse(result.out.substr(0, result.out.find('\n')));
}

}  // namespace isoprobe::testing
