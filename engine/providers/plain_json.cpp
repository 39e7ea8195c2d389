// Any service that takes and returns JSON.
#include "engine/base/text.h"
#include "engine/providers/wire.h"

namespace isoprobe::wire {

std::variant<Reply, Failure> read_plain_json(const Route& route, const std::string& body) {
    if (!try_parse_json(body)) return Failure{"the reply is not JSON: " + in_quotes(body)};
    const OrderedJson reply = OrderedJson::parse(body);
    const OrderedJson::json_pointer output(route.output);
    // Services often report a fault with status 200, and equal faults must not count as equal answers.
    if (!reply.contains(output))
        return Failure{"the reply has nothing at " + printable(route.output) + ": " + printable(trim(body)),
                       Remedy::GiveUpRequest};
    const OrderedJson& answer = reply[output];
    const std::string text = answer.is_string() ? answer.get<std::string>() : dump(answer);
    if (route.output.empty() && reply.contains("error") && !reply["error"].empty() &&
        reply["error"] != false && dump(reply["error"]) != R"("")")
        return Failure{"an error came with status 200: " + printable(text), Remedy::GiveUpRequest};
    return Reply{.text = answer.is_null() ? "" : text, .finish_reason = "stop"};
}

}  // namespace isoprobe::wire
