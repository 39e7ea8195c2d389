#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "kernels/model/scalar.h"

namespace isoprobe::runner {

/// A safetensors file whose header has been checked. Every fault is an InputError.
class SafetensorsFile {
public:
    explicit SafetensorsFile(std::string path);

    bool has(const std::string& name) const { return entries_.contains(name); }
    /// The tensor, rounded to bf16 if it is stored wider. It must have this shape and finite values.
    std::vector<kernels::Bf16> read(const std::string& name, const std::vector<int>& shape) const;

private:
    struct Entry {
        std::string type;
        std::vector<std::uint64_t> shape;
        std::uint64_t begin = 0;
        std::uint64_t end = 0;
    };

    void read_header(const std::string& header);
    void check_layout(std::uint64_t data_size) const;
    [[noreturn]] void damaged(const std::string& problem) const;

    std::string path_;
    std::uint64_t data_start_ = 0;
    std::map<std::string, Entry> entries_;
};

}  // namespace isoprobe::runner
