#pragma once

#include <filesystem>
#include <string>

#include "engine/base/digest.h"

namespace isoprobe {

/// A folder that only its user can read, removed with this object.
class TemporaryFolder {
public:
    TemporaryFolder() {
        std::filesystem::create_directory(path_);
        std::filesystem::permissions(path_, std::filesystem::perms::owner_all);
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    std::string file(const std::string& name) const { return path_ / name; }

private:
    std::filesystem::path path_ = std::filesystem::temp_directory_path() / ("isoprobe-" + random_hex(8));
};

}  // namespace isoprobe
