#include "kernels/cpu/encoder.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "kernels/cpu/panel_matrix.h"
#include "kernels/model/attention.h"
#include "kernels/model/exact_math.h"
#include "kernels/model/thread_pool.h"

namespace isoprobe::kernels {
namespace {

using Rows = std::vector<float>;

/// By its series, since libm's bits differ between versions.
double exact_erf(double x) {
    if (!(std::abs(x) < 6)) return x > 0 ? 1 : -1;
    double sum = 0;
    double term = x;
    for (int n = 1; sum + term != sum; ++n) {
        sum += term;
        term *= 2 * x * x / (2 * n + 1);
    }
    return 2 * std::numbers::inv_sqrtpi * exact_exp(-x * x) * sum;
}

/// GELU of every bf16 value.
std::vector<float> gelu_table() {
    std::vector<float> table(1U << 16U);
    for (std::size_t bits = 0; bits < table.size(); ++bits) {
        const double x = to_float(static_cast<Bf16>(bits));
        table[bits] = static_cast<float>(x / 2 * (1 + exact_erf(x / std::numbers::sqrt2)));
    }
    return table;
}

float exact_tanh(float x) {
    return static_cast<float>(1 - 2 / (1 + exact_exp(2.0 * std::clamp(x, -40.0F, 40.0F))));
}

const EncoderConfig& validated(const EncoderConfig& config) {
    const auto fits = [](int size, int most) { return size > 0 && size <= most; };
    if (!fits(config.layers, 256) || !fits(config.hidden, 1 << 14) || !fits(config.mlp, 1 << 16) ||
        !fits(config.heads, config.hidden) || config.hidden % config.heads != 0 ||
        !fits(config.labels, 1024) || config.most_tokens() < 16 || config.most_tokens() > 1 << 14)
        throw std::invalid_argument("its sizes are out of range");
    return config;
}

}  // namespace

class Encoder::Pass {
public:
    Pass(const EncoderConfig& config, const WeightSource& weights, const CpuOptions& options)
        : config_(validated(config)),
          width_(config.hidden),
          instructions_(*options.instructions),
          pool_(options.threads) {
        const auto dense = [&](const std::string& name, int outputs, int inputs) {
            return Dense{std::make_unique<PanelMatrix>(weights(name + ".weight", {outputs, inputs}), outputs,
                                                       inputs, instructions_.lanes, arena_),
                         to_floats(weights(name + ".bias", {outputs}))};
        };
        const auto norm = [&](const std::string& owner) {
            return Norm{to_floats(weights(owner + "LayerNorm.weight", {width_})),
                        to_floats(weights(owner + "LayerNorm.bias", {width_}))};
        };
        const std::string embeddings = "roberta.embeddings.";
        words_ = weights(embeddings + "word_embeddings.weight", {config.vocabulary, width_});
        positions_ = weights(embeddings + "position_embeddings.weight", {config.positions, width_});
        token_type_ = weights(embeddings + "token_type_embeddings.weight", {config.token_types, width_});
        embedding_norm_ = norm(embeddings);
        for (int index = 0; index < config.layers; ++index) {
            const std::string layer = "roberta.encoder.layer." + std::to_string(index) + ".";
            layers_.push_back({dense(layer + "attention.self.query", width_, width_),
                               dense(layer + "attention.self.key", width_, width_),
                               dense(layer + "attention.self.value", width_, width_),
                               dense(layer + "attention.output.dense", width_, width_),
                               norm(layer + "attention.output."),
                               dense(layer + "intermediate.dense", config.mlp, width_),
                               dense(layer + "output.dense", width_, config.mlp), norm(layer + "output.")});
        }
        pooler_ = dense("classifier.dense", width_, width_);
        head_ = dense("classifier.out_proj", config.labels, width_);
    }

    std::vector<std::vector<float>> classify(const std::vector<std::vector<Token>>& sequences) {
        std::vector<std::ptrdiff_t> starts{0};
        for (const std::vector<Token>& tokens : sequences)
            starts.push_back(starts.back() + std::ssize(tokens));
        Rows state = embed(sequences);
        for (const Layer& layer : layers_) {
            Rows mixed = attend(project(state, layer.query), project(state, layer.key),
                                project(state, layer.value), starts);
            if (&layer == &layers_.back()) {  // only each first token is classified
                state = first_rows(state, starts);
                mixed = first_rows(mixed, starts);
            }
            add_and_normalise(state, project(mixed, layer.mix), layer.after_attention);
            Rows wide = project(state, layer.up);
            for (float& value : wide) value = gelu_[to_bf16(value)];
            add_and_normalise(state, project(wide, layer.down), layer.after_mlp);
        }
        Rows pooled = project(state, pooler_);
        for (float& value : pooled) value = exact_tanh(value);
        const Rows all = project(pooled, head_);
        std::vector<std::vector<float>> logits;
        for (auto row = all.begin(); row != all.end(); row += config_.labels)
            logits.emplace_back(row, row + config_.labels);
        return logits;
    }

private:
    struct Dense {
        std::unique_ptr<PanelMatrix> matrix;
        std::vector<float> bias;
    };
    struct Norm {
        std::vector<float> gain, bias;
    };
    struct Layer {
        Dense query, key, value, mix;
        Norm after_attention;
        Dense up, down;
        Norm after_mlp;
    };

