#pragma once

#include "engine/suite/setting.h"
#include "engine/suite/suite.h"

namespace isoprobe {

/// A route's keys, with those that one entry of its `regions` puts over them.
struct RouteKeys {
    Setting route;
    std::optional<Setting> regional;

    Setting operator[](const std::string& key) const {
        return regional && regional->is_map() && (*regional)[key].exists() ? (*regional)[key] : route[key];
    }
};

/// The keys that say where and how a route is reached, which a local route has no use for.
const std::vector<std::string>& endpoint_keys();
/// `route.region` must be set already: it fills in every {region}.
void read_endpoint(const RouteKeys& keys, Route& route);

}  // namespace isoprobe
