#include "engine/providers/streams.h"

#include <zlib.h>

#include <cstdint>
#include <map>
#include <string>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// A line ends in LF, CRLF or CR.
std::string_view take_stream_line(std::string_view& rest) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest.size()));
    return line;
}

std::string_view take_bytes(std::string_view& rest, std::size_t count) {
    if (count > rest.size()) throw BrokenStream("the stream was cut inside a frame");
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
}

std::uint32_t take_number(std::string_view& rest, std::size_t bytes) {
    std::uint32_t value = 0;
    for (const unsigned char byte : take_bytes(rest, bytes)) value = value << 8U | byte;
    return value;
}

/// The next four bytes are the CRC-32 of all from `frame`'s start up to them.
void take_checksum(std::string_view frame, std::string_view& rest) {
    const auto actual = crc32_z(0, reinterpret_cast<const Bytef*>(frame.data()), frame.size() - rest.size());
    if (take_number(rest, 4) != actual) throw BrokenStream("a frame of the stream fails its checksum");
}

std::map<std::string_view, std::string_view> read_frame_headers(std::string_view bytes) {
    constexpr int counted_by_prefix = -1;
    constexpr int size_of_type[] = {0, 0, 1, 2, 4, 8, counted_by_prefix, counted_by_prefix, 8, 16};
    std::map<std::string_view, std::string_view> headers;
    while (!bytes.empty()) {
        const std::string_view name = take_bytes(bytes, take_number(bytes, 1));
        const std::uint32_t type = take_number(bytes, 1);
        if (type >= std::size(size_of_type))
            throw BrokenStream("a frame of the stream has an unknown header");
        headers[name] = take_bytes(
            bytes, size_of_type[type] == counted_by_prefix ? take_number(bytes, 2) : size_of_type[type]);
    }
    return headers;
}

}  // namespace

void read_server_events(std::string_view body, const OnStreamEvent& on_event) {
    if (body.starts_with(byte_order_mark)) body.remove_prefix(byte_order_mark.size());
    std::string_view name;
    std::string data, stray;
    const auto dispatch = [&] {
        if (!trim(data).empty()) on_event({name, trim(data), name == "error"});
        name = {};
        data.clear();
    };
    while (!body.empty()) {
        const std::string_view line = take_stream_line(body);
        const std::string_view field = line.substr(0, line.find(':'));
        const std::string_view value = line.substr(std::min(line.size(), field.size() + 1));
        if (line.empty()) {
            dispatch();
        } else if (field == "data") {
            data.append(value).push_back('\n');
        } else if (field == "event") {
            name = trim(value);
        } else if (!field.empty() && field != "id" && field != "retry") {
            stray.append(line).push_back('\n');
        }
    }
    dispatch();
    if (!trim(stray).empty()) on_event({{}, stray, true});
}

void read_json_lines(std::string_view body, const OnStreamEvent& on_event) {
    while (!body.empty()) {
        if (const std::string_view line = trim(take_stream_line(body)); !line.empty()) on_event({{}, line});
    }
}

void read_aws_frames(std::string_view body, const OnStreamEvent& on_event) {
    constexpr std::uint64_t framing_bytes = 16;
    while (!body.empty()) {
        const std::string_view frame = body;
        const std::uint32_t length = take_number(body, 4);
        const std::uint32_t headers_length = take_number(body, 4);
        take_checksum(frame, body);
        if (length < framing_bytes + headers_length)
            throw BrokenStream("a frame of the stream is shorter than its headers");
        const std::string_view header_bytes = take_bytes(body, headers_length);
        const std::string_view payload = take_bytes(body, length - framing_bytes - headers_length);
        take_checksum(frame, body);
        auto headers = read_frame_headers(header_bytes);
        if (headers[":message-type"] == "event") {
            on_event({headers[":event-type"], payload});
        } else {
            on_event(
                {headers[":exception-type"], payload.empty() ? headers[":error-message"] : payload, true});
        }
    }
}

}  // namespace isoprobe
