#include "engine/base/digest.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <stdexcept>

namespace isoprobe {
namespace {

void require(int status) {
    if (status != 1) throw std::runtime_error("OpenSSL failed; check its configuration");
}

}  // namespace

Digest::Digest(Kind kind) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
    require(EVP_DigestInit_ex(context_.get(), kind == Kind::Sha256 ? EVP_sha256() : EVP_sha1(), nullptr));
}

Digest& Digest::add(std::string_view bytes) {
    require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
    return *this;
}

std::string Digest::finish() {
    std::string bytes(EVP_MAX_MD_SIZE, '\0');
    unsigned length = 0;
    require(EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(bytes.data()), &length));
    bytes.resize(length);
    return bytes;
}

std::string to_hex(std::string_view bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string hex;
    for (const unsigned char byte : bytes) hex += {digits[byte >> 4U], digits[byte & 15U]};
    return hex;
}

std::string sha256_hex(std::string_view bytes) {
    return to_hex(Digest().add(bytes).finish());
}

std::string random_hex(int bytes) {
    std::string random(bytes, '\0');
    require(RAND_bytes(reinterpret_cast<unsigned char*>(random.data()), bytes));
    return to_hex(random);
}

}  // namespace isoprobe
