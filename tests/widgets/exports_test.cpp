#include <sys/xattr.h>

#include <QMessageBox>
#include <QProcess>
#include <QStandardPaths>
#include <QTimer>
#include <QXmlStreamReader>
#include <filesystem>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/store/audit_record.h"
#include "engine/store/notes.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"
#include "tests/widgets/driver.h"
#include "widgets/models/theme.h"
#include "widgets/state/memory.h"
#include "widgets/state/sample_incident.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class ExportsTest : public GuiTest {
    Q_OBJECT
    Scratch scratch_;
    std::string bad_;

    /// With no environment at all, so no display.
    int exported(const std::string& name, const QStringList& flags = {}, const std::string& run = "") const {
        Program gui;
        gui.process = std::make_unique<QProcess>();
        gui.process->setProcessEnvironment(QProcessEnvironment());
        gui.process->start(
            to_qt(program_path("isoprobe-gui")),
            QStringList{to_qt(run.empty() ? bad_ : run), "--export", to_qt(scratch_.path(name))} + flags);
        return gui.finish().code;
    }

    /// As another reader finds it: Poppler for a PDF, and an XML parser for an SVG.
    std::string text_in(const std::string& name) const {
        if (name.ends_with(".pdf")) {
            QProcess process;
            process.start("pdftotext", {to_qt(scratch_.path(name)), "-"});
            process.waitForFinished();
            return process.readAll().toStdString();
        }
        if (!name.ends_with(".svg")) return read_file(scratch_.path(name));
        QXmlStreamReader xml(QByteArray::fromStdString(read_file(scratch_.path(name))));
        QString text;
        while (!xml.atEnd())
            text += xml.readNext() == QXmlStreamReader::Characters ? xml.text().toString() : "";
        return (xml.hasError() ? xml.errorString() : text).toStdString();
    }

