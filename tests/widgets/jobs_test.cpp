// Whole jobs, each through the real widgets from the start page.
#include <QDialog>
#include <QDoubleSpinBox>
#include <QInputDialog>
#include <QLineEdit>
#include <QListWidget>

#include "engine/base/files.h"
#include "engine/store/notes.h"
#include "tests/cli/program.h"
#include "tests/diagnose/planted_server.h"
#include "tests/receipts/regions.h"
#include "tests/support/mock_provider.h"
#include "tests/widgets/driver.h"
#include "widgets/charts/chart.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class JobsTest : public GuiTest {
    Q_OBJECT

    static QStringList steps(const Driver& window) {
        QStringList titles;
        for (const QListWidgetItem* item :
             window.find<QListWidget>("Slides").findItems("", Qt::MatchContains))
            titles.append(item->text());
        return titles;
    }

private slots:
    void sets_up_a_suite_and_calibrates_it() {
        Program project;
        std::atomic<bool> tested = false;
        const MockProvider provider([&](const MockRequest& request) {
            if (request.authorization != "Bearer sk-typed") return HttpResponse{401, {}, "{}"};
            return chat_reply(tested && request.prompt == "c7" && request.repeat % 2 == 0 ? "no"
                                                                                          : request.prompt);
        });
        std::string rows = "ticket,label\n";
        for (int number = 1; number <= 20; ++number)
            rows += "c" + std::to_string(number) + ",c" + std::to_string(number) + "\n";
        Driver window;
        window.click("New suite");
        window.choose("Provider", "openai");
        window.type("URL", to_qt(provider.url()));
        window.type("Key variable", "JOB_KEY");
        window.type("Price in", "1000");
        window.type("Price out", "2000");
        window.drop({project.write("tickets.csv", rows)});
        window.choose("Input column", "ticket");
        window.choose("Expected column", "label");
        window.type("Rollouts", "12");
        CHECK_CONTAINS(window.rows_of("Preview"), "ticket → prompt|label → expected\nc1|c1");
        QTRY_VERIFY_WITH_TIMEOUT(window.label("suite-status").startsWith("✓ Run would send 240 requests"),
                                 60'000);
        QVERIFY(window.label("suite-status").contains("costing"));

        window.click("Test route");
        window.settle();
        QVERIFY(window.label("route-note").contains("JOB_KEY"));
        window.on_dialog([](QWidget& dialog) {
            QTest::keyClicks(dialog.findChild<QLineEdit*>(), "sk-typed");
            QTest::keyClick(dialog.findChild<QLineEdit*>(), Qt::Key_Return);
        });
        window.click("Key…");
        window.wait_for([&] { return window.label("route-note").contains("holds until this window closes"); },
                        "the keychain");
        window.click("Test route");
        window.settle();
        QVERIFY(window.label("route-note").startsWith("ok") && provider.requests() == 1);
        tested = true;

        window.answer_with_file(project.path("isoprobe.yml"));
        window.click("Save and run");
        window.settle();
        QCOMPARE(window.label("verdict"), "Not gated");
        window.turn_to("Calibrate");
        auto& gate = window.find<QDoubleSpinBox>("Gate");
        QCOMPARE(gate.value(), 0.93);
        // 0.24% for the gate (by SciPy), 1% for the baseline, and 9.8% for spells that so few rollouts may
        // miss.
        QCOMPARE(window.label("false alarms"), "11.0%");
        window.settle();
        CHECK_CONTAINS(window.rows_of("The fixed and the sequential gate"), "eval --sequential");
        window.click_chart("Rollout pass rates", 0.995, 0.8);
        QCOMPARE(gate.value(), 1.0);
        QCOMPARE(window.label("drop caught"), "fails as it is");
        window.type("Gate", "0.9");
        window.click("Write to suite");
        window.turn_to("Suite");
        QCOMPARE(window.find<QLineEdit>("Pass rate").text(), "0.90");

        const std::string written = read_file(project.path("isoprobe.yml"));
        CHECK_CONTAINS(written, "dataset: tickets.csv");
        QCOMPARE(written.find("sk-typed"), std::string::npos);
        qputenv("JOB_KEY", "sk-typed");
        const Result in_ci = project.run({"eval"});
        QCOMPARE(in_ci.code, 0);
        CHECK_CONTAINS(in_ci.out, "Gate passed");
    }

    void runs_the_sequential_gate() {
        const MockProvider provider(echo);
        const Scratch project;
        const std::string suite = write_echo_suite(project, provider.route("us"), 40, "rollouts: 10");
        Driver window;
        window.open_file(suite);
        window.trigger("Run");
        window.settle();
        window.turn_to("Calibrate");
        window.click("Write to suite");
        window.trigger("Sequential gate");
        const int before = provider.requests();
        window.trigger("Run");
        window.settle();
        QCOMPARE(window.label("verdict"), "Gate passed");
        QVERIFY(provider.requests() - before < 200 && !window.shows("Pass rate by region"));
        QVERIFY(window.text_of("Sequential gate").contains("It does not rule out"));
    }

    void calibrates_json_with_no_labels_by_the_proposed_rules() {
        Program project;
        std::atomic<int> total = 5;
        const MockProvider provider([&](const MockRequest& request) {
            return chat_reply("{\"id\": " + std::to_string(request.repeat) +
                              ", \"total\": " + std::to_string(total) + "}");
        });
        const std::string suite = write_echo_suite(project, provider.route("us"), 12, "rollouts: 6");
        project.write("isoprobe.yml", replace_all(read_file(suite), "expected: text, ", ""));
        Driver window;
        window.open_file(suite);
        window.trigger("Run");
        window.settle();
        window.choose("Distribution of", "Fields");
        CHECK_TEXT(window.lanes("Variance distribution").lanes().lanes.at(0).name, "/id");
        window.choose("Distribution of", "Agreement");
        window.turn_to("Calibrate");
        window.click("Apply proposal");
        window.settle();
        QCOMPARE(window.find<QDoubleSpinBox>("Gate").value(), 0.98);
        window.click("Write to suite");
        CHECK_CONTAINS(read_file(suite), "level: json, fields: {/id: ignore}");
        QCOMPARE(project.run({"eval"}).code, 0);
        total = 50;
        CHECK_CONTAINS(project.run({"eval"}).out, "the answers changed: /total");
    }

    void goes_from_a_failed_gate_to_its_cause_and_exports_the_review() {
        const Scratch scratch;
        const PlantedServer calm({.logprobs = true}, 1),
            busy({.logprobs = true, .under_load = 0.7, .milliseconds = 3}, 1);
        const auto suite_on = [&](const PlantedServer& server) {
            scratch.write("cases.csv",
                          "text,label\nticket 1,right\nticket 2,right\nticket 3,right\nticket 4,right\n");
            return scratch.write(
                "isoprobe.yml",
                "function: f\nprompt: '{{text}}'\nsampling: {temperature: 0}\nroutes: [{name: eu, model: m, "
                "url: '" +
                    server.url() +
                    "'}]\nevals: [{dataset: cases.csv, expected: label, rollouts: 20, pass_rate: 0.95}]\n");
        };
        Driver window;
        window.answer_with_file(suite_on(calm));
        window.click("Open…");
        for (const char* verdict : {"Gate passed", "Gate failed"}) {
            window.trigger("Run");
            window.settle();
            QCOMPARE(window.label("verdict"), verdict);
            suite_on(busy);
        }
        const std::string bad = window.session().analysis()->path;
        CHECK_CONTAINS(window.label("sentence").toStdString(), "The cause is not known.");

        const int sent = busy.requests();
        window.click("Diagnose…");
        window.settle();
        QVERIFY(window.label("budget").startsWith("Budget: at most") && busy.requests() == sent);
        window.click("Start");
        window.settle();
        CHECK_TEXT(window.session().analysis()->path, bad);
        QCOMPARE(window.label("verdict"), "Gate failed");
        QVERIFY(window.label("sentence").endsWith("An experiment showed the cause: load changes the reply."));
        window.click_chart("Divergence attribution", 0.15, 0.4);
        QCOMPARE(pieces_on(window.find("Evidence"), theme::mark), (QStringList{"right", "other"}));
        const std::vector<Lane> arms = window.lanes("Arms").lanes().lanes;
        QVERIFY(arms.at(0).name == "alone" && arms[0].bar < 0.1 && arms.at(1).bar > 0.3);
        window.click("Close");

        window.turn_to("Incident review");
        window.type("New note", "Paged at <b>night</b>");
        window.press(Qt::Key_Return);
        CHECK_TEXT(read_notes(bad).at(0).text, "Paged at <b>night</b>");
        // Whether these few noisy replies date the change is a matter of luck.
        const QStringList slides = steps(window);
        QCOMPARE(slides.join('|').remove("When|"),
                 "What happened|How large|Why: eu|Examples|What to do|Notes");
        window.click("Present");
        window.settle();
        for (int step = 0; step < slides.indexOf("Why: eu"); ++step) window.press(Qt::Key_Right);
        window.press(Qt::Key_Escape);
        window.settle();
        QCOMPARE(window.label("headline"), "An experiment showed the cause: load changes the reply.");

        window.answer_with_file(scratch.path("review.html"));
        window.click("Export…");
        const std::string html = read_file(scratch.path("review.html"));
        for (const std::string& part : std::vector<std::string>{
                 "eu url: " + calm.url() + " → " + busy.url(), "more than the noise explains",
                 "load changes the reply", "The evidence is intact, and signed by a key you trust.",
                 "Paged at &lt;b&gt;night"})
            CHECK_CONTAINS(html, part);
    }

    void opens_a_colleagues_run_and_verifies_it() {
        Regions theirs;
        theirs.eu.serve("m2", "other");
        const Scratch mail;
        const std::string copy = mail.write("run.isoprobe", read_file(theirs.test()));
        const QByteArray their_home = qgetenv("XDG_CONFIG_HOME");
        qputenv("XDG_CONFIG_HOME", theirs.path("mine").c_str());
        Driver window;
        window.drop({copy});
        QVERIFY(!window.can("Run"));
        QVERIFY(!window.shows("Guard"));
        window.press(Qt::Key_6, Qt::ControlModifier);
        window.settle();
        QVERIFY(window.text_of("Verification").contains("Intact: 4 receipts") &&
                window.text_of("Verification").contains("NOT signed by a key you trust"));
        QVERIFY(!window.find<QLineEdit>("Reason").isEnabled());

        QCOMPARE(theirs.run({"receipts", to_qt(copy), "--out", "sent"}).code, 0);
        window.answer_with_file(theirs.path("sent/signer.pem"));
        window.click("Trust a key…");
        window.settle();
        QVERIFY(window.text_of("Verification").contains("Signed by a key you trust"));

        theirs.tamper(copy, "DELETE FROM observations WHERE route = 1");
        window.click("Verify");
        window.settle();
        QVERIFY(window.text_of("Verification").contains("NOT intact") &&
                window.text_of("Verification").contains("of route eu deleted"));
        window.turn_to("Incident review");
        window.press(Qt::Key_End);
        QCOMPARE(window.label("headline"), "The evidence is NOT intact.");
        qputenv("XDG_CONFIG_HOME", their_home);
    }

    void a_presenters_edits_stay_with_the_run() {
        const Scratch scratch;
        const MockProvider provider([](const MockRequest& request) {
            return chat_reply(request.prompt == "c2" ? "no" : request.prompt);
        });
        const std::string run = run_suite_at(
            write_echo_suite(scratch, provider.route("us"), 4, "rollouts: 3, pass_rate: 0.9"), "r.isoprobe");
        {
            Driver window;
            window.open_file(run);
            window.turn_to("Incident review");
            const auto edit = [&](const char* tool, const char* title, const char* text) {
                window.on_dialog([&](QWidget& dialog) {
                    window.type("Title", title);
                    window.type("Your text", text);
                    dynamic_cast<QDialog&>(dialog).accept();
                });
                window.click(tool);
                window.settle();
            };
            edit("Edit the slide", "The <b>outage", "Seen by SECRET");
            window.click("Move the slide down");
            window.find<QListWidget>("Slides").item(3)->setCheckState(Qt::Unchecked);
            window.settle();
            edit("Put a conclusion first", "", "Roll back.");
        }
        Driver window;
        window.open_file(run);
        window.turn_to("Incident review");
        QCOMPARE(steps(window).join('|'), "Conclusion|How large|The <b>outage|Why: us|Examples|What to do");
        QCOMPARE(window.label("headline"), "Roll back.");
        const auto exported = [&](const char* name) {
            window.answer_with_file(scratch.path(name));
            window.click("Export…");
            return QString::fromStdString(read_file(scratch.path(name)));
        };
        const QString html = exported("shown.html");
        QVERIFY(html.contains("Seen by SECRET") && html.contains("The &lt;b&gt;outage") &&
                !html.contains("<h2>Examples"));
        QVERIFY(html.contains("The evidence is intact"));
        window.trigger("Hide prompts and replies");
        window.settle();
        QVERIFY(
            !exported("hidden.html").contains(QRegularExpression("SECRET|outage|Roll back|<h2>Examples")));
    }

    void the_sample_incident_names_what_was_done_to_it() {
        Driver window;
        window.click("Sample incident");
        window.settle();
        QCOMPARE(window.label("verdict"), "Gate failed");
        const QString headline = window.label("sentence");
        QCOMPARE(headline,
                 "eu fell from 86% to 44% correct. An experiment showed the cause: decoding is not greedy.");
        QVERIFY(!window.shows("Guard"));
        window.click("Review");
        window.settle();
        QCOMPARE(window.label("headline"), "Gate failed. " + headline);
        QCOMPARE(steps(window).join('|'),
                 "What happened|How large|When|Why: eu|Why: asia|Examples|What to do");
        window.find<QListWidget>("Slides").setCurrentRow(static_cast<int>(steps(window).indexOf("Examples")));
        const QString first = window.text_of("Slide").section(' ', 0, 1);
        window.click_link("Slide", first);
        QVERIFY(window.shows("Variants") && window.shows(first));
    }
};

ISOPROBE_TEST(JobsTest)
#include "jobs_test.moc"
