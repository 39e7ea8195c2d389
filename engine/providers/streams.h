// The three ways in which providers frame a streamed reply. Each reader is given the whole body.
#pragma once

#include <functional>
#include <stdexcept>
#include <string_view>

namespace isoprobe {

struct StreamEvent {
    std::string_view name;  ///< empty where the framing gives none
    std::string_view data;
    bool is_error = false;
};
using OnStreamEvent = std::function<void(const StreamEvent&)>;

struct BrokenStream : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Server-sent events. Lines that are no field of theirs come last, as an error: Google reports one so.
void read_server_events(std::string_view body, const OnStreamEvent& on_event);
void read_json_lines(std::string_view body, const OnStreamEvent& on_event);
/// AWS's binary frames. Throws BrokenStream for one that is cut or fails its checksum.
void read_aws_frames(std::string_view body, const OnStreamEvent& on_event);

}  // namespace isoprobe
