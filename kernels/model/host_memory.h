#pragma once

#include <cstddef>
#include <memory>

namespace isoprobe::kernels {

/// Zeroed, page-aligned memory that costs nothing until it is touched. Large blocks ask for huge pages,
/// which streaming weights needs to reach the memory's bandwidth.
class HostMemory {
public:
    explicit HostMemory(std::size_t bytes);

    template <class T>
    T* as() const {
        return static_cast<T*>(start_);
    }

private:
    struct Unmap {
        std::size_t bytes;
        void operator()(void* mapping) const;
    };
    std::unique_ptr<void, Unmap> mapping_;
    void* start_ = nullptr;
};

/// Hands out zeroed blocks back to back, so that small ones share huge pages, and reading ahead past the end
/// of one fetches the next. Memory lives as long as a block in it.
class HostArena {
public:
    explicit HostArena(std::size_t chunk_bytes = std::size_t{64} << 20U) : chunk_bytes_(chunk_bytes) {}

    std::shared_ptr<void> take(std::size_t bytes);

private:
    std::size_t chunk_bytes_;
    std::shared_ptr<HostMemory> chunk_;
    std::size_t used_ = 0;
    std::size_t size_ = 0;
};

}  // namespace isoprobe::kernels
