// Include this in a NAME_test.cpp, and end that file with ISOPROBE_TEST(Class) and its .moc.
// moc does not know raw strings: one with an odd number of quotes, or // inside quotes, hides the class.
#pragma once

#include <QObject>
#include <QTemporaryDir>
#include <QTest>
#include <functional>
#include <string>

namespace QTest {
template <>
inline char* toString(const std::string& text) {
    return qstrdup(text.c_str());
}
}  // namespace QTest

namespace isoprobe::testing {

bool register_test(const char* file, QObject* (*make)());

inline constexpr int skipped_code = 77;  ///< for CTest

/// Ends the test program as skipped, saying why.
[[noreturn]] void skip_all(const std::string& reason);

/// Set by SKIP_TEST. CTest then shows the file's tests as skipped, unless one of them failed.
inline bool has_skipped = false;

/// A path in the public data (ISOPROBE_TEST_DATA, or ../shared/data beside the project); empty if absent.
std::string public_data(const std::string& relative);
std::string source_path(const std::string& relative);
std::string program_path(const std::string& name);

/// The message of the InputError that `action` throws, or a sentence saying that it threw none.
std::string input_error_of(const std::function<void()>& action);

/// Empty if `text` holds `part`; else a sentence that shows both.
inline std::string lack_of(const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos ? "" : "no '" + part + "' in: " + text;
}

/// A folder that is removed with this object.
class Scratch {
public:
    std::string path(const std::string& name = "") const;
    std::string write(const std::string& name, std::string_view bytes) const;

private:
    QTemporaryDir folder_;
};

}  // namespace isoprobe::testing

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ISOPROBE_TEST(Class)        \
    const bool registered_##Class = \
        ::isoprobe::testing::register_test(__FILE__, []() -> QObject* { return new Class; });
// NOLINTEND(bugprone-macro-parentheses)

#define SKIP_TEST(reason)                        \
    do {                                         \
        ::isoprobe::testing::has_skipped = true; \
        QSKIP(reason);                           \
    } while (false)

#define CHECK_TEXT(actual, expected) QCOMPARE(std::string(actual), std::string(expected))

#define CHECK_CONTAINS(text, part)                                          \
    do {                                                                    \
        const std::string lack_ = ::isoprobe::testing::lack_of(text, part); \
        QVERIFY2(lack_.empty(), lack_.c_str());                             \
    } while (false)

#define CHECK_NEAR(actual, expected, tolerance)                           \
    do {                                                                  \
        const double actual_ = (actual);                                  \
        QVERIFY2(std::abs(actual_ - (expected)) <= (tolerance),           \
                 qPrintable("got " + QString::number(actual_, 'g', 10))); \
    } while (false)
