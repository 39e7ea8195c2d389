#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace isoprobe {

/// Turns a file's bytes into UTF-8: by its byte-order mark, else by `encoding`, else as UTF-8. It never
/// guesses. Throws InputError with the line and `remedy`.
class TextDecoder {
public:
    TextDecoder(std::string path, std::string encoding, std::string remedy,
                std::function<void(std::string_view)> take);

    void add(std::string_view bytes);
    void finish();

private:
    void open();
    void convert();
    [[noreturn]] void refuse() const;

    std::string path_, encoding_, remedy_;
    std::function<void(std::string_view)> take_;
    std::shared_ptr<void> converter_;
    std::string waiting_;
    int line_ = 1;
};

/// A whole file that has no setting for its encoding, such as a suite.
std::string decode_text(std::string_view bytes, const std::string& path);

}  // namespace isoprobe
