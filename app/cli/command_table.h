// How a command declares itself and its flags. CLI11 is slow to compile, so only command_table.cpp sees it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace isoprobe::cli {

class Flag {
public:
    explicit Flag(CLI::Option* option) : option_(option) {}
    Flag required() const;
    /// The word that stands for its value in the help.
    Flag takes(const std::string& word) const;
    Flag one_of(const std::vector<std::string>& choices) const;
    Flag excludes(const std::string& other) const;
    /// A list's values may also be separated by commas.
    Flag commas() const;
    /// Takes only one short line of text.
    Flag label() const;

private:
    CLI::Option* option_;
};

/// A name without dashes is a positional argument. Each target must live until the command has run.
class Command {
public:
    explicit Command(CLI::App* app) : app_(app) {}

    Flag flag(const std::string& name, bool& target, const std::string& help) const;
    Flag text(const std::string& name, std::string& target, const std::string& help) const;
    Flag text(const std::string& name, std::optional<std::string>& target, const std::string& help) const;
    /// A flag is repeated for each value.
    Flag list(const std::string& name, std::vector<std::string>& target, const std::string& help) const;
    /// Takes only finite numbers from `least` to `most`.
    Flag number(const std::string& name, std::optional<double>& target, double least, double most,
                const std::string& help) const;
    Flag whole(const std::string& name, std::optional<int>& target, int least, int most,
               const std::string& help) const;
    Flag seed(const std::string& name, std::uint64_t& target, const std::string& help) const;
    /// Adds --json, which sets `format` to "json".
    void json(std::string& format) const;

private:
    CLI::App* app_;
};

class CommandTable {
public:
    CommandTable();
    ~CommandTable();

    /// `action` prints its results to stdout and returns the exit code.
    Command add(const std::string& name, const std::string& help, std::function<int()> action);
    /// Room for a command's flags, which lasts as long as the table.
    template <class Flags>
    Flags& hold() {
        const auto flags = std::make_shared<Flags>();
        held_.push_back(flags);
        return *flags;
    }
    int run(int argc, char** argv);

private:
    std::unique_ptr<CLI::App> app_;
    std::vector<std::shared_ptr<void>> held_;
    std::function<int()> chosen_;
};

// Each lies beside its commands.
void add_setup_commands(CommandTable& table);
void add_run_commands(CommandTable& table);
void add_merge_command(CommandTable& table);
void add_redact_command(CommandTable& table);
void add_report_commands(CommandTable& table);
void add_scoring_commands(CommandTable& table);
void add_diagnose_command(CommandTable& table);
void add_audit_command(CommandTable& table);
void add_replay_command(CommandTable& table);
void add_guard_commands(CommandTable& table);
void add_repro_command(CommandTable& table);

}  // namespace isoprobe::cli
