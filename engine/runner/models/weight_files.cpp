#include "engine/runner/models/weight_files.h"

#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe::runner {
namespace {

constexpr const char* single_file = "model.safetensors";

/// The name becomes part of a path and of a URL.
bool is_plain_name(const std::string& name) {
    const auto is_plain = [](unsigned char c) {
        return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
    };
    return !name.empty() && name[0] != '.' && std::ranges::all_of(name, is_plain);
}

}  // namespace

WeightFiles::WeightFiles(const ModelFiles& files) {
    const auto index = files.find(single_file) ? std::nullopt : files.find("model.safetensors.index.json");
    if (!index) {
        shards_.try_emplace(single_file, files.require(single_file));
        return;
    }
    const JsonFile& list = index_.emplace(*index);
    if (!list["weight_map"].is_object()) list.damaged("weight_map", "weight_map is missing");
    for (const auto& [tensor, shard] : list["weight_map"].items()) {
        const std::string name = as_text(shard);
        if (!is_plain_name(name))
            list.damaged(tensor, in_quotes(name) + " is not the name of a file beside it");
        if (!shards_.contains(name)) shards_.try_emplace(name, files.require(name));
    }
}

bool WeightFiles::has(const std::string& name) const {
    return index_ ? (*index_)["weight_map"].contains(name) : shards_.at(single_file).has(name);
}

std::vector<kernels::Bf16> WeightFiles::read(const std::string& name, const std::vector<int>& shape) const {
    if (!index_) return shards_.at(single_file).read(name, shape);
    const Json& shard = member((*index_)["weight_map"], name);
    if (shard.is_null()) index_->damaged("weight_map", "it lists no tensor " + name);
    return shards_.at(as_text(shard)).read(name, shape);
}

}  // namespace isoprobe::runner
