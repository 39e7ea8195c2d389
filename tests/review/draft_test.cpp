#include "engine/base/files.h"
#include "engine/suite/suite_draft.h"
#include "engine/suite/suite_file.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

class DraftTest : public QObject {
    Q_OBJECT

private slots:
    void a_change_touches_only_its_own_value() {
        SuiteDraft draft(
            "# top\nfunction:   f\nroutes:\n  # own line\n  - {name: 'a # b', stop: ['1']}  # after\n\n# "
            "next\nevals: []\n");
        draft.set("routes/0/model", "m: 1");
        CHECK_TEXT(draft.text(),
                   "# top\nfunction:   f\nroutes:\n  # own line\n  - {name: 'a # b', stop: ['1'], model: "
                   "\"m: 1\"}  # after\n\n# next\nevals: []\n");
        QVERIFY(!draft.was_rewritten());
    }

    void any_text_comes_back_as_it_was_set() {
        for (const char* text : {"null", "~", " a ", "a\nb\n", "#x", "- y", "{{v}}", "'", "\"", "é\u00a0",
                                 "a:", "*x", "1.10", "\x1b", "? a", "a\t"}) {
            SuiteDraft draft("a: {b: 1}");
            for (const char* key : {"a/b", "c/0/d"}) {
                draft.set(key, text);
                CHECK_TEXT(SuiteDraft(draft.text()).value(key).value_or("nested"), text);
            }
        }
    }

    void removing_a_last_key_removes_its_mapping() {
        SuiteDraft draft("routes:\n  - name: a\n    price: {input: 1}\n  - name: b\n");
        draft.set("routes/0/price/input", "");
        draft.set("routes/1", "");
        draft.set_list("routes/0/regions", "x, y,");
        CHECK_TEXT(draft.text(), "routes:\n  - name: a\n    regions: [x, y]\n");
    }

    void a_change_to_an_anchor_changes_nothing_else_in_the_lab() {
        const Scratch scratch;
        for (const std::string name : {"isoprobe.yml", "tickets.csv", "essays.jsonl"})
            scratch.write(name, read_file(source_path("resources/demo/" + name)));
        Suite wanted = load_suite(scratch.path("isoprobe.yml"));
        SuiteDraft draft(read_file(scratch.path("isoprobe.yml")));
        draft.set("routes/0/local/model", "other/model");
        draft.set("evals/1/rollouts", "3");
        wanted.routes[0].model = wanted.routes[0].local["model"] = "other/model";
        wanted.evals[1].rollouts = 3;
        QVERIFY(load_suite(scratch.write("isoprobe.yml", draft.text())) == wanted);
    }

    void what_is_no_mapping_is_left_alone() {
        for (const char* text : {"a: [", "- 1", "a: &x [*x]"}) {
            SuiteDraft draft(text);
            draft.set("b", "1");
            QVERIFY(!draft.is_editable() && draft.text() == text);
        }
    }
};

ISOPROBE_TEST(DraftTest)
#include "draft_test.moc"
