#include "engine/providers/thinking.h"

#include "tests/support/test.h"

using namespace isoprobe;

class ThinkingTest : public QObject {
    Q_OBJECT

private slots:
    void it_is_taken_out_in_each_form_that_servers_leave_it() {
        for (const char* reply : {"<think>a</think>b", "\n<think>\na\n</think>\n\nb", "a\n</think>\nb",
                                  "<think>a</think>\n<think>a</think> b", "<think>a</think>a</think>b",
                                  "<thinking>a</thinking>b", "[THINK]a[/THINK]b", "<think></think>\n\nb"})
            CHECK_TEXT(without_thinking(reply), "b");
        CHECK_TEXT(without_thinking("Sure.\n<think>a</think>\nb"), "Sure.\nb");
        std::string cut = "<think>\nOkay, the user";
        CHECK_TEXT(take_thinking(cut), "\nOkay, the user");
        CHECK_TEXT(cut, "");
    }

    void an_answer_that_speaks_of_the_tags_stays_whole() {
        for (const char* reply :
             {" plain\n", "Use the <think> tag.", "Wrap it in <think> and </think>.", "I think so"})
            CHECK_TEXT(without_thinking(reply), reply);
    }
};

ISOPROBE_TEST(ThinkingTest)
#include "thinking_test.moc"
