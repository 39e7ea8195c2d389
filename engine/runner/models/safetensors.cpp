#include "engine/runner/models/safetensors.h"

#include <fmt/format.h>

#include <bit>
#include <filesystem>
#include <fstream>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe::runner {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors data is read as it is stored");

constexpr std::uint64_t most_header_bytes = 100'000'000;
constexpr const char* download_again = "Download the model again";

float half_to_float(std::uint16_t half) {
    const std::uint32_t magnitude = (half & 0x7fffU) << 13U;
    const float value =
        (half & 0x7c00U) == 0x7c00 ? __builtin_inff() : std::bit_cast<float>(magnitude) * 0x1p112F;
    return (half & 0x8000U) != 0 ? -value : value;
}

template <class T>
std::vector<T> read_array(std::ifstream& file, std::size_t count) {
    std::vector<T> values(count);
    file.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(count * sizeof(T)));
    return values;
}

bool is_list_of_sizes(const Json& list) {
    return list.is_array() &&
           std::ranges::all_of(list, [](const Json& size) { return size.is_number_unsigned(); });
}

}  // namespace

SafetensorsFile::SafetensorsFile(std::string path) : path_(std::move(path)) {
    require_readable(path_);
    const std::uint64_t file_size = std::filesystem::file_size(path_);
    std::ifstream file(path_, std::ios::binary);
    const std::uint64_t header_size = read_array<std::uint64_t>(file, 1)[0];
    if (std::string_view(reinterpret_cast<const char*>(&header_size), sizeof header_size) == "version ") {
        throw InputError({path_}, "this is a Git LFS pointer, not the weights",
                         "Run `git lfs pull` in that folder");
    }
    data_start_ = sizeof header_size + header_size;
    if (header_size > most_header_bytes || data_start_ > file_size) damaged("it has no safetensors header");
    const std::vector<char> header = read_array<char>(file, header_size);
    read_header({header.begin(), header.end()});
    check_layout(file_size - data_start_);
}

void SafetensorsFile::damaged(const std::string& problem) const {
    throw InputError({path_}, "the file is damaged: " + problem, download_again);
}

void SafetensorsFile::read_header(const std::string& header) {
    const Json tensors = parse_json(header, {path_}, download_again);
    if (!tensors.is_object()) damaged("its header is not a JSON object");
    for (const auto& [name, tensor] : tensors.items()) {
        if (name == "__metadata__") continue;
        const Json& shape = member(tensor, "shape");
        const Json& offsets = member(tensor, "data_offsets");
        if (!is_list_of_sizes(shape) || !is_list_of_sizes(offsets) || offsets.size() != 2 ||
            offsets[0] > offsets[1]) {
            damaged("tensor " + in_quotes(name) + " has no valid shape and offsets");
        }
        entries_[name] = {string_member(tensor, "dtype"), shape, offsets[0], offsets[1]};
    }
}

void SafetensorsFile::check_layout(std::uint64_t data_size) const {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
    ranges.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) ranges.emplace_back(entry.begin, entry.end);
    std::ranges::sort(ranges);
    std::uint64_t covered = 0;
    for (const auto& [begin, end] : ranges) {
        if (begin != covered) damaged("its tensors overlap or leave a gap");
        covered = end;
    }
    if (covered != data_size)
        damaged(fmt::format("its header lists {} bytes of data, and it has {}", covered, data_size));
}

std::vector<kernels::Bf16> SafetensorsFile::read(const std::string& name,
                                                 const std::vector<int>& shape) const {
    constexpr const char* same_checkpoint = "Take config.json and the weights from the same checkpoint";
    const auto found = entries_.find(name);
    if (found == entries_.end()) throw InputError({path_}, "it has no tensor " + name, same_checkpoint);
    const Entry& entry = found->second;
    if (entry.shape != std::vector<std::uint64_t>(shape.begin(), shape.end())) {
        throw InputError({path_},
                         fmt::format("{} has shape [{}], and config.json calls for [{}]", name,
                                     fmt::join(entry.shape, ", "), fmt::join(shape, ", ")),
                         same_checkpoint);
    }
    if (entry.type != "BF16" && entry.type != "F16" && entry.type != "F32") {
        throw InputError({path_}, name + " is stored as " + in_quotes(entry.type),
                         "Use BF16, F16 or F32 weights");
    }
    std::size_t count = 1;
    for (const int size : shape) count *= size;
    if (entry.end - entry.begin != count * (entry.type == "F32" ? 4 : 2))
        damaged(name + " does not fill its offsets");

    std::ifstream file(path_, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(data_start_ + entry.begin));
    std::vector<kernels::Bf16> values;
    if (entry.type == "F32") {
        values.reserve(count);
        for (const float value : read_array<float>(file, count)) values.push_back(kernels::to_bf16(value));
    } else {
        values = read_array<kernels::Bf16>(file, count);
    }
    if (entry.type == "F16") {
        for (kernels::Bf16& value : values) value = kernels::to_bf16(half_to_float(value));
    }
    if (!file) damaged(name + " cannot be read");
    if (std::ranges::any_of(values, [](kernels::Bf16 value) { return (value & 0x7f80U) == 0x7f80; })) {
        damaged(name + " holds a value that is not finite");
    }
    return values;
}

}  // namespace isoprobe::runner
