#pragma once

#include "engine/providers/reply.h"
#include "engine/providers/route.h"

namespace isoprobe {

/// The response that an app expects to this request, for a reply that came in another protocol.
HttpResponse translated_reply(const RawRequest& request, const Reply& reply);

}  // namespace isoprobe
