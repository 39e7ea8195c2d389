// Ed25519 keys, through OpenSSL.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_pkey_st;

namespace isoprobe {

struct PublicKey {
    std::string bytes;  ///< 32 of them

    /// As TUF and securesystemslib name a key, so that their tools find its signature with no setting.
    std::string id() const;
    std::string pem() const;
    bool verifies(std::string_view message, std::string_view signature) const;
    bool operator==(const PublicKey&) const = default;
};

/// From a PEM file that holds either half. Throws InputError.
PublicKey read_public_key(const std::string& path);

class SigningKey {
public:
    static SigningKey generate();
    /// From a PEM file. Throws InputError.
    static SigningKey read(const std::string& path);

    std::string sign(std::string_view message) const;
    PublicKey public_key() const;
    std::string private_pem() const;

private:
    explicit SigningKey(std::shared_ptr<evp_pkey_st> key) : key_(std::move(key)) {}

    std::shared_ptr<evp_pkey_st> key_;
};

/// Enough of a digest or key id for a person to tell it from another.
inline std::string short_id(const std::string& id) {
    return id.substr(0, 12);
}

}  // namespace isoprobe
