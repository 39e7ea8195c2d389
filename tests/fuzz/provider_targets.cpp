#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/providers/aws_profile.h"
#include "engine/providers/catalog.h"
#include "engine/providers/protocol.h"
#include "engine/providers/streams.h"
#include "engine/store/format.h"
#include "tests/fuzz/target.h"

namespace isoprobe::fuzz {
namespace {

std::string big_endian(std::size_t value, int bytes) {
    std::string text;
    while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
    return text;
}

std::string with_checksum(const std::string& bytes) {
    return bytes + big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()), 4);
}

std::string aws_frame(std::string_view headers, std::string_view payload) {
    const std::string lengths =
        big_endian(16 + headers.size() + payload.size(), 4) + big_endian(headers.size(), 4);
    return with_checksum(with_checksum(lengths).append(headers).append(payload));
}

/// A frame for each line "NAME PAYLOAD". No mutation would get past the checksums.
std::string aws_events(std::string_view lines) {
    const auto field = [](std::string_view key, std::string_view value) {
        return big_endian(key.size(), 1).append(key) + '\7' + big_endian(value.size(), 2).append(value);
    };
    std::string frames;
    while (!lines.empty()) {
        std::string_view line = take_part(lines);
        const std::string_view name = take_part(line, ' ');
        const std::string type = name.ends_with("Exception") ? "exception" : "event";
        frames += aws_frame(field(":message-type", type) + field(":" + type + "-type", name), line);
    }
    return frames;
}

void require_well_formed(const Reply& reply) {
    const std::string texts = reply.text + " " + reply.tool_calls + " " + reply.reasoning + " " + reply.id;
    require(valid_utf8_length(texts) == texts.size(), "a reply is UTF-8");
    require(!reply.text.empty() || !reply.tool_calls.empty() || !reply.finish_reason.empty(),
            "a reply says something");
    require(decode_logprobs(encode_logprobs(reply.logprobs)) == reply.logprobs, "stored logprobs read back");
    require(decode_attributes(encode_attributes(reply.served)) == reply.served,
            "stored attributes read back");
}

/// Its first line is "API STATUS", then perhaps "stream", then perhaps a header's name and value.
bool fuzz_reply(std::string_view input) {
    const std::string head = repair_utf8(take_part(input));
    std::string_view words = head;
    Route route{.api = api_named(take_part(words, ' ')).name};
    HttpResponse response{
        static_cast<int>(std::clamp(parse_number(take_part(words, ' ')).value_or(0), 0.0, 999.0))};
    route.stream = take_part(words, ' ') == "stream";
    const std::string name(take_part(words, ' '));
    response.headers[name] = words;
    response.body = route.api == "bedrock" && route.stream ? aws_events(input) : input;
    const auto result = parse_response(route, response);
    if (const auto* failure = std::get_if<Failure>(&result)) {
        require(!failure->message.empty() && is_safe_to_print(failure->message),
                "a failure is safe to print");
        require(failure->wait_seconds.value_or(0) >= 0, "a wait is not negative");
        return false;
    }
    const std::string& ending = std::get<Reply>(result).finish_reason;
    require(
        response.status == 200 || ending == "content_filter" || ending == "length" || ending == "malformed",
        "only status 200 gives an answer");
    require_well_formed(std::get<Reply>(result));
    return true;
}

/// JSON with apostrophes for its quotes, and @ for a piece of the text.
struct StreamForm {
    const char* api;
    std::string start, piece, end;
};

const std::vector<StreamForm> stream_forms{
    {"openai", "", "data: {'choices':[{'delta':{'content':@}}]}\n\n",
     "data: {'choices':[{'finish_reason':'stop'}]}\n\ndata: [DONE]\n\n"},
    {"openai-completions", "", "data: {'choices':[{'text':@}]}\n\n",
     "data: {'choices':[{'text':'','finish_reason':'stop'}]}\n\ndata: [DONE]\n\n"},
    {"anthropic",
     "data: {'type':'message_start'}\n\n"
     "data: {'type':'content_block_start','index':0,'content_block':{'type':'text'}}\n\n",
     "data: {'type':'content_block_delta','index':0,'delta':{'text':@}}\n\n",
     "data: {'type':'message_delta','delta':{'stop_reason':'end_turn'}}\n\ndata: "
     "{'type':'message_stop'}\n\n"},
    {"gemini", "", "data: {'candidates':[{'content':{'parts':[{'text':@}]}}]}\n\n",
     "data: {'candidates':[{'finishReason':'STOP'}]}\n\n"},
    {"bedrock", "", "contentBlockDelta {'contentBlockIndex':0,'delta':{'text':@}}\n",
     "messageStop {'stopReason':'end_turn'}\n"},
    {"ollama", "", "{'message':{'content':@},'done':false}\n",
     "{'message':{'content':''},'done':true,'done_reason':'stop'}\n"}};

