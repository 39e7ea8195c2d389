#include "engine/base/spooled_text.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>

#include "engine/base/error.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_bytes_in_memory = 16U << 20U;

InputError no_temporary_room(const std::string& path) {
    return {{path},
            "its text cannot be kept in a temporary file: " + system_error_text(),
            "Free some space there, or set TMPDIR"};
}

}  // namespace

struct SpooledText::Storage {
    std::string text;
    std::shared_ptr<void> mapping;
    std::size_t mapped_bytes = 0;
    std::atomic<std::size_t> bytes_read = 0;
};

SpooledText::SpooledText(std::string text) : storage_(std::make_shared<Storage>()) {
    view_ = storage_->text = std::move(text);
}

SpooledText SpooledText::part(std::size_t offset, std::size_t size) const {
    SpooledText part = *this;
    part.view_ = view_.substr(offset, size);
    return part;
}

void SpooledText::have_read(std::size_t bytes) const {
    if (!storage_->mapping || (storage_->bytes_read += bytes) < most_bytes_in_memory) return;
    storage_->bytes_read = 0;
    madvise(storage_->mapping.get(), storage_->mapped_bytes, MADV_DONTNEED);
}

void SpooledText::each_line(const std::function<void(std::string_view, int)>& visit) const {
    constexpr std::size_t stretch = 1U
                                    << 16U;  // so that a text with only CRs is not searched again and again
    std::string_view rest = view_;
    for (int number = 1; !rest.empty(); ++number) {
        std::size_t end = 0;
        for (std::size_t found = stretch; found == stretch && end < rest.size(); end += found) {
            const std::string_view ahead = rest.substr(end, stretch);
            found = std::min(ahead.size(), ahead.find('\n'));
            found = std::min(found, ahead.substr(0, found).find('\r'));
        }
        visit(rest.substr(0, end), number);
        have_read(end + 1);
        rest.remove_prefix(std::min(rest.size(), end + (rest.substr(end, 2) == "\r\n" ? 2 : 1)));
    }
}

void Spool::append(std::string_view piece) {
    require_file_size(size() + piece.size(), path_);
    held_ += piece;
    if (held_.size() >= most_bytes_in_memory) write_held();
}

void Spool::write_held() {
    if (!file_.is_open()) {
        std::string name = std::filesystem::temp_directory_path() / "isoprobe-XXXXXX";
        file_ = FileDescriptor(mkostemp(name.data(), O_CLOEXEC));
        if (!file_.is_open()) throw no_temporary_room(path_);
        unlink(name.c_str());
    }
    for (std::string_view rest = held_; !rest.empty();) {
        const ssize_t count = write(file_.get(), rest.data(), rest.size());
        if (count < 0) throw no_temporary_room(path_);
        rest.remove_prefix(count);
    }
    written_ += held_.size();
    held_.clear();
}

SpooledText Spool::finish() && {
    if (!file_.is_open()) return {std::move(held_)};
    write_held();
    void* pages = mmap(nullptr, written_, PROT_READ, MAP_SHARED, file_.get(), 0);
    if (pages == MAP_FAILED) throw no_temporary_room(path_);
    SpooledText text;
    text.storage_->mapping.reset(pages, [size = written_](void* start) { munmap(start, size); });
    text.storage_->mapped_bytes = written_;
    text.view_ = {static_cast<const char*>(pages), written_};
    return text;
}

}  // namespace isoprobe
