#pragma once

#include <memory>
#include <string>

#include "engine/base/json_fwd.h"

namespace isoprobe::runner {

/// One of a checkpoint's JSON objects, which can point at the line of a key in an error.
class JsonFile {
public:
    explicit JsonFile(std::string path);

    const Json& operator[](const std::string& key) const;
    /// A whole number. `otherwise` stands in for a missing key unless it is negative.
    int count(const std::string& key, int otherwise = -1) const;
    double number(const std::string& key, double otherwise) const;

    [[noreturn]] void refuse(const std::string& key, const std::string& problem,
                             const std::string& remedy) const;
    [[noreturn]] void damaged(const std::string& key, const std::string& problem) const;

private:
    std::string path_;
    std::string text_;
    std::shared_ptr<const Json> root_;
};

}  // namespace isoprobe::runner
