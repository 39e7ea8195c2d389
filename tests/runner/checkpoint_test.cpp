#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/runner/models/loaded_model.h"
#include "engine/runner/models/safetensors.h"
#include "tests/runner/served.h"
#include "tests/support/test.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

/// A tiny checkpoint to damage.
struct Checkpoint : Scratch {
    Checkpoint() { write_tiny_model(path()); }

    /// Wants exit 2 and one line: the file, then `problem`, then a sentence of remedy.
    void check_refused(const std::string& problem) const {
        const Exit exit = run_serve({"--port=0", "--model", QString::fromStdString(path())});
        CHECK_CONTAINS(exit.errors, "error: " + path() + problem);
        CHECK_CONTAINS(exit.errors, ". ");
        QCOMPARE(std::ranges::count(exit.errors, '\n'), 1);
        QCOMPARE(exit.code, 2);
    }
};

void check_edit(const std::string& file, const char* from, const char* to, const std::string& problem) {
    const Checkpoint checkpoint;
    checkpoint.write(file, replace_all(read_file(checkpoint.path(file)), from, to));
    checkpoint.check_refused("/" + file + problem);
}

void check_content(const std::string& file, const std::string& bytes, const std::string& problem) {
    const Checkpoint checkpoint;
    checkpoint.write(file, bytes);
    checkpoint.check_refused("/" + file + problem);
}

}  // namespace

class CheckpointTest : public QObject {
    Q_OBJECT
private slots:
    void a_missing_file_is_named() {
        for (const std::string file : {"config.json", "tokenizer.json", "model.safetensors"}) {
            const Checkpoint checkpoint;
            std::filesystem::remove(checkpoint.path(file));
            checkpoint.check_refused(": the model has no " + file);
        }
        const Exit exit = run_serve({"--model", "./no/such/folder"});
        QCOMPARE(exit.code, 2);
        CHECK_CONTAINS(exit.errors, "neither a folder nor a Hugging Face model id");
    }

    void a_bad_config_is_refused_at_its_line() {
        const std::string file = "config.json";
        check_edit(file, "64,", "64,,", ":3: invalid JSON");
        check_edit(file, "64,", "-64,", ":3: hidden_size is not a whole number");
        check_edit(file, "64,", "18446744073709551615,", ":3: hidden_size is not a whole number");
        check_edit(file, "128,", "100,", ": the MLP size is 100, not a multiple of 16");
        check_edit(file, "hidden_size", "width", ": hidden_size is missing");
        check_edit(file, "llama", "gpt2", ":6: the architecture \"gpt2\" is not supported");
        check_edit(file, "id\": 2", "id\": 272", ":2: eos_token_id is not a token");
        check_edit(file, "{", R"({"hidden_act": "gelu",)", ":1: hidden_act \"gelu\" is not supported");
        check_edit(file, "{", R"({"quantization_config": {},)",
                   ":1: quantization_config {} is not supported");
        check_edit(file, "{", R"({"rope_scaling": {"type": "yarn"},)",
                   ":1: the RoPE scaling \"yarn\" is not");
        check_edit(file, "{", R"({"rope_scaling": {"type": "yarn"}, "rope_parameters": {},)",
                   ":1: it has both rope_parameters and");
        check_content(file, "[]", ":1: this is not a JSON object");
        check_content("generation_config.json", "{\n\"top_p\": \"x\"}", ":2: top_p is not a number");
    }

    void a_config_means_what_it_does_in_transformers() {
        const Checkpoint checkpoint;
        checkpoint.write("config.json",
                         replace_all(read_file(checkpoint.path("config.json")), "llama", "qwen3"));
        checkpoint.write("generation_config.json", R"({"top_k": -1})");
        const auto config = runner::read_checkpoint_config(runner::ModelFiles(checkpoint.path(), "main", {}));
        QCOMPARE(config.shape.head_dim, 128);
        QCOMPARE(config.default_sampling.top_k, 0);
    }

    void a_stored_output_matrix_wins_over_tying_only_if_it_differs() {
        const Checkpoint checkpoint;
        Json config = Json::parse(read_file(checkpoint.path("config.json")));
        config["tie_word_embeddings"] = true;
        checkpoint.write("config.json", dump(config));
        StoredTensors tensors = tiny_tensors();
        const StoredTensor embedding = tensors.at("model.embed_tokens.weight");
        for (const bool is_same : {true, false}) {
            tensors["lm_head.weight"] = is_same ? embedding : seeded_tensor("another", embedding.shape);
            checkpoint.write("model.safetensors", as_safetensors(tensors));
            QCOMPARE(runner::LoadedModel({.model = checkpoint.path()}).config.shape.tied_embedding, is_same);
        }
    }

