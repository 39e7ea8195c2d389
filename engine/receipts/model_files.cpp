#include "engine/receipts/model_files.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/files.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// A log is written to, so it changes with every run.
bool names_a_log(const std::string& flag, const std::string& word) {
    return (flag.starts_with('-') && flag.find("log") != std::string::npos) || word.ends_with(".log");
}

Names paths_named_by(const Route& route) {
    if (route.local.contains("model")) return {route.local.at("model")};
    if (!route.launch) return {};
    Names paths;
    std::string flag;
    for (const std::string& word : route.launch->command) {
        const std::size_t equals = word.starts_with('-') ? word.find('=') : std::string::npos;
        if (equals != std::string::npos) flag = word.substr(0, equals);
        const std::string value = word.substr(equals + 1);
        if (!names_a_log(flag, value)) paths.push_back(value);
        flag = equals == std::string::npos ? word : "";
    }
    return paths;
}

}  // namespace

std::map<std::string, std::string> find_model_files(const Suite& suite, const std::string& suite_path) {
    std::map<std::string, std::string> files;
    std::error_code not_a_path;
    for (const Route& route : suite.routes) {
        for (const std::string& name : paths_named_by(route)) {
            const std::filesystem::path path = std::filesystem::path(suite_path).parent_path() / name;
            const auto add = [&](const std::filesystem::path& file) {
                if (std::filesystem::is_regular_file(file, not_a_path))
                    files.emplace(route.name + "/" + file.filename().string(), file);
            };
            add(path);
            if (!std::filesystem::exists(path / "config.json", not_a_path)) continue;  // it is no checkpoint
            for (const auto& entry : std::filesystem::directory_iterator(path, not_a_path)) add(entry.path());
        }
    }
    return files;
}

FileStamps stamp_model_files(const Suite& suite, const std::string& suite_path) {
    constexpr off_t largest_read = 1 << 20;
    FileStamps stamps;
    for (const auto& [name, path] : find_model_files(suite, suite_path)) {
        struct stat file {};
        if (stat(path.c_str(), &file) != 0) continue;
        stamps[repair_utf8(name)] =
            sha256_hex(file.st_size <= largest_read ? read_file(path)
                                                    : fmt::format("{} {}.{}", file.st_size,
                                                                  file.st_mtim.tv_sec, file.st_mtim.tv_nsec));
    }
    return stamps;
}

}  // namespace isoprobe
