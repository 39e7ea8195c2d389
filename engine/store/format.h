// The run file's format. Every released version must open in every later release; see docs/run-file.md.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/suite/suite.h"

namespace isoprobe {

inline constexpr int run_file_application_id = 0x69736f70;  // "isop"
inline constexpr int run_file_version = 1;
extern const char* const run_file_schema;

enum class Status : std::uint8_t { Ok, Error, Cached };
std::string_view name_of(Status status);

enum class Purpose : std::uint8_t { Measure, Canary, WarmUp, Experiment, SetAside, Turn };
std::string_view name_of(Purpose purpose);

// The JSON forms inside the file. The readers throw std::exception on anything else.

/// The suite without its cases, or any secret that was written into it.
std::string encode_suite(const Suite& suite);
Suite decode_suite(std::string_view encoded);
std::string encode_messages(const std::vector<Message>& messages);
std::vector<Message> decode_messages(std::string_view encoded);
std::string encode_attributes(const std::map<std::string, std::string>& attributes);
std::map<std::string, std::string> decode_attributes(std::string_view encoded);

}  // namespace isoprobe
