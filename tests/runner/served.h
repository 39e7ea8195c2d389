#pragma once

#include <QProcess>
#include <string>

#include "engine/base/json_fwd.h"

namespace isoprobe::testing {

struct Exit {
    int code;
    std::string out;
    std::string errors;
};

/// Runs isoprobe-serve to its end.
Exit run_serve(const QStringList& arguments, const std::string& input = "");

struct HttpReply {
    int status = 0;
    std::string body;
};

/// A real isoprobe-serve on a free loopback port. Requests may come from any thread.
class Served {
public:
    explicit Served(const std::string& model, const QStringList& arguments = {});
    ~Served();

    /// Its exit code, or -1 if it does not end by itself.
    int await_exit() { return process_.waitForFinished() ? process_.exitCode() : -1; }
    int port() const { return port_; }
    HttpReply get(const std::string& path) const;
    HttpReply post(const std::string& path, const std::string& body) const;
    /// The reply to a chat request; throws unless its status is 200.
    Json chat(const Json& request) const;

private:
    QProcess process_;
    int port_ = 0;
};

}  // namespace isoprobe::testing

// QCOMPARE cannot take a Json, which converts to anything.
#define CHECK_JSON(actual, expected) CHECK_TEXT(Json(actual).dump(), Json(expected).dump())
