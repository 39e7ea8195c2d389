#include "tests/support/tiny_model.h"

#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "kernels/model/model.h"
#include "kernels/reference/reference_backend.h"

namespace isoprobe::testing {
namespace {

constexpr kernels::ModelConfig tiny_shape{.layers = 2,
                                          .hidden = 64,
                                          .mlp = 128,
                                          .heads = 2,
                                          .kv_heads = 1,
                                          .head_dim = 32,
                                          .vocabulary = 272,
                                          .context = 1024};

constexpr const char* chatml =
    "{% for message in messages %}"
    "{{'<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>' + '\n'}}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}";

Json tiny_tokenizer() {
    Json vocabulary;
    Json added;
    for (const char* text : {"<|endoftext|>", "<|im_start|>", "<|im_end|>"}) {
        vocabulary[text] = added.size();
        added.push_back({{"id", added.size()}, {"content", text}, {"special", true}});
    }
    const auto add = [&](const std::string& spelling) { vocabulary.emplace(spelling, vocabulary.size()); };
    for (int byte = 0, next_stand_in = 256; byte < 256; ++byte) {
        const bool visible = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
        const int code = visible ? byte : next_stand_in++;
        add(code < 128
                ? std::string{static_cast<char>(code)}
                : std::string{static_cast<char>(0xc0 + code / 64), static_cast<char>(0x80 + code % 64)});
    }
    const std::vector<std::string> merges{"h e", "Ġ t", "Ġt he", "t h", "a a", "aa aa", "Ċ Ċ", "1 2", "Ã ©"};
    for (std::string merge : merges) add(merge.erase(merge.find(' '), 1));
    return {{"added_tokens", added},
            {"normalizer", nullptr},
            {"pre_tokenizer", {{"type", "ByteLevel"}, {"add_prefix_space", false}}},
            {"model", {{"type", "BPE"}, {"vocab", vocabulary}, {"merges", merges}}}};
}

}  // namespace

StoredTensor seeded_tensor(const std::string& name, const std::vector<int>& shape) {
    const std::vector<kernels::Bf16> values = kernels::seeded_weights(1)(name, shape);
    return {"BF16", shape, {reinterpret_cast<const char*>(values.data()), 2 * values.size()}};
}

StoredTensors tiny_tensors() {
    StoredTensors tensors;
    const auto record = [&](const std::string& name, const std::vector<int>& shape) {
        tensors[name] = seeded_tensor(name, shape);
        return std::vector<kernels::Bf16>(tensors[name].bytes.size() / 2);
    };
    const kernels::Model asks_for_each(tiny_shape, record, kernels::make_reference_backend(), {1, 1, 1});
    return tensors;
}

std::string as_safetensors(const StoredTensors& tensors) {
    Json entries;
    std::string data;
    for (const auto& [name, tensor] : tensors) {
        entries[name] = {{"dtype", tensor.type},
                         {"shape", tensor.shape},
                         {"data_offsets", {data.size(), data.size() + tensor.bytes.size()}}};
        data += tensor.bytes;
    }
    const std::string header = dump(entries);
    const std::uint64_t size = header.size();
    return std::string(reinterpret_cast<const char*>(&size), sizeof size) + header + data;
}

std::string write_tiny_model(const std::string& folder) {
    const Json config = {{"model_type", "llama"},
                         {"num_hidden_layers", tiny_shape.layers},
                         {"hidden_size", tiny_shape.hidden},
                         {"intermediate_size", tiny_shape.mlp},
                         {"num_attention_heads", tiny_shape.heads},
                         {"num_key_value_heads", tiny_shape.kv_heads},
                         {"vocab_size", tiny_shape.vocabulary},
                         {"max_position_embeddings", tiny_shape.context},
                         {"rms_norm_eps", 1e-5},
                         {"eos_token_id", 2}};
    std::filesystem::create_directories(folder);
    write_file(folder + "/config.json", config.dump(1));
    write_file(folder + "/tokenizer.json", tiny_tokenizer().dump(1));
    write_file(folder + "/tokenizer_config.json", dump(Json{{"chat_template", chatml}}));
    write_file(folder + "/model.safetensors", as_safetensors(tiny_tensors()));
    return folder;
}

}  // namespace isoprobe::testing
