#include "tests/runner/served.h"

#include <httplib.h>

#include "engine/base/json.h"
#include "tests/support/test.h"

namespace isoprobe::testing {
namespace {

constexpr int patience_ms = 120'000;

void start_serve(QProcess& process, const QStringList& arguments) {
    process.start(QString::fromStdString(program_path("isoprobe-serve")), arguments);
}

httplib::Client client_of(int port) {
    httplib::Client client("127.0.0.1", port);
    client.set_read_timeout(std::chrono::milliseconds(patience_ms));
    return client;
}

HttpReply reply_of(const httplib::Result& result) {
    return result ? HttpReply{result->status, result->body} : HttpReply{0, to_string(result.error())};
}

}  // namespace

Exit run_serve(const QStringList& arguments, const std::string& input) {
    QProcess process;
    start_serve(process, arguments);
    process.write(input.data(), std::ssize(input));
    process.closeWriteChannel();
    const bool exited = process.waitForFinished(patience_ms) && process.exitStatus() == QProcess::NormalExit;
    return {exited ? process.exitCode() : -1, process.readAllStandardOutput().toStdString(),
            process.readAllStandardError().toStdString()};
}

Served::Served(const std::string& model, const QStringList& arguments) {
    start_serve(process_, QStringList{"--supervised", "--port=0", "--model", QString::fromStdString(model)} +
                              arguments);
    while (!process_.canReadLine()) {
        if (!process_.waitForReadyRead(patience_ms))
            throw std::runtime_error("the runner did not start: " +
                                     process_.readAllStandardError().toStdString());
    }
    port_ = Json::parse(process_.readLine().toStdString()).at("port");
}

Served::~Served() {
    process_.closeWriteChannel();
    if (process_.state() != QProcess::NotRunning && !process_.waitForFinished(patience_ms))
        qFatal("the runner outlived its standard input");
}

HttpReply Served::get(const std::string& path) const {
    return reply_of(client_of(port_).Get(path));
}

HttpReply Served::post(const std::string& path, const std::string& body) const {
    return reply_of(client_of(port_).Post(path, body, "application/json"));
}

Json Served::chat(const Json& request) const {
    const HttpReply reply = post("/v1/chat/completions", dump(request));
    if (reply.status != 200) throw std::runtime_error("the request failed: " + reply.body);
    return Json::parse(reply.body);
}

}  // namespace isoprobe::testing
