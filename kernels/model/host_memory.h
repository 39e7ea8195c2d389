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

}  // namespace isoprobe::kernels
