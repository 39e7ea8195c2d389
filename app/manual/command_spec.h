// A program's commands and flags as plain values, read from the table that parses them. The manual and the
// completions are made from this, so they cannot drift from the program.
#pragma once

#include <string>
#include <vector>

namespace isoprobe {

struct FlagSpec {
    std::vector<std::string> names;  ///< with their dashes; none for an argument that is only positional
    std::string positional;          ///< its name, if it may be given by position
    std::string value;               ///< the word for its value; empty if it takes none
    std::vector<std::string> choices;
    std::string help, fallback;
    bool required = false;
    bool repeats = false;
};

struct CommandSpec {
    std::string name, help, footer;
    std::vector<FlagSpec> flags;
    std::vector<CommandSpec> commands;
};

/// In roff, for section 1.
std::string manual_page(const CommandSpec& program);
/// For "bash", "zsh" or "fish".
std::string completion_script(const CommandSpec& program, const std::string& shell);

}  // namespace isoprobe
