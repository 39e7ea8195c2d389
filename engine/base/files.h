#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace isoprobe {

class FileDescriptor {
public:
    explicit FileDescriptor(int number = -1) : number_(number) {}
    FileDescriptor(FileDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    FileDescriptor& operator=(FileDescriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~FileDescriptor() { close(); }

    int get() const { return number_; }
    bool is_open() const { return number_ >= 0; }
    void close();

private:
    int number_;
};

/// Throws InputError unless `path` is a file that can be read.
void require_readable(const std::string& path);
/// Throws InputError beyond 2 GiB.
void require_file_size(std::size_t bytes, const std::string& path);
void read_in_blocks(const std::string& path, const std::function<void(std::string_view)>& take);
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view bytes);

/// Makes the folder, or takes the one that is there, and closes it to other users and to git. If it cannot be
/// made, the write that follows says why.
void make_private_folder(const std::string& path);

/// A file that a person saved, as UTF-8. Throws InputError unless it is UTF-8, or has a byte-order mark.
std::string read_text_file(const std::string& path);

/// A path relative to the folder of the running program.
std::string beside_program(const std::string& relative);

/// The variable's value; empty if it is not set.
std::string environment(const std::string& name);

/// What errno says.
std::string system_error_text();

/// Microseconds since the Unix epoch.
std::int64_t now_microseconds();

}  // namespace isoprobe
