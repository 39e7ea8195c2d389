#include "app/cli/command_table.h"

#include <fmt/format.h>

#include "app/command_line.h"
#include "engine/base/text.h"

namespace isoprobe::cli {

Flag Flag::required() const {
    return Flag(option_->required());
}

Flag Flag::takes(const std::string& word) const {
    return Flag(option_->type_name(word));
}

Flag Flag::one_of(const std::vector<std::string>& choices) const {
    return Flag(option_->check(CLI::IsMember(choices)));
}

Flag Flag::excludes(const std::string& other) const {
    return Flag(option_->excludes(other));
}

Flag Flag::commas() const {
    return Flag(option_->delimiter(','));
}

Flag Flag::label() const {
    return Flag(option_->check([](const std::string& text) {
        return std::string(
            !trim(text).empty() && printable(text, 80) == text ? "" : "give one line of 1 to 80 characters");
    }));
}

Flag Command::flag(const std::string& name, bool& target, const std::string& help) const {
    return Flag(app_->add_flag(name, target, help));
}

Flag Command::text(const std::string& name, std::string& target, const std::string& help) const {
    // An unset variable in `--baseline "$LAST_GOOD"` must not read as no flag.
    return Flag(app_->add_option(name, target, help)->check([](const std::string& text) {
        return std::string(text.empty() ? "the value is empty. Give one, or leave it out" : "");
    }));
}

Flag Command::text(const std::string& name, std::optional<std::string>& target,
                   const std::string& help) const {
    return Flag(app_->add_option(name, target, help));
}

Flag Command::list(const std::string& name, std::vector<std::string>& target, const std::string& help) const {
    return Flag(app_->add_option(name, target, help)->allow_extra_args(!name.starts_with('-')));
}

Flag Command::number(const std::string& name, std::optional<double>& target, double least, double most,
                     const std::string& help) const {
    // Read from the text: CLI11 lets "nan" through, and its long double can land one ULP off at a tie.
    const auto read = [=, &target](const std::string& text) {
        target = parse_number(text);
        if (!target || *target < least || *target > most)
            throw CLI::ValidationError(name,
                                       fmt::format("{} is not a number from {} to {}", text, least, most));
    };
    return Flag(app_->add_option_function<std::string>(name, read, help)->type_name("NUMBER"));
}

Flag Command::whole(const std::string& name, std::optional<int>& target, int least, int most,
                    const std::string& help) const {
    return Flag(
        app_->add_option(name, target, help)->check(CLI::Range(least, most).description(""))->type_name("N"));
}

Flag Command::seed(const std::string& name, std::uint64_t& target, const std::string& help) const {
    return Flag(app_->add_option(name, target, help)->capture_default_str());
}

void Command::json(std::string& format) const {
    app_->add_flag_callback(
        "--json", [&format] { format = "json"; }, "Print JSON, an object a line");
}

CommandTable::CommandTable()
    : app_(std::make_unique<CLI::App>(
          "Measures how much an LLM's replies vary between repeats and routes, and why.", "isoprobe")) {
    app_->footer(
        "Exit codes: 0 done or passed, 1 gate failed or regression, 2 bad usage or input, 3 inconclusive.");
    app_->require_subcommand(0, 1);
}

CommandTable::~CommandTable() = default;

Command CommandTable::add(const std::string& name, const std::string& help, std::function<int()> action) {
    return Command(
        app_->add_subcommand(name, help)->callback([this, action = std::move(action)] { chosen_ = action; }));
}

int CommandTable::run(int argc, char** argv) {
    return run_program(*app_, argc, argv, [&]() -> int {
        if (chosen_) return chosen_();
        std::cerr << app_->help();
        return ExitBadInput;
    });
}

}  // namespace isoprobe::cli
