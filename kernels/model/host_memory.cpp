#include "kernels/model/host_memory.h"

#include <sys/mman.h>

#include <new>

namespace isoprobe::kernels {

HostMemory::HostMemory(std::size_t bytes) : mapping_(nullptr, Unmap{0}) {
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    const bool huge = bytes >= huge_page / 2;
    const std::size_t usable = huge ? (bytes + huge_page - 1) / huge_page * huge_page : bytes + 1;
    std::size_t mapped = huge ? usable + huge_page : usable;
    start_ = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start_ == MAP_FAILED) throw std::bad_alloc();
    mapping_ = {start_, Unmap{mapped}};
    if (huge) madvise(std::align(huge_page, usable, start_, mapped), usable, MADV_HUGEPAGE);
}

void HostMemory::Unmap::operator()(void* mapping) const {
    munmap(mapping, bytes);
}

}  // namespace isoprobe::kernels
