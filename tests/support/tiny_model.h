// A seeded checkpoint that needs no download. It writes random bytes, but the same ones every time.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace isoprobe::testing {

/// Writes a Llama with a ChatML template and a context of 1,024 tokens, and returns `folder`.
/// Tokens 0 to 2 are special, 2 ends a reply, byte b is token 3 + b, and a few merges follow.
std::string write_tiny_model(const std::string& folder);

struct StoredTensor {
    std::string type;
    std::vector<int> shape;
    std::string bytes;
};
using StoredTensors = std::map<std::string, StoredTensor>;

StoredTensor seeded_tensor(const std::string& name, const std::vector<int>& shape);
StoredTensors tiny_tensors();
/// The bytes of a safetensors file.
std::string as_safetensors(const StoredTensors& tensors);

}  // namespace isoprobe::testing
