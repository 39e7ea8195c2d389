#include "tests/support/test.h"

#include <csignal>
#include <filesystem>
#include <iostream>
#include <map>

#include "engine/base/error.h"
#include "engine/base/files.h"

namespace isoprobe::testing {
namespace {

std::map<std::string, QObject* (*)()>& registered_tests() {
    static std::map<std::string, QObject* (*)()> tests;
    return tests;
}

}  // namespace

bool register_test(const char* file, QObject* (*make)()) {
    return registered_tests().emplace(std::filesystem::path(file).filename(), make).second;
}

void skip_all(const std::string& reason) {
    std::cout << "SKIPPED: " << reason << std::endl;
    std::_Exit(skipped_code);
}

std::string public_data(const std::string& relative) {
    const std::string folder = environment("ISOPROBE_TEST_DATA");
    const std::string path = (folder.empty() ? source_path("../shared/data") : folder) + "/" + relative;
    return std::filesystem::exists(path) ? path : "";
}

std::string source_path(const std::string& relative) {
    return ISOPROBE_SOURCE_DIR "/" + relative;
}

std::string program_path(const std::string& name) {
    return beside_program("../bin/" + name);
}

std::string input_error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const InputError& error) {
        return error.what();
    }
    return "(it threw no InputError)";
}

std::string Scratch::path(const std::string& name) const {
    return folder_.path().toStdString() + (name.empty() ? "" : "/" + name);
}

std::string Scratch::write(const std::string& name, std::string_view bytes) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    write_file(path(name), bytes);
    return path(name);
}

}  // namespace isoprobe::testing

/// The first argument names the test file; the rest are Qt Test's own.
int main(int argc, char** argv) {
    std::signal(SIGPIPE, SIG_IGN);
    const auto& tests = isoprobe::testing::registered_tests();
    const auto found = tests.find(std::string(argc > 1 ? argv[1] : "") + "_test.cpp");
    if (found == tests.end()) {
        std::cerr << "name one of these, without _test.cpp:\n";
        for (const auto& [file, make] : tests) std::cerr << "  " << file << '\n';
        return 2;
    }
    // No test may see or change the user's own keys and settings. The cache, with its model, is shared.
    const QTemporaryDir home;
    for (const char* variable : {"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"})
        qputenv(variable, home.filePath(variable).toUtf8());
    const std::unique_ptr<QObject> test(found->second());
    if (QTest::qExec(test.get(), argc - 1, argv + 1) != 0) return 1;
    return isoprobe::testing::has_skipped ? isoprobe::testing::skipped_code : 0;
}
