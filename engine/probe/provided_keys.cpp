#include "engine/probe/provided_keys.h"

#include <map>
#include <mutex>

#include "engine/base/files.h"

namespace isoprobe {
namespace {

std::mutex provided_mutex;
std::map<std::string, std::string> provided_keys;

}  // namespace

void provide_key(const std::string& variable, const std::string& key) {
    const std::lock_guard lock(provided_mutex);
    provided_keys[variable] = key;
}

std::string provided_key(const std::string& variable) {
    if (std::string key = environment(variable); !key.empty()) return key;
    const std::lock_guard lock(provided_mutex);
    return provided_keys[variable];
}

}  // namespace isoprobe
