// Llama 3.x, Qwen2.5 and Qwen3, as variations of the tiny checkpoint.
#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/runner/models/loaded_model.h"
#include "kernels/check/workload.h"
#include "tests/support/test.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::runner;
using namespace isoprobe::testing;

namespace {

struct Variation : Scratch {
    Variation() { write_tiny_model(path()); }

    void patch(const std::string& file, const std::string& changes) const {
        Json content = Json::parse(read_file(path(file)));
        content.merge_patch(Json::parse(changes));
        write(file, dump(content));
    }

    /// Gives each layer's attention these further vectors.
    void add_vectors(const std::map<std::string, int>& sizes) const {
        StoredTensors tensors = tiny_tensors();
        for (const auto& [suffix, size] : sizes) {
            for (const std::string layer : {"0", "1"}) {
                const std::string name = "model.layers." + layer + ".self_attn." + suffix;
                tensors[name] = seeded_tensor(name, {size});
            }
        }
        write("model.safetensors", as_safetensors(tensors));
    }

    LoadedModel load() const { return LoadedModel({.model = path(), .backend = {.device = "cpu"}}); }

    /// The first logits after the tokens 3 to 102, within bf16's error.
    void check_logits(const std::vector<double>& expected) const {
        std::vector<Token> tokens(100);
        std::iota(tokens.begin(), tokens.end(), 3);
        const LoadedModel loaded = load();
        const std::vector<float> logits = kernels::logits_amid(*loaded.model, tokens, {.largest_chunk = 50});
        const std::size_t last = logits.size() - loaded.config.shape.vocabulary;
        for (std::size_t i = 0; i < expected.size(); ++i) CHECK_NEAR(logits[last + i], expected[i], 0.1);
    }
};

}  // namespace

class FamiliesTest : public QObject {
    Q_OBJECT
private slots:
    // The logits in these three are those of transformers 5.27.1 at fp32, on the same files.
    void llama3_stretches_rope() {
        const Variation llama;
        llama.patch("config.json",
                    R"({"rope_scaling": {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1,
                                       "high_freq_factor": 4, "original_max_position_embeddings": 64}})");
        llama.check_logits({0.960, 0.600, -0.126, -0.091, -0.849, -0.342});
        llama.patch("config.json", R"({"rope_scaling": {"factor": null}})");
        CHECK_CONTAINS(input_error_of([&] { llama.load(); }), "the RoPE scaling has no factor");
    }

    void qwen2_adds_biases() {
        const Variation qwen;
        qwen.patch("config.json", R"({"model_type": "qwen2"})");
        qwen.add_vectors({{"q_proj.bias", 64}, {"k_proj.bias", 32}, {"v_proj.bias", 32}});
        qwen.check_logits({1.330, 0.372, -0.695, -2.722, -0.861, 1.337});
        qwen.patch("config.json", R"({"use_sliding_window": true})");
        CHECK_CONTAINS(input_error_of([&] { qwen.load(); }), "use_sliding_window true is not supported");
    }

    void qwen3_normalises_heads() {
        const Variation qwen;
        qwen.patch("config.json", R"({"model_type": "qwen3", "head_dim": 32})");
        qwen.add_vectors({{"q_norm.weight", 32}, {"k_norm.weight", 32}});
        qwen.check_logits({1.153, -0.753, -1.427, 0.117, -0.187, -0.241});
    }

    void shards_are_the_same_model() {
        const Variation model;
        const std::string whole = model.load().fingerprint;
        std::filesystem::remove(model.path("model.safetensors"));
        Json index;
        for (const auto& [name, tensor] : tiny_tensors()) {
            index["weight_map"][name] = name + ".safetensors";
            model.write(name + ".safetensors", as_safetensors({{name, tensor}}));
        }
        model.write("model.safetensors.index.json", dump(index));
        CHECK_TEXT(model.load().fingerprint, whole);

        const auto error_with = [&](const std::string& shard) {
            model.patch("model.safetensors.index.json",
                        R"({"weight_map": {"lm_head.weight": )" + shard + "}}");
            return input_error_of([&] { model.load(); });
        };
        CHECK_CONTAINS(error_with(R"("../x")"), "index.json:1: \"../x\" is not the name of a file beside it");
        CHECK_CONTAINS(error_with(R"("lost")"), "the model has no lost");
        CHECK_CONTAINS(error_with("null"), "it lists no tensor lm_head.weight");
    }

    void their_tokenizer_steps_are_applied() {
        const Variation model;
        const auto encode = [&](const char* text) {
            return Tokenizer(model.path("tokenizer.json")).encode(text);
        };
        model.patch("tokenizer.json", R"({"normalizer": {"type": "NFC"}})");
        QCOMPARE(encode("e\u0301"), encode("\u00e9"));

        model.patch("tokenizer.json", R"({"model": {"vocab": {"xyz": 270}}})");
        QCOMPARE(encode("xyz").size(), 3U);
        model.patch("tokenizer.json", R"({"model": {"ignore_merges": true}, "post_processor": {
            "type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "s"}}, {"Sequence": {"id": "A"}}],
            "special_tokens": {"s": {"ids": [1]}}}})");
        QCOMPARE(encode("xyz"), (std::vector{1, 270}));

        model.patch(
            "tokenizer.json",
            R"({"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "x"}}})");
        CHECK_CONTAINS(input_error_of([&] { encode(""); }), "pre_tokenizer");
    }
};

ISOPROBE_TEST(FamiliesTest)
#include "families_test.moc"