std::string json_string(std::string_view text) {
    const std::string object = encode_attributes({{"", std::string(text)}});
    return object.substr(4, object.size() - 5);
}

std::string stream_of(const StreamForm& form, std::string_view pieces) {
    const auto quoted = [](const std::string& json) { return replace_all(json, "'", "\""); };
    std::string body = quoted(form.start);
    for (const std::string_view piece : split(pieces, '|'))
        body += replace_all(quoted(form.piece), "@", json_string(piece));
    body += quoted(form.end);
    return std::string_view(form.api) == "bedrock" ? aws_events(body) : body;
}

/// Two bytes say where the connection breaks. The rest is a text, in pieces that bars part.
bool fuzz_stream(std::string_view input) {
    if (input.size() < 2) return false;
    const std::size_t cut = std::size_t{std::uint8_t(input[0])} << 8U | std::uint8_t(input[1]);
    const std::string pieces = repair_utf8(input.substr(2));
    const std::string uncut = replace_all(pieces, "|", "");
    for (const StreamForm& form : stream_forms) {
        const Route route{.api = form.api, .stream = true};
        const std::string text =
            std::get<Reply>(parse_response(route, {200, {}, stream_of(form, uncut)})).text;
        require(text == uncut || uncut.find_first_of("<[") != std::string::npos,
                "only a mark of reasoning changes a text");
        const std::string body = stream_of(form, pieces);
        const auto whole = parse_response(route, {200, {}, body});
        require(std::holds_alternative<Reply>(whole) && std::get<Reply>(whole).text == text,
                "a text reads the same however it was cut into pieces");
        const auto broken = parse_response(route, {200, {}, body.substr(0, cut % body.size())});
        require(std::holds_alternative<Failure>(broken) || std::get<Reply>(broken).text == text,
                "a stream that breaks off is never a shorter reply");
    }
    return true;
}

using Framing = void (*)(std::string_view, const OnStreamEvent&);

std::vector<std::string> events_in(Framing framing, std::string_view body) {
    std::vector<std::string> events;
    try {
        framing(body, [&](const StreamEvent& event) {
            if (!event.is_error) events.push_back(std::string(event.name) + "\n" + std::string(event.data));
        });
    } catch (const BrokenStream&) {
        // The events before it stand.
    }
    return events;
}

bool fuzz_framing(std::string_view input) {
    std::string frames;
    for (std::string_view rest = input; !rest.empty();) {
        const std::string_view headers = take_part(rest);
        frames += aws_frame(headers, take_part(rest));
    }
    bool has_events = false;
    for (const auto& [framing, body] : {std::pair<Framing, std::string_view>{read_server_events, input},
                                        {read_json_lines, input},
                                        {read_aws_frames, input},
                                        {read_aws_frames, frames}}) {
        const std::vector<std::string> whole = events_in(framing, body);
        has_events = has_events || (framing != Framing(read_json_lines) && !whole.empty());
        std::vector<std::string> start = events_in(framing, body.substr(0, body.size() * 2 / 3));
        if (framing != read_aws_frames && !start.empty()) start.pop_back();  // it may be cut
        require(start.size() <= whole.size() && std::equal(start.begin(), start.end(), whole.begin()),
                "the events of a stream's start are the start of its events");
        if (framing == read_aws_frames || body.find('\r') != std::string_view::npos) continue;
        for (const char* line_end : {"\r\n", "\r"})
            require(events_in(framing, replace_all(body, "\n", line_end)) == whole,
                    "line ends change nothing");
    }
    return has_events;
}

bool fuzz_aws_profile(std::string_view input) {
    const auto settings = read_aws_profile(input, "work");
    for (const auto& [name, value] : settings)
        require(value.find_first_of("\r\n") == std::string::npos, "a value cannot add a header");
    const std::string other = "\n[profile other]\naws_session_token = theirs\n";
    require(read_aws_profile(other + std::string(input) + other, "work") == settings,
            "another profile lends no key");
    require(read_aws_profile(replace_all(input, "\n", "\r\n"), "work") == settings, "CRLF changes nothing");
    return settings.contains("aws_access_key_id");
}

}  // namespace

Targets provider_targets() {
    return {{"reply", fuzz_reply},
            {"stream", fuzz_stream},
            {"framing", fuzz_framing},
            {"aws-profile", fuzz_aws_profile}};
}

}  // namespace isoprobe::fuzz
