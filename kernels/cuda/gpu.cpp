#include "kernels/cuda/gpu.h"

#include <filesystem>
#include <stdexcept>

#include "kernels/model/shared_library.h"

namespace isoprobe::kernels {

const Gpu& open_gpu() {
    namespace fs = std::filesystem;
    const char* named = std::getenv("ISOPROBE_CUDA_LIBRARY");
    const fs::path path =
        named != nullptr ? named : fs::read_symlink("/proc/self/exe").replace_filename("libisoprobe-cuda.so");
    if (named == nullptr && !fs::exists(path)) throw std::runtime_error("this build has no CUDA backend");
    decltype(&isoprobe_open_gpu) open = nullptr;
    SharedLibrary(path, "the CUDA backend cannot be opened").bind("isoprobe_open_gpu", open);
    return *open();
}

}  // namespace isoprobe::kernels
