#include "tests/cli/program.h"

#include "engine/base/json.h"

namespace isoprobe::testing {

void Program::start(const QStringList& arguments) {
    process = std::make_unique<QProcess>();
    process->setWorkingDirectory(QString::fromStdString(path()));
    process->start(QString::fromStdString(program_path("isoprobe")), arguments);
}

Result Program::finish() {
    // QProcess reports a normal exit with 0 for a program that is still running.
    process->waitForFinished(300'000);
    const bool has_ended =
        process->state() == QProcess::NotRunning && process->error() != QProcess::FailedToStart;
    if (!has_ended) {
        const QString command = process->program() + ' ' + process->arguments().join(' ');
        QTest::qFail(qPrintable("this did not start, or did not end: " + command), __FILE__, __LINE__);
        process->kill();
        process->waitForFinished();
    }
    return {has_ended && process->exitStatus() == QProcess::NormalExit ? process->exitCode() : -1,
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
