#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace isoprobe {

class Digest {
public:
    enum class Kind { Sha256, Sha1 };
    explicit Digest(Kind kind = Kind::Sha256);

    Digest& add(std::string_view bytes);
    /// The raw bytes. Call it once.
    std::string finish();

private:
    std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string to_hex(std::string_view bytes);
std::string sha256_hex(std::string_view bytes);
std::string random_hex(int bytes);

}  // namespace isoprobe
