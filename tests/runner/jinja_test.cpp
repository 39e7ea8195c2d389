// The expected texts are those of Jinja2 3.1 with the settings of transformers. tests/reference/check
// compares the two on published templates.
#include "engine/base/json.h"
#include "engine/runner/text/chat_template.h"
#include "tests/support/test.h"
#include "tests/support/tiny_model.h"

using namespace isoprobe;
using namespace isoprobe::runner;
using namespace isoprobe::testing;

// moc cannot read these strings.
#ifndef Q_MOC_RUN
namespace {

struct TemplateChecks {
    Scratch scratch;
    ModelFiles files{write_tiny_model(scratch.path()), "main"};

    /// Guillemets mark the text in which special tokens are not recognised.
    std::string rendered(
        const std::string& source,
        const std::string& request = R"({"messages": [{"role": "user", "content": " é\u00a0"}]})") try {
        scratch.write("chat_template.jinja", source);
        std::string text;
        for (const Tokenizer::Segment& segment : ChatTemplate(files).render(request))
            text += segment.trusted ? segment.text : "«" + segment.text + "»";
        return text;
    } catch (const jinja::TemplateError& error) {
        return std::string("error: ") + error.what();
    }

    void renders_as_jinja_does() {
        for (
            const auto& [source, text] : std::initializer_list<std::pair<const char*, const char*>>{
                {"a\n  {% if true %}\n b\n  {%- endif %}\n{# c #}\n{{ 1 -}} \n d\n", "a\n b1d"},
                {"{{ 7 // 2 }} {{ -7 % 3 }} {{ 1 + 2 * 3 ~ '' | length }}", "error: a number is needed"},
                {"{{ 7 // 2 }} {{ -7 % 3 }} {{ 4 / 2 }} {{ not 1 in [2] }} {{ 0 or 'x' }} {{ 1 < 3 < 2 }}",
                 "3 2 2.0 True x False"},
                {"{{ dict({'a': 1, 'b': 2}, c=3, **{'a': 4}) }}", "{'a': 4, 'b': 2, 'c': 3}"},
                {"{{ 'abcd'[::-1] }} {{ [1, 2, 3][1:] }} {{ 'a,b'.split(',')[-1] }} {{ (1,) | length }}",
                 "dcba [2, 3] b 1"},
                {"{% set x = 1 %}{% for i in range(3) %}{% set x = i %}{% endfor %}{{ x }}", "1"},
                {"{% set n = namespace(x=1) %}{% for i in range(9) if i is odd %}{% set n.x = i %}{% if "
                 "loop.index == 2 %}{% break %}{% endif %}{% endfor %}{{ n.x }}",
                 "3"},
                {"{% macro f(a, b=2) %}{{ a }}{{ f(a - 1) if a }}{{ b }}{% endmacro %}{{ f(1, b=5) }}",
                 "1025"},
                {R"({{ {'b': [1.5, none], 'a': "it's\n"} }} {{ {'b': [true], 'a': 'é'} | tojson(indent=1) }})",
                 "{'b': [1.5, None], 'a': \"it's\\n\"} {\n \"b\": [\n  true\n ],\n \"a\": \"é\"\n}"},
                {"{{ messages | selectattr('role', 'eq', 'user') | map(attribute='role') | join }}{{ nothing "
                 "}}",
                 "user"},
                {"{{ strftime_now('%d %b %Y') }}", "«26 Jul 2024»"}})
            CHECK_TEXT(rendered(source), text);
    }

    void a_requests_text_stays_marked_wherever_it_is_moved() {
        CHECK_TEXT(
            rendered("<|{{ messages[0].role }}|>{{ ('<' + messages[0].content | trim + '>') | upper }}"),
            "<|user|><«É»>");
        CHECK_TEXT(
            rendered(
                "{{ tools | tojson }}{{ note[1:] }}{{ messages[0].tool_calls[0].function.arguments.k }}",
                R"({"messages": [{"role": "assistant", "tool_calls": [{"function": {"arguments": "{\"k\": \"<s>\"}"}}]}],
                                "tools": [{"z": "<s>", "a": 1}], "chat_template_kwargs": {"note": "x<s>"}})"),
            R"([{"«z»": "«<s>»", "«a»": 1}]«<s><s>»)");
    }

    void what_is_unknown_or_endless_is_an_error() {
        for (const auto& [source, problem] : std::initializer_list<std::pair<std::string, const char*>>{
                 {"{{ 1 | wordwrap }}", "\"wordwrap\" is not supported"},
                 {"{% if true %}", "ends too soon"},
                 {"{{ raise_exception('No system role') }}", "No system role"},
                 {"{{ nothing.part }}", "undefined"},
                 {"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "nested too deeply"},
                 {"{{ " + std::string(9999, '(') + " }}", "nested too deeply"},
                 {"{% set n = namespace(x='a') %}{% for i in range(99) %}{% set n.x = n.x + n.x %}{% endfor "
                  "%}",
                  "too long"},
                 {"{% set n = namespace() %}{% set n.x = [n] %}", "cannot hold another"}})
            CHECK_CONTAINS(rendered(source), problem);
    }
};

}  // namespace
#endif

class JinjaTest : public QObject {
    Q_OBJECT
private slots:
    void renders_as_jinja_does() { TemplateChecks().renders_as_jinja_does(); }
    void a_requests_text_stays_marked_wherever_it_is_moved() {
        TemplateChecks().a_requests_text_stays_marked_wherever_it_is_moved();
    }
    void what_is_unknown_or_endless_is_an_error() {
        TemplateChecks().what_is_unknown_or_endless_is_an_error();
    }
};

ISOPROBE_TEST(JinjaTest)
#include "jinja_test.moc"