    void a_tokenizer_that_would_split_otherwise_is_refused() {
        const std::string file = "tokenizer.json";
        check_edit(file, "\"BPE\"", "\"Unigram\"", ":19: the tokenizer's model \"Unigram\" is not supported");
        check_edit(file, "\"h e\"", "\"h x\"", ":20: the merge \"h x\" is not in the vocabulary");
        check_edit(file, "\"ByteLevel\"", "\"Metaspace\"", ":304: the tokenizer's pre_tokenizer");
        check_edit(file, "null", R"({"type": "Lowercase"})", ":303: the tokenizer's normalizer");
        check_edit(file, "\"id\": 2,", R"("id": 2, "lstrip": true,)", ":2: the tokenizer's added_tokens");
        check_edit(file, "\"id\": 2,", "\"id\": 300,", ": it has 301 tokens, and the model only 272");
        check_edit(file, "\"id\": 2,", "\"id\": 18446744073709551615,",
                   ":32: the token \"<|im_end|>\" has no");
    }

    void damaged_weights_are_refused() {
        const std::string file = "model.safetensors";
        const std::string whole = as_safetensors(tiny_tensors());
        check_content(file, "", ": the file is damaged: it has no safetensors header");
        check_content(file, "<!DOCTYPE html>", ": the file is damaged: it has no safetensors header");
        check_content(file, "version https://git-lfs.github.com/spec/v1", ": this is a Git LFS pointer");
        check_content(file, whole.substr(0, whole.size() - 1), ": the file is damaged: its header lists");
        check_edit(file, "{\"lm_head", "[\"lm_head", ": invalid JSON");
        check_edit(file, "[0,", "[2,", ": the file is damaged: its tensors overlap or leave a gap");
        check_edit(file, "\"shape\"", "\"shope\"", ": the file is damaged: tensor \"lm_head.weight\" has no");
    }

    void a_tensor_that_does_not_fit_is_named() {
        const auto check = [](const StoredTensor& norm, const std::string& problem) {
            StoredTensors tensors = tiny_tensors();
            tensors["model.norm.weight"] = norm;
            check_content("model.safetensors", as_safetensors(tensors), problem);
        };
        const std::string zeros(128, '\0');
        check({"BF16", {2, 32}, zeros},
              ": model.norm.weight has shape [2, 32], and config.json calls for [64]");
        check({"I16", {64}, zeros}, ": model.norm.weight is stored as \"I16\"");
        check({"F32", {64}, zeros}, ": the file is damaged: model.norm.weight does not fill its offsets");
        check({"F16", {64}, std::string(128, '\x7e')},
              ": the file is damaged: model.norm.weight holds a value");
        check_edit("model.safetensors", "lm_head", "lm_tail", ": it has no tensor lm_head.weight");
    }

    void wider_types_are_rounded_to_bf16() {
        const Scratch scratch;
        const StoredTensors tensors{{"half", {"F16", {3}, std::string("\x00\xbe\x01\x00\xff\x7b", 6)}},
                                    {"single", {"F32", {1}, std::string("\x01\x80\x80\x3f", 4)}}};
        const runner::SafetensorsFile file(scratch.write("weights", as_safetensors(tensors)));
        QCOMPARE(file.read("half", {3}), (std::vector<kernels::Bf16>{0xbfc0, 0x3380, 0x4780}));
        QCOMPARE(file.read("single", {1}), std::vector<kernels::Bf16>{0x3f81});
    }

    void an_unknown_template_leaves_only_raw_completions() {
        const Checkpoint checkpoint;
        checkpoint.write("chat_template.jinja", "{% include 'other' %}");
        const Served server(checkpoint.path());
        const std::string body = R"({"prompt": "a", "messages": [{"role": "user", "content": "a"}]})";
        CHECK_CONTAINS(server.post("/v1/chat/completions", body).body, "its chat template cannot be read");
        QCOMPARE(server.post("/v1/completions", body).status, 200);
    }
};

ISOPROBE_TEST(CheckpointTest)
#include "checkpoint_test.moc"
