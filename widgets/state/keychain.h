// Keys in the system's keychain, each under the name of the variable that it stands in for.
#pragma once

#include <QObject>
#include <atomic>
#include <functional>

#include "engine/suite/suite.h"

namespace isoprobe {

/// The variables that the route takes keys from.
std::vector<std::string> key_variables(const Route& route);

/// From a worker thread: fetches, through `owner`'s thread, the routes' keys that the environment lacks.
/// A key that is not there is left for the probe to name.
void fetch_keys(const std::vector<const Route*>& routes, QObject& owner, const std::atomic<bool>& cancelled);

/// The key holds for this process at once. `done` is told why the keychain did not take it, or nothing.
/// An empty key removes the stored one.
void store_key(const std::string& variable, const QString& key, QObject& owner,
               std::function<void(const QString& fault)> done);

}  // namespace isoprobe
