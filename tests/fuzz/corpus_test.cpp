#include <filesystem>

#include "engine/base/files.h"
#include "tests/fuzz/target.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

/// An input is named good-* if its reader must take it, and bad-* if it must refuse it.
class CorpusTest : public QObject {
    Q_OBJECT

    static std::string corpus(const std::string& relative) {
        return source_path("tests/fuzz/corpus/" + relative);
    }

private slots:
    void every_target_has_an_input_that_it_takes() {
        for (const auto& [name, target] : fuzz::all_targets()) {
            const QDir folder(QString::fromStdString(corpus(name)));
            QVERIFY2(!folder.entryList({"good-*"}).isEmpty(), name.c_str());
        }
    }

    void each_input_is_taken_or_refused_as_named_data() {
        QTest::addColumn<QString>("folder");
        QTest::addColumn<QString>("file");
        for (const auto& entry : std::filesystem::recursive_directory_iterator(corpus(""))) {
            const QString folder = entry.path().parent_path().filename().c_str();
            const QString file = entry.path().filename().c_str();
            if (entry.is_regular_file()) QTest::newRow(qPrintable(folder + "/" + file)) << folder << file;
        }
    }
    void each_input_is_taken_or_refused_as_named() {
        QFETCH(QString, folder);
        QFETCH(QString, file);
        const std::string input = read_file(corpus((folder + "/" + file).toStdString()));
        try {
            QCOMPARE(fuzz::run_target(fuzz::all_targets().at(folder.toStdString()), input),
                     file.startsWith("good-"));
        } catch (const std::exception& error) {
            QFAIL(error.what());
        }
    }
};

ISOPROBE_TEST(CorpusTest)
#include "corpus_test.moc"
