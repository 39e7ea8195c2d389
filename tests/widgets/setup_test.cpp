#include <QAction>
#include <QApplication>
#include <QComboBox>
#include <QLabel>
#include <QMessageBox>
#include <QPushButton>
#include <filesystem>

#include "engine/probe/runner_checks.h"
#include "tests/support/mock_provider.h"
#include "tests/support/test.h"
#include "tests/support/tiny_model.h"
#include "widgets/main_window.h"
#include "widgets/pages/runner_page.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class DashboardSetupTest : public QObject {
    Q_OBJECT
    int argc_ = 1;
    char* argv_ = const_cast<char*>("setup");
    std::unique_ptr<QApplication> application_;
    Scratch scratch_;

    template <class Widget>
    static Widget* find(QWidget& window, const QString& name) {
        const QList<Widget*> all = window.findChildren<Widget*>();
        const auto found = std::ranges::find(all, name, &QWidget::accessibleName);
        return found == all.end() ? nullptr : *found;
    }

    static bool settles(const Session& session) {
        return QTest::qWaitFor([&] { return !session.busy(); }, 120'000);
    }

private slots:
    void initTestCase() {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        application_ = std::make_unique<QApplication>(argc_, &argv_);
    }

    void shows_the_cost_and_asks_before_running_a_suites_command() {
        const MockProvider provider(echo);
        MainWindow window;
        window.session().open(to_qt(write_echo_suite(
            scratch_,
            provider.route(
                "a", "price: {input: 1000, output: 2000}, key_command: [sh, -c, 'touch ran; echo k #<b>']"),
            9, "rollouts: 2")));
        QVERIFY(settles(window.session()));
        const auto says = [&](const char* text) {
            return std::ranges::any_of(window.findChildren<QLabel*>(),
                                       [&](const QLabel* label) { return label->text().contains(text); });
        };
        QVERIFY(says("18 requests, about 162 prompt tokens and up to 144 in reply, costing 0.16 to 0.45"));
        for (const QMessageBox::StandardButton answer : {QMessageBox::Cancel, QMessageBox::Yes}) {
            window.findChild<QAction*>("Run")->trigger();
            QTRY_VERIFY(window.findChild<QMessageBox*>() != nullptr);
            QVERIFY(says("touch ran; echo k #<b>") && !std::filesystem::exists(scratch_.path("ran")));
            window.findChild<QMessageBox*>()->button(answer)->click();
            QTRY_VERIFY(window.findChild<QMessageBox*>() == nullptr);
        }
        QVERIFY(settles(window.session()));
        QVERIFY(std::filesystem::exists(scratch_.path("ran")));
    }

    void runs_on_the_kernels_that_were_picked_and_replays_them() {
        write_tiny_model(scratch_.path("tiny"));
        Session session;
        RunnerPage page(session);
        session.open(to_qt(write_echo_suite(scratch_, "{name: own, local: {model: tiny, kernels: standard}}",
                                            2, "rollouts: 2")));
        QVERIFY(settles(session));
        QVERIFY(!find<QPushButton>(page, "Replay")->isEnabled());
        QTest::keyClick(find<QComboBox>(page, "Kernels of own"), Qt::Key_Down);
        session.run(false);
        QVERIFY(settles(session));
        QVERIFY(session.analysis()
                    ->evals[0]
                    .routes[0]
                    .served.at("fingerprint")
                    .begin()
                    ->first.ends_with("invariant-hopper"));
        find<QPushButton>(page, "Replay")->click();
        QTRY_VERIFY_WITH_TIMEOUT(
            find<QTextEdit>(page, "Replay")->toPlainText().contains("own: 4 equal, 0 different"), 60'000);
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
