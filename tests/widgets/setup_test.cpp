#include <QLabel>
#include <QMessageBox>
#include <QPushButton>
#include <filesystem>

#include "engine/workflows/runner_checks.h"
#include "tests/support/mock_provider.h"

#include "tests/support/tiny_model.h"
#include "tests/widgets/driver.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class DashboardSetupTest : public GuiTest {
    Q_OBJECT
    Scratch scratch_;

private slots:
    void shows_the_cost_and_asks_before_running_a_suites_command() {
        const MockProvider provider(echo);
        Driver window;
        window.open_file(write_echo_suite(
            scratch_,
            provider.route(
                "a", "price: {input: 1000, output: 2000}, key_command: [sh, -c, 'touch ran; echo k #<b>']"),
            9, "rollouts: 2"));
        const auto says = [&](const char* text) {
            return std::ranges::any_of(window.findChildren<QLabel*>(),
                                       [&](const QLabel* label) { return label->text().contains(text); });
        };
        QVERIFY(says("18 requests, about 162 prompt tokens and up to 144 in reply, costing 0.16 to 0.45"));
        for (const QMessageBox::StandardButton answer : {QMessageBox::Cancel, QMessageBox::Yes}) {
            window.trigger("Run");
            window.settle();
            QVERIFY(says("touch ran; echo k #<b>") && !std::filesystem::exists(scratch_.path("ran")));
            window.findChild<QMessageBox*>()->button(answer)->click();
            QTRY_VERIFY(window.findChild<QMessageBox*>() == nullptr);
        }
        window.settle();
        QVERIFY(std::filesystem::exists(scratch_.path("ran")));
    }

    void runs_on_the_kernels_that_were_picked_and_replays_them() {
        write_tiny_model(scratch_.path("tiny"));
        Driver window;
        window.open_file(write_echo_suite(scratch_, "{name: own, local: {model: tiny, kernels: standard}}", 2,
                                          "rollouts: 2"));
        window.turn_to("Local runner");
        QVERIFY(!window.find<QPushButton>("Replay").isEnabled());
        window.choose("Kernels of own", "replay hopper");
        window.trigger("Run");
        window.settle();
        QVERIFY(window.session()
                    .analysis()
                    ->evals[0]
                    .routes[0]
                    .served.at("fingerprint")
                    .begin()
                    ->first.ends_with("invariant-hopper"));
        window.turn_to("Local runner");
        window.click("Replay");
        window.settle();
        QVERIFY(window.text_of("Replay").contains("own: 4 equal, 0 different"));
    }

    void the_lab_takes_a_gpu_only_where_one_passes_its_check() {
        qputenv("ISOPROBE_CUDA_LIBRARY", scratch_.path("absent.so").c_str());
        QCOMPARE(load_lab().routes.size(), 5U);
        qputenv("ISOPROBE_CUDA_LIBRARY", program_path("../test-bin/libemulated_cuda.so").c_str());
        const Suite lab = load_lab();
        CHECK_TEXT(
            lab.routes.at(5).name + " " + lab.routes.at(6).name + " " + lab.routes[6].local.at("device"),
            "gpu-invariant gpu-standard cuda");
    }
};

ISOPROBE_TEST(DashboardSetupTest)
#include "setup_test.moc"
