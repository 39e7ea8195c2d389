#include "kernels/check/trace.h"

#include "kernels/check/workload.h"
#include "kernels/cpu/cpu_backend.h"
#include "tests/support/test.h"

using namespace isoprobe::kernels;

namespace {

/// The invariant kernels, but in a batch the last value of layer 1's attention is three steps off.
class SlippingBackend final : public Backend {
public:
    void begin_pass(const Batch& batch) override { inner_->begin_pass(*(batch_ = &batch)); }
    void attend(const Tensor& qkv, const KvCache& cache, int layer, Tensor& out) override {
        inner_->attend(qkv, cache, layer, out);
        if (layer != 1 || batch_->page_table_starts.back() == 0) return;
        std::vector<float> values = read(out, batch_->rows());
        values.back() = to_float(static_cast<Bf16>(to_bf16(values.back()) + 3));
        write(out, values);
    }

    BackendInfo info() const override { return inner_->info(); }
    std::unique_ptr<Matrix> make_matrix(std::span<const Bf16> weights, int outputs, int inputs) override {
        return inner_->make_matrix(weights, outputs, inputs);
    }
    std::unique_ptr<Tensor> make_tensor(int rows, int width, Precision precision) override {
        return inner_->make_tensor(rows, width, precision);
    }
    std::unique_ptr<KvCache> make_cache(const ModelConfig& config, int pages) override {
        return inner_->make_cache(config, pages);
    }
    void write(Tensor& tensor, std::span<const float> values) override { inner_->write(tensor, values); }
    std::vector<float> read(const Tensor& tensor, int rows) override { return inner_->read(tensor, rows); }
    void embed(const Matrix& table, Tensor& out) override { inner_->embed(table, out); }
    void rms_norm(const Tensor& in, int rows, const Tensor& gain, float epsilon, Tensor& out) override {
        inner_->rms_norm(in, rows, gain, epsilon, out);
    }
    void project(const Tensor& in, int rows, const Matrix& weights, Write write, Tensor& out) override {
        inner_->project(in, rows, weights, write, out);
    }
    void rotate_and_cache(Tensor& qkv, const HeadParameters& heads, const Tensor& rope, KvCache& cache,
                          int layer) override {
        inner_->rotate_and_cache(qkv, heads, rope, cache, layer);
    }
    void activate(const Tensor& gate_up, int rows, Tensor& out) override {
        inner_->activate(gate_up, rows, out);
    }
    void scale(const Tensor& in, int rows, float factor, Write write, Tensor& out) override {
        inner_->scale(in, rows, factor, write, out);
    }
    void begin_experts(std::span<const RoutedRow> routed) override { inner_->begin_experts(routed); }
    void gather_routed_rows(const Tensor& in, int first, int count, Tensor& out) override {
        inner_->gather_routed_rows(in, first, count, out);
    }
    void add_routed_rows(const Tensor& in, int first, int count, Tensor& sums) override {
        inner_->add_routed_rows(in, first, count, sums);
    }
    void gather_logit_rows(const Tensor& in, Tensor& out) override { inner_->gather_logit_rows(in, out); }
    std::vector<Choice> choose(const Tensor& logits, std::span<const Draw> draws) override {
        return inner_->choose(logits, draws);
    }

private:
    std::unique_ptr<Backend> inner_ = make_invariant_cpu_backend({});
    const Batch* batch_ = nullptr;
};

}  // namespace

class TraceTest : public QObject {
    Q_OBJECT

    static BatchTrace traced(std::unique_ptr<Backend> backend) {
        Model model(awkward_shape, seeded_weights(1), std::move(backend), {128, 8, 64});
        return trace_batching(model, seeded_tokens(1, 70, awkward_shape.vocabulary), {4, 7});
    }

private slots:
    void names_the_operation_and_size_of_a_planted_slip() {
        const BatchTrace trace = traced(std::make_unique<SlippingBackend>());
        const std::vector<OperationGap>& gaps = trace.first.value().operations;
        const auto first =
            std::ranges::find_if(gaps, [](const OperationGap& gap) { return gap.differing > 0; });
        QVERIFY(first->layer == 1 && first->operation == "attention" && first->differing == 1 &&
                first->most_ulps == 3);
        QCOMPARE(trace.first->position, 63);
        QCOMPARE(trace.growth.value().position, 69);
        CHECK_TEXT(trace.growth->operations.back().operation, "logits");
    }

    void finds_nothing_under_the_invariant_kernels() {
        const BatchTrace trace = traced(make_invariant_cpu_backend({2}));
        QVERIFY(!trace.first && trace.tokens.size() == 4);
        QCOMPARE(trace.operations_compared, 19 + 4 * 21);
    }

    void counts_steps_across_zero_and_in_each_type() {
        QCOMPARE(ulps_between(1, 1 + 0x1p-7F, Precision::Bfloat16), 1);
        QCOMPARE(ulps_between(1, 1 + 0x1p-7F, Precision::Float32), 65536);
        QCOMPARE(ulps_between(-0x1p-149F, 0x1p-149F, Precision::Float32), 2);
    }
};

ISOPROBE_TEST(TraceTest)
#include "trace_test.moc"
