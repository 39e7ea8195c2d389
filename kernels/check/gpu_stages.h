// The stages of scripts/check-gpu. Each prints what it finds as it goes.
#pragma once

#include <filesystem>
#include <ostream>
#include <string>

#include "kernels/cuda/gpu.h"

namespace isoprobe::kernels {

struct StageSetting {
    const Gpu& gpu;
    std::filesystem::path folder;  ///< for recordings
    bool is_small;                 ///< sizes that an emulator can run
    std::istream& in;
    std::ostream& out;
};

/// Whether it passed. Throws std::invalid_argument for an unknown name.
bool run_gpu_stage(const std::string& name, const StageSetting& setting);

}  // namespace isoprobe::kernels