    Rows embed(const std::vector<std::vector<Token>>& sequences) const {
        Rows words, places;
        for (const std::vector<Token>& tokens : sequences) {
            if (tokens.empty() || std::ssize(tokens) > config_.most_tokens())
                throw std::invalid_argument("a sequence does not fit the encoder");
            std::size_t position = config_.first_position;
            for (const std::size_t token : tokens) {
                for (int i = 0; i < width_; ++i) {
                    words.push_back(to_float(words_.at(token * width_ + i)) + to_float(token_type_[i]));
                    places.push_back(to_float(positions_[position * width_ + i]));
                }
                ++position;
            }
        }
        add_and_normalise(words, places, embedding_norm_);
        return words;
    }

    Rows first_rows(const Rows& rows, const std::vector<std::ptrdiff_t>& starts) const {
        Rows firsts;
        for (std::size_t index = 0; index + 1 < starts.size(); ++index)
            firsts.insert(firsts.end(), rows.begin() + starts[index] * width_,
                          rows.begin() + (starts[index] + 1) * width_);
        return firsts;
    }

    Rows project(const Rows& in, const Dense& dense) {
        const PanelMatrix& matrix = *dense.matrix;
        const int rows = static_cast<int>(in.size() / matrix.inputs);
        Rows out(static_cast<std::size_t>(rows) * matrix.outputs);
        const int tasks = std::min(matrix.panels, 2 * pool_.threads());
        pool_.run(tasks, [&](int task) {
            instructions_.matmul({in.data(), rows, matrix.inputs, matrix.outputs, matrix.first_word(0),
                                  matrix.panels * task / tasks, matrix.panels * (task + 1) / tasks,
                                  out.data(), Precision::Float32, Write::Replace});
        });
        for (std::size_t row = 0; row < out.size(); row += matrix.outputs) {
            for (int i = 0; i < matrix.outputs; ++i) out[row + i] += dense.bias[i];
        }
        return out;
    }

    void add_and_normalise(Rows& state, const Rows& added, const Norm& norm) const {
        for (std::size_t start = 0; start < state.size(); start += width_) {
            float* row = &state[start];
            double sum = 0;
            double squares = 0;
            for (int i = 0; i < width_; ++i) {
                row[i] += added[start + i];
                sum += row[i];
                squares += double(row[i]) * row[i];
            }
            const double mean = sum / width_;
            const double inverse = 1 / std::sqrt(squares / width_ - mean * mean + config_.norm_epsilon);
            for (int i = 0; i < width_; ++i)
                row[i] = static_cast<float>((row[i] - mean) * inverse) * norm.gain[i] + norm.bias[i];
        }
    }

    Rows attend(const Rows& queries, const Rows& keys, const Rows& values,
                const std::vector<std::ptrdiff_t>& starts) {
        Rows mixed(queries.size());
        pool_.run(static_cast<int>(starts.size() - 1) * config_.heads, [&](int task) {
            const int sequence = task / config_.heads;
            const std::ptrdiff_t at =
                starts[sequence] * width_ + std::ptrdiff_t{task % config_.heads} * (width_ / config_.heads);
            attend_head(&queries[at], &keys[at], &values[at], starts[sequence + 1] - starts[sequence],
                        &mixed[at]);
        });
        return mixed;
    }

    /// Each inner loop runs across its sums, so a compiler that vectorises it changes no bit.
    void attend_head(const float* queries, const float* keys, const float* values, std::ptrdiff_t tokens,
                     float* out) const {
        const int size = width_ / config_.heads;
        std::vector<float> keys_by_dimension(size * tokens), scores(tokens), odds(tokens);
        for (std::ptrdiff_t key = 0; key < tokens; ++key) {
            for (int i = 0; i < size; ++i) keys_by_dimension[i * tokens + key] = keys[key * width_ + i];
        }
        for (std::ptrdiff_t query = 0; query < tokens; ++query, out += width_) {
            std::ranges::fill(scores, 0.0F);
            for (int i = 0; i < size; ++i) {
                const float scaled =
                    queries[query * width_ + i] * (1.0F / std::sqrt(static_cast<float>(size)));
                for (std::ptrdiff_t key = 0; key < tokens; ++key)
                    scores[key] += scaled * keys_by_dimension[i * tokens + key];
            }
            instructions_.relative_odds(scores.data(), static_cast<int>(tokens), std::ranges::max(scores), 1,
                                        odds.data());
            float total = 0;
            for (std::ptrdiff_t key = 0; key < tokens; ++key) {
                const float weight = odds[key];
                total += weight;
                for (int i = 0; i < size; ++i) out[i] += weight * values[key * width_ + i];
            }
            for (int i = 0; i < size; ++i) out[i] /= total;
        }
    }

    EncoderConfig config_;
    int width_;
    const InstructionSet& instructions_;
    HostArena arena_;
    std::vector<float> gelu_ = gelu_table();
    std::vector<Bf16> words_, positions_, token_type_;
    Norm embedding_norm_;
    std::vector<Layer> layers_;
    Dense pooler_, head_;
    ThreadPool pool_;
};

Encoder::Encoder(const EncoderConfig& config, const WeightSource& weights, const CpuOptions& options)
    : pass_(std::make_unique<Pass>(config, weights, options)) {}

Encoder::~Encoder() = default;

std::vector<std::vector<float>> Encoder::classify(const std::vector<std::vector<Token>>& sequences) {
    return pass_->classify(sequences);
}

}  // namespace isoprobe::kernels
