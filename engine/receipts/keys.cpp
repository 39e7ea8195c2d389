#include "engine/receipts/keys.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/files.h"

namespace isoprobe {
namespace {

using Key = std::shared_ptr<EVP_PKEY>;
using Buffer = std::unique_ptr<BIO, int (*)(BIO*)>;
using Context = std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)>;
constexpr const char* make_a_key = "Make one with `openssl genpkey -algorithm ed25519 -out KEY.pem`";

const unsigned char* raw(std::string_view bytes) {
    return reinterpret_cast<const unsigned char*>(bytes.data());
}

void require_success(bool succeeded) {
    if (!succeeded) throw std::runtime_error("OpenSSL cannot use Ed25519; check its configuration");
}

Key from_raw(const PublicKey& key) {
    return {EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, raw(key.bytes), key.bytes.size()),
            EVP_PKEY_free};
}

PublicKey public_half(const Key& key) {
    PublicKey half{std::string(32, '\0')};
    std::size_t size = half.bytes.size();
    require_success(EVP_PKEY_get_raw_public_key(
                        key.get(), reinterpret_cast<unsigned char*>(half.bytes.data()), &size) == 1);
    return half;
}

template <class Write>
std::string written_by(Write write) {
    const Buffer buffer(BIO_new(BIO_s_mem()), BIO_free);
    require_success(buffer && write(buffer.get()) == 1);
    std::string text(BIO_ctrl_pending(buffer.get()), '\0');
    BIO_read(buffer.get(), text.data(), static_cast<int>(text.size()));
    return text;
}

Key read_pem(const std::string& path, bool needs_private) {
    const std::string text = read_text_file(path);
    const bool is_private = text.find("PRIVATE KEY-----") != std::string::npos;
    if (text.find("ENCRYPTED") != std::string::npos) {
        throw InputError({path}, "the key has a passphrase, which nobody is there to type",
                         "Remove it with `openssl pkey -in KEY.pem -out PLAIN.pem`");
    }
    const Buffer buffer(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
    const auto read = is_private ? PEM_read_bio_PrivateKey : PEM_read_bio_PUBKEY;
    Key key(read(
                buffer.get(), nullptr, [](char*, int, int, void*) { return -1; }, nullptr),
            EVP_PKEY_free);
    ERR_clear_error();  // libcurl would take a leftover error for its own
    if (!key) throw InputError({path}, "this is not a key in OpenSSL's PEM form", make_a_key);
    if (EVP_PKEY_is_a(key.get(), "ED25519") != 1)
        throw InputError({path}, "this is not an Ed25519 key", make_a_key);
    if (needs_private && !is_private)
        throw InputError({path}, "this is a public key, which cannot sign", "Name its private half");
    return key;
}

}  // namespace

std::string PublicKey::id() const {
    return sha256_hex(R"({"keytype":"ed25519","keyval":{"public":")" + to_hex(bytes) +
                      R"("},"scheme":"ed25519"})");
}

std::string PublicKey::pem() const {
    return written_by([&](BIO* buffer) { return PEM_write_bio_PUBKEY(buffer, from_raw(*this).get()); });
}

bool PublicKey::verifies(std::string_view message, std::string_view signature) const {
    const Key key = from_raw(*this);
    const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    const bool valid =
        key && EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
        EVP_DigestVerify(context.get(), raw(signature), signature.size(), raw(message), message.size()) == 1;
    ERR_clear_error();
    return valid;
}

PublicKey read_public_key(const std::string& path) {
    return public_half(read_pem(path, false));
}

SigningKey SigningKey::generate() {
    Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
    require_success(key != nullptr);
    return SigningKey(std::move(key));
}

SigningKey SigningKey::read(const std::string& path) {
    return SigningKey(read_pem(path, true));
}

std::string SigningKey::sign(std::string_view message) const {
    const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    std::string signature(64, '\0');
    std::size_t size = signature.size();
    require_success(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_.get()) == 1 &&
                    EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                                   raw(message), message.size()) == 1);
    return signature;
}

PublicKey SigningKey::public_key() const {
    return public_half(key_);
}

std::string SigningKey::private_pem() const {
    return written_by([&](BIO* buffer) {
        return PEM_write_bio_PrivateKey(buffer, key_.get(), nullptr, nullptr, 0, nullptr, nullptr);
    });
}

}  // namespace isoprobe
