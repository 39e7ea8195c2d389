#include "engine/store/request_delta.h"

#include <algorithm>
#include <unordered_map>

#include "engine/base/json.h"
#include "engine/base/json_text.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// A shorter stretch is cheaper to write out than to refer to.
constexpr std::size_t delta_block = 32;

std::size_t shared_length(std::string_view first, std::string_view second) {
    return std::ranges::mismatch(first, second).in1 - first.begin();
}

}  // namespace

std::string encode_delta(std::string_view request, std::string_view base, int base_call) {
    Json parts = Json::array();
    std::size_t written = 0;
    const auto copy = [&](std::size_t at, std::size_t from) {
        const std::size_t reach = at + shared_length(request.substr(at), base.substr(from));
        const std::size_t end = reach == request.size() ? reach : character_start(request, reach);
        if (end < at + delta_block / 2 || character_start(request, at) != at) return;
        if (at > written) parts.push_back(request.substr(written, at - written));
        parts.push_back({from, end - at});
        written = end;
    };
    copy(0, 0);
    // Most often all that follows the shared start is new, and then little is left to index.
    std::unordered_map<std::string_view, std::size_t> blocks;
    for (std::size_t from = written; from + delta_block <= base.size(); from += delta_block)
        blocks.try_emplace(base.substr(from, delta_block), from);
    for (std::size_t at = written; !blocks.empty() && at + delta_block <= request.size();
         at = std::max(at + 1, written)) {
        if (const auto found = blocks.find(request.substr(at, delta_block)); found != blocks.end())
            copy(at, found->second);
    }
    if (written < request.size()) parts.push_back(request.substr(written));
    return dump(written == 0 ? Json{{"parts", parts}} : Json{{"base", base_call}, {"parts", parts}});
}

int base_of_delta(std::string_view delta) {
    const std::optional<double> base = parse_number(json_member(delta, "base"));
    return base >= 0 && base < 1e9 ? static_cast<int>(base.value_or(0)) : -1;
}

std::string apply_delta(std::string_view delta, std::string_view base) {
    const Json parsed = try_parse_json(delta).value();
    std::string request;
    for (const Json& part : parsed.at("parts")) {
        request += part.is_string() ? std::string_view(part.get_ref<const std::string&>())
                                    : base.substr(part.at(0), part.at(1));
        if (request.size() > most_request_bytes) throw std::length_error("a request is too large");
    }
    return request;
}

}  // namespace isoprobe
