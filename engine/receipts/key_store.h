// Which key signs, and which are trusted.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "engine/receipts/keys.h"

namespace isoprobe {

/// `named`, or else what ISOPROBE_SIGNING_KEY names; empty if the user's own key is meant.
std::string named_signing_key(const std::string& named);
/// Where the user's own key is, or will be. Empty if there is no home.
std::string own_key_path();

/// The key that `named_signing_key` names; nothing if it names none. Throws InputError.
std::optional<SigningKey> read_named_key(const std::string& named);
/// The named key, or the user's own, which is made on first use. Throws InputError.
SigningKey find_signing_key(const std::string& named);

struct Trust {
    std::vector<PublicKey> keys;
    bool is_explicit = false;  ///< the user named them

    bool has(const PublicKey& key) const { return std::ranges::count(keys, key) > 0; }
};

/// Only `files`, if there are any. Else the signing key, the user's own, and those in the folder `trusted`
/// beside it. It never makes a key. Throws InputError for a named file that holds none.
Trust find_trust(const std::vector<std::string>& files = {}, const std::string& named_key = "");

/// Puts the public key in that folder, and returns its path there. Throws InputError.
std::string add_trusted_key(const std::string& file);

}  // namespace isoprobe
