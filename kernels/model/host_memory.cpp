#include "kernels/model/host_memory.h"

#include <sys/mman.h>

#include <algorithm>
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

std::shared_ptr<void> HostArena::take(std::size_t bytes) {
    constexpr std::size_t cache_line = 64;
    if (!chunk_ || used_ + bytes > size_) {
        size_ = std::max(bytes, chunk_bytes_);
        chunk_ = std::make_shared<HostMemory>(size_);
        used_ = 0;
    }
    void* block = chunk_->as<char>() + used_;
    used_ += (bytes + cache_line - 1) / cache_line * cache_line;
    return {chunk_, block};
}

}  // namespace isoprobe::kernels