private slots:
    void initTestCase() {
        if (QStandardPaths::findExecutable("pdftotext").isEmpty())
            skip_all("pdftotext, of poppler-utils, is not installed");
        std::atomic<bool> broken = false;
        const MockProvider provider([&](const MockRequest& request) {
            if (broken && request.prompt.ends_with("c3") && request.repeat == 6)
                return HttpResponse{400, {}, R"({"error":"no SECRET"})"};
            return chat_reply(broken && request.prompt.ends_with("c2") ? "SECRET <script>"
                                                                       : request.prompt.substr(7));
        });
        const std::string suite =
            write_echo_suite(scratch_, provider.route("'=<i>us'"), 20, "rollouts: 6, pass_rate: 0.99");
        write_file(suite, replace_all(read_file(suite), "'{{text}}'", "'SECRET {{text}}'"));
        run_suite_at(suite, "good.isoprobe");
        broken = true;
        write_file(suite, replace_all(read_file(suite), "SECRET ", "SECRET:"));
        add_note(bad_ = run_suite_at(suite, "bad.isoprobe"), "It said SECRET");
    }

    void writes_a_page_as_png_at_twice_its_size() {
        const std::string released =
            scratch_.write("old/r.isoprobe", read_file(source_path("tests/store/format-1.isoprobe")));
        QCOMPARE(exported("d.png", {"--size", "1280x720"}, released), 0);
        const QImage image(to_qt(scratch_.path("d.png")));
        QCOMPARE(image.size(), QSize(2560, 1440));
        int bar_pixels = 0;  // the charts must have been laid out and drawn
        for (int y = 0; y < image.height(); y += 4) {
            for (int x = 0; x < image.width(); x += 4)
                bar_pixels += int{image.pixelColor(x, y) == theme::route_colour(1).shown()};
        }
        QVERIFY(bar_pixels > 50);
    }

    void writes_a_chart_as_vectors_with_its_axis_title() {
        QCOMPARE(exported("c.svg", {"--panel", "variance-distribution"}), 0);
        CHECK_CONTAINS(text_in("c.svg"), "Pass rate of a rollout");
        CHECK_CONTAINS(text_in("c.svg"), "=<i>us");
        QCOMPARE(read_file(scratch_.path("c.svg")).find("<image"), std::string::npos);
    }

    void writes_exactly_the_rows_on_screen() {
        Driver window;
        window.open_file(bad_);
        window.choose("Show", "Some reply fails");
        window.answer_with_file(scratch_.path("rows"));
        window.click("Export Cases by route");
        CHECK_TEXT(
            text_in("rows.csv"),
            "\"Case\",\"Variants\",\"Passed\",\"'=<i>us\"\r\n\"2  SECRET:c2\",1,\"0 of 6\",\"A ×6\"\r\n");
        QCOMPARE(exported("rates.csv", {"--panel", "pass-rate-by-region"}), 0);
        CHECK_CONTAINS(text_in("rates.csv"), "\"gate\",0.99,");
    }

    void the_html_review_loads_and_runs_nothing() {
        QCOMPARE(exported("r.html"), 0);
        const std::string html = text_in("r.html");
        CHECK_CONTAINS(html, "&lt;script&gt;");
        CHECK_CONTAINS(html, "<svg");
        for (const char* part : {"<script", "<i>", " src=", "href="})
            QCOMPARE(html.find(part), std::string::npos);
    }

    void the_pdf_is_a_landscape_page_for_each_slide() {
        QCOMPARE(exported("slides.pdf"), 0);
        QProcess info;
        info.start("pdfinfo", {to_qt(scratch_.path("slides.pdf"))});
        info.waitForFinished();
        const std::string found = info.readAll().simplified().toStdString();
        CHECK_CONTAINS(found, "Pages: 6");
        CHECK_CONTAINS(found, "960 x 540 pts");
    }

    void text_that_xml_forbids_leaves_an_svg_well_formed_and_a_csv_without_controls() {
        const Scratch other;
        const MockProvider provider([](const MockRequest& request) {
            return chat_reply("odd\x01\x1b\uffff\ufffe" + std::to_string(request.repeat), "m\uffff\x02");
        });
        const std::string suite = write_echo_suite(other, provider.route("us"), 1, "rollouts: 2");
        other.write("cases.csv", "id,text\nname\x07\uffff,ask\x1b\ufffe\n");
        const std::string run = run_suite_at(suite, "r.isoprobe");
        QCOMPARE(exported("odd.svg", {}, run), 0);
        CHECK_CONTAINS(text_in("odd.svg"), "\\uffff");
        QCOMPARE(exported("odd.csv", {}, run), 0);
        CHECK_CONTAINS(text_in("odd.csv"), "name\\u0007");
        QCOMPARE(text_in("odd.csv").find_first_of("\x01\x07\x1b"), std::string::npos);
    }

    void redaction_leaves_no_text_in_any_format() {
        for (const char* name : {"x.pdf", "x.html", "x.svg", "x.csv"}) {
            QCOMPARE(exported(name, {"--baseline", to_qt(scratch_.path("good.isoprobe"))}), 0);
            CHECK_CONTAINS(text_in(name), "SECRET");
            QCOMPARE(exported(name, {"--baseline", to_qt(scratch_.path("good.isoprobe")), "--redact"}), 0);
            CHECK_CONTAINS(text_in(name), "redacted");
            QVERIFY2(text_in(name).find("SECRET") == std::string::npos, name);
        }
        QCOMPARE(exported("h.csv", {"--panel", "runs", "--redact"}), 0);
        CHECK_CONTAINS(text_in("h.csv"), "prompt: another text");
        QCOMPARE(exported("copy/x.isoprobe", {"--redact"}), 2);
        std::filesystem::create_directories(scratch_.path("old"));
        QCOMPARE(exported("old/x.isoprobe", {"--redact"}), 0);
        QCOMPARE(text_in("old/x.isoprobe").find("SECRET"), std::string::npos);
        QCOMPARE(exported("y.pdf", {}, scratch_.path("old/x.isoprobe")), 0);
        CHECK_CONTAINS(text_in("y.pdf"), "The evidence is intact");
    }

    void an_audit_is_redacted_too_and_its_review_names_the_fault() {
        const Scratch other;
        const MockProvider provider([](const MockRequest&) { return chat_reply("same"); });
        const std::string run =
            run_suite_at(write_echo_suite(other, provider.route("us"), 3, "rollouts: 2"), "a.isoprobe");
        mark_as_audit(run);
        store_audit(run, {"ref",
                          "",
                          {{.name = "us",
                            .verdict = audit_verdict::differs,
                            .fault = audit_fault::precision,
                            .reason = "us differs.",
                            .distance = 0.0047,
                            .example = {"SECRET prompt", {{"SECRET reply", 1}}}}}});
        QCOMPARE(exported("a.svg", {"--page", "regions"}, run), 0);
        CHECK_CONTAINS(text_in("a.svg"), "SECRET");
        QCOMPARE(exported("a.svg", {"--page", "regions", "--redact"}, run), 0);
        QCOMPARE(text_in("a.svg").find("SECRET"), std::string::npos);
        QCOMPARE(exported("a.html", {}, run), 0);
        for (const char* part : {"Likely cause: ", "0.0047", "audit again"})
            CHECK_CONTAINS(text_in("a.html"), part);
        for (const char* part : {"not known", "diagnose", "Supply what"})
            QVERIFY2(text_in("a.html").find(part) == std::string::npos, part);
    }

    void a_review_does_not_reassure_where_it_cannot_know() {
        const Scratch other;
        std::atomic<int> status = 200;
        const MockProvider provider([&](const MockRequest&) {
            return status == 200 ? chat_reply("wrong") : HttpResponse{status, {}, "no such key"};
        });
        const std::string suite =
            write_echo_suite(other, provider.route("us"), 3, "name: first, rollouts: 3, pass_rate: 0.9");
        const auto review = [&](const char* name) {
            exported("odd.html", {}, run_suite_at(suite, name));
            return text_in("odd.html");
        };
        CHECK_CONTAINS(review("1.isoprobe"), "Expected: ");
        write_file(suite,
                   replace_all(read_file(suite), "evals: [", "evals: [{name: added, dataset: cases.csv}, "));
        const std::string widened = review("2.isoprobe");
        for (const char* part : {"new eval: added", "The good run is not good"})
            CHECK_CONTAINS(widened, part);
        status = 401;
        const std::string dead = review("3.isoprobe");
        for (const char* part : {"us was stopped: ", "401", "no fault of the model"})
            CHECK_CONTAINS(dead, part);
    }

    void replaces_only_its_own_export_unless_told_to() {
        for (const std::string name : {"mine.csv", "mine.png", "mine.svg", "mine.pdf", "mine.html"}) {
            const std::string path = scratch_.write(name, "my data");
            QCOMPARE(exported(name), 2);
            CHECK_TEXT(read_file(path), "my data");
        }
        QCOMPARE(exported("mine.csv", {"--force"}), 0);
        CHECK_CONTAINS(text_in("mine.csv"), "Variants");
        if (listxattr(scratch_.path("mine.csv").c_str(), nullptr, 0) <= 0)
            SKIP_TEST("this file system keeps no extended attributes");
        QCOMPARE(exported("mine.csv"), 0);
        scratch_.write("mine.csv", text_in("mine.csv") + "my own row");
        QCOMPARE(exported("mine.csv"), 2);
    }

    void asks_about_the_name_with_its_ending() {
        Driver window;
        window.open_file(bad_);
        const std::string path = scratch_.write("labels.csv", "my data");
        for (const QMessageBox::StandardButton answer : {QMessageBox::Cancel, QMessageBox::Yes}) {
            QString question;
            QTimer watcher;
            connect(&watcher, &QTimer::timeout, this, [&] {
                auto* box = qobject_cast<QMessageBox*>(QApplication::activeModalWidget());
                if (box == nullptr) return;
                question = box->text();
                box->button(answer)->click();
            });
            watcher.start(5);
            window.answer_with_file(scratch_.path("labels"));
            window.click("Export Cases by route");
            CHECK_CONTAINS(question.toStdString(), "labels.csv exists");
            QCOMPARE(read_file(path) == "my data", answer == QMessageBox::Cancel);
        }
    }

    void the_dashboards_own_folders_are_private() {
        remember("folder", "anywhere");
        for (const std::string& folder : {data_folder(), environment("XDG_CONFIG_HOME") + "/isoprobe"}) {
            QCOMPARE(std::filesystem::status(folder).permissions(), std::filesystem::perms::owner_all);
            CHECK_TEXT(read_file(folder + "/.gitignore"), "*\n");
        }
    }

    void refuses_what_it_cannot_write() {
        QCOMPARE(exported("redacted.isoprobe", {"--redact"}), 0);
        QCOMPARE(exported("mixed.pdf", {"--baseline", to_qt(scratch_.path("good.isoprobe"))},
                          scratch_.path("redacted.isoprobe")),
                 2);
        QCOMPARE(exported("d.bmp"), 2);
        QCOMPARE(exported("d.png", {"--panel", "cases-by-route"}), 2);
        QCOMPARE(exported("d.png", {"--panel", "nothing"}), 2);
        QCOMPARE(exported("d.png", {}, scratch_.path("cases.csv")), 2);
        QCOMPARE(exported("good.isoprobe", {"--redact"}), 2);
        QCOMPARE(exported("plain.isoprobe"), 2);
    }
};

ISOPROBE_TEST(ExportsTest)
#include "exports_test.moc"
