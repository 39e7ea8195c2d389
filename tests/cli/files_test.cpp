#include <sys/resource.h>

#include <filesystem>
#include <set>

#include "engine/base/export_file.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "tests/cli/program.h"
#include "tests/support/mock_provider.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class FilesTest : public QObject {
    Q_OBJECT
    std::unique_ptr<Program> cli_;
    const MockProvider provider_{echo};
    const QStringList import_{"import", "log.csv", "--out", "r.isoprobe"};

    std::set<std::string> names_in(const std::string& folder = "") const {
        std::set<std::string> names;
        for (const auto& entry : std::filesystem::directory_iterator(cli_->path(folder)))
            names.insert(entry.path().filename());
        return names;
    }

    Result run_with_room(rlim_t bytes, const QStringList& arguments) {
        rlimit usual{};
        getrlimit(RLIMIT_FSIZE, &usual);
        const rlimit small{bytes, usual.rlim_max};
        setrlimit(RLIMIT_FSIZE, &small);
        cli_->start(arguments);
        setrlimit(RLIMIT_FSIZE, &usual);
        return cli_->finish();
    }

    /// With ever more room until it fits, so that the disk fills at each stage of the writing.
    void check_whole_or_nothing(const QStringList& command, int replies) {
        const std::set<std::string> before = names_in();
        int refusals = 0;
        for (rlim_t room = 8192; !std::filesystem::exists(cli_->path("r.isoprobe")); room += room / 8) {
            const Result result = run_with_room(room, command);
            if (std::filesystem::exists(cli_->path("r.isoprobe"))) break;
            ++refusals;
            QCOMPARE(result.code, 2);
            CHECK_CONTAINS(result.err, "r.isoprobe: cannot be ");
            CHECK_CONTAINS(result.err, "disk is full");
            QCOMPARE(names_in(), before);
            QVERIFY(room < 50'000'000);
        }
        QVERIFY(refusals > 0);
        QCOMPARE(cli_->json({"report", "r.isoprobe"})["routes"][0]["ok"].get<int>(), replies);
    }

private slots:
    void init() {
        cli_ = std::make_unique<Program>();
        write_echo_suite(*cli_, provider_.route("a"), 2, "rollouts: 2");
        cli_->write("log.csv", "case,output\n1,a\n1,a\n");
    }

    void whichever_command_comes_first_closes_the_folder_to_others_and_to_git() {
        namespace fs = std::filesystem;
        for (const bool is_there : {false, true}) {
            for (const QStringList& command :
                 {QStringList{"eval"},
                  {"eval", "--out", "elsewhere.isoprobe"},
                  {"import", "log.csv", "--out", ".isoprobe/runs/log.isoprobe"}}) {
                init();
                if (is_there) fs::create_directories(cli_->path(".isoprobe/runs"));
                if (is_there) fs::permissions(cli_->path(".isoprobe"), fs::perms::all);
                cli_->run(command);
                QCOMPARE(fs::status(cli_->path(".isoprobe")).permissions(), fs::perms::owner_all);
                CHECK_TEXT(read_file(cli_->path(".isoprobe/.gitignore")), "*\n");
                QVERIFY(!fs::exists(cli_->path(".gitignore")));
            }
        }
        QCOMPARE(fs::status(environment("XDG_CONFIG_HOME") + "/isoprobe").permissions(),
                 fs::perms::owner_all);
    }

    void a_run_leaves_the_files_beside_its_name_alone() {
        for (const QStringList& command : {import_, {"eval", "--out", "r.isoprobe"}}) {
            init();
            const std::vector<std::string> beside{"r.isoprobe-new", "r.isoprobe-lock", "r.isoprobe-draft-2",
                                                  "r.isoprobe-journal"};
            for (const std::string& name : beside) cli_->write(name, "my notes");
            CHECK_CONTAINS(cli_->run(command).err, "r.isoprobe-journal: this file exists");
            CHECK_TEXT(read_file(cli_->path(beside.back())), "my notes");
            std::filesystem::remove(cli_->path(beside.back()));
            cli_->run(command);
            QVERIFY(cli_->json({"report", "r.isoprobe"})["routes"][0]["ok"] > 0);
            for (std::size_t i = 0; i + 1 < beside.size(); ++i)
                CHECK_TEXT(read_file(cli_->path(beside[i])), "my notes");
        }
    }

    void receipts_may_be_exported_again_but_replace_nothing() {
        cli_->run({"eval", "--out", "r.isoprobe"});
        const QStringList command{"receipts", "r.isoprobe", "--out", "out"};
        QCOMPARE(cli_->run(command).code, 0);
        QCOMPARE(cli_->run(command).code, 0);
        const std::string edited = cli_->write("out/" + *names_in("out").begin(), "my notes");
        QCOMPARE(cli_->run(command).code, 2);
        CHECK_TEXT(read_file(edited), "my notes");
    }

    void init_does_not_write_through_a_link() {
        std::filesystem::create_symlink("unmounted.yml", cli_->path("link.yml"));
        QCOMPARE(cli_->run({"init", "openai", "--out", "link.yml"}).code, 2);
        QVERIFY(is_name_taken(cli_->path("link.yml")) && !is_name_taken(cli_->path("unmounted.yml")));
    }

    void an_import_on_a_full_disk_says_so_and_can_be_tried_again() {
        std::string log = "case,output\n";
        for (int row = 0; row < 400; ++row)
            log += std::to_string(row % 20) + "," + std::to_string(row) + std::string(500, 'x') + "\n";
        cli_->write("log.csv", log);
        check_whole_or_nothing(import_, 400);
    }

    void a_merge_on_a_full_disk_says_so_and_can_be_tried_again() {
        write_echo_suite(*cli_, provider_.route("a"), 20, "rollouts: 4");
        cli_->run({"eval", "--shard", "1/2", "--out", "1.isoprobe"});
        cli_->run({"eval", "--shard", "2/2", "--out", "2.isoprobe"});
        check_whole_or_nothing({"merge", "1.isoprobe", "2.isoprobe", "--out", "r.isoprobe"}, 80);
    }
};

ISOPROBE_TEST(FilesTest)
#include "files_test.moc"
