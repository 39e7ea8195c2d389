#pragma once

#include "engine/base/json_fwd.h"

namespace isoprobe::runner {

/// A body that was recorded as a JSON value or as its text. Null if it is neither.
Json recorded_body(const Json& body);

/// The same, but the text of a stream is also joined into the reply that it adds up to.
Json recorded_reply(const Json& body);

}  // namespace isoprobe::runner
