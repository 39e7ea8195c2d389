#include "engine/base/text_decoder.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace isoprobe {

TextDecoder::TextDecoder(std::string path, std::string encoding, std::string remedy,
                         std::function<void(std::string_view)> take)
    : path_(std::move(path)),
      encoding_(std::move(encoding)),
      remedy_(std::move(remedy)),
      take_(std::move(take)) {}

void TextDecoder::add(std::string_view bytes) {
    waiting_ += bytes;
    if (converter_ || waiting_.size() >= byte_order_mark.size()) convert();
}

void TextDecoder::finish() {
    convert();
    if (!waiting_.empty()) refuse();
    convert();  // with no input, a converter gives up a letter that it held back for an accent
}

void TextDecoder::open() {
    if (waiting_.starts_with(byte_order_mark)) {
        waiting_.erase(0, byte_order_mark.size());
        encoding_.clear();
    } else if (waiting_.starts_with("\xff\xfe") || waiting_.starts_with("\xfe\xff")) {
        encoding_ = "UTF-16";
    }
    if (encoding_.empty()) encoding_ = "UTF-8";
    // After a slash come iconv's options, which would drop bytes.
    iconv_t converter =
        encoding_.find('/') == std::string::npos ? iconv_open("UTF-8", encoding_.c_str()) : nullptr;
    if (converter == nullptr || reinterpret_cast<std::intptr_t>(converter) == -1)
        throw InputError({path_}, "there is no encoding " + in_quotes(encoding_),
                         "Use a name that `iconv -l` lists, such as windows-1252");
    converter_.reset(converter, iconv_close);
}

void TextDecoder::convert() {
    if (!converter_) open();
    std::string text(waiting_.size() * 4 + 16, '\0');
    char *in = waiting_.empty() ? nullptr : waiting_.data(), *out = text.data();
    std::size_t in_left = waiting_.size(), out_left = text.size();
    const bool is_invalid =
        iconv(converter_.get(), &in, &in_left, &out, &out_left) == std::string::npos && errno == EILSEQ;
    waiting_.erase(0, waiting_.size() - in_left);
    text.resize(text.size() - out_left);
    const std::string_view good =
        std::string_view(text).substr(0, std::min(text.find('\0'), valid_utf8_length(text)));
    line_ += line_at(good, good.size()) - 1;
    if (is_invalid || good.size() < text.size()) refuse();
    take_(good);
}

void TextDecoder::refuse() const {
    throw InputError({path_, line_}, "this is not " + printable(encoding_) + " text", remedy_);
}

std::string decode_text(std::string_view bytes, const std::string& path) {
    constexpr std::size_t block = 1U << 16U;
    std::string text;
    TextDecoder decoder(path, "", "Save the file as UTF-8", [&](std::string_view piece) { text += piece; });
    for (std::size_t at = 0; at < bytes.size(); at += block) decoder.add(bytes.substr(at, block));
    decoder.finish();
    return text;
}

}  // namespace isoprobe
