#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/runner/models/hub.h"
#include "engine/runner/models/json_file.h"
#include "engine/runner/models/safetensors.h"

namespace isoprobe::runner {

/// A checkpoint's tensors: in one file, or in the shards that an index names.
class WeightFiles {
public:
    explicit WeightFiles(const ModelFiles& files);

    bool has(const std::string& name) const;
    /// See SafetensorsFile::read.
    std::vector<kernels::Bf16> read(const std::string& name, const std::vector<int>& shape) const;

private:
    std::optional<JsonFile> index_;
    std::map<std::string, SafetensorsFile> shards_;
};

}  // namespace isoprobe::runner
