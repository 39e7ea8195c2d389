// Text that may be too large for memory. A large one lies in a temporary file, and is paged in as it is read.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "engine/base/files.h"

namespace isoprobe {

/// Copies share the text, which never changes.
class SpooledText {
public:
    SpooledText(std::string text = "");

    std::string_view view() const { return view_; }
    SpooledText part(std::size_t offset, std::size_t size) const;
    /// Whoever reads much of it says so, and the pages are given back from time to time.
    void have_read(std::size_t bytes) const;
    /// Each line without its end, which is LF, CRLF or CR, and with its number from 1.
    void each_line(const std::function<void(std::string_view, int)>& visit) const;

private:
    friend class Spool;
    struct Storage;
    std::shared_ptr<Storage> storage_;
    std::string_view view_;
};

/// Gathers a text piece by piece. Throws InputError, naming `path`, beyond 2 GiB or on a full disk.
class Spool {
public:
    explicit Spool(std::string path) : path_(std::move(path)) {}

    void append(std::string_view piece);
    std::size_t size() const { return written_ + held_.size(); }
    SpooledText finish() &&;

private:
    void write_held();

    std::string path_, held_;
    FileDescriptor file_;
    std::size_t written_ = 0;
};

}  // namespace isoprobe
