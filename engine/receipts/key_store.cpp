#include "engine/receipts/key_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/error.h"
#include "engine/base/files.h"

namespace isoprobe {
namespace {

/// Written aside and then linked, so that two first runs end with one whole key.
void create_key_file(const std::string& path) {
    make_private_folder(std::filesystem::path(path).parent_path());
    const std::string draft = path + "." + random_hex(4);
    const std::string pem = SigningKey::generate().private_pem();
    const FileDescriptor file(open(draft.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600));
    const bool made = file.is_open() && write(file.get(), pem.data(), pem.size()) == std::ssize(pem) &&
                      fsync(file.get()) == 0 && (link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
    const std::string reason = system_error_text();
    unlink(draft.c_str());
    if (!made) {
        throw InputError({path}, "the signing key cannot be made: " + reason,
                         "Name one with --key or ISOPROBE_SIGNING_KEY");
    }
}

}  // namespace

std::string named_signing_key(const std::string& named) {
    std::string path = named.empty() ? environment("ISOPROBE_SIGNING_KEY") : named;
    // The value is not echoed: it is the secret.
    if (path.find("PRIVATE KEY") != std::string::npos)
        throw InputError("the signing key is given as text. Write it to a file, and give that file's path.");
    return path;
}

std::string own_key_path() {
    std::string folder = environment("XDG_CONFIG_HOME");
    if (!folder.starts_with('/'))
        folder = environment("HOME").empty() ? "" : environment("HOME") + "/.config";
    return folder.empty() ? "" : folder + "/isoprobe/signing-key.pem";
}

std::optional<SigningKey> read_named_key(const std::string& named) {
    const std::string path = named_signing_key(named);
    return path.empty() ? std::nullopt : std::optional(SigningKey::read(path));
}

SigningKey find_signing_key(const std::string& named) {
    if (const std::optional<SigningKey> key = read_named_key(named)) return *key;
    const std::string path = own_key_path();
    if (path.empty())
        throw InputError(
            "there is no home folder to keep a signing key in. Set XDG_CONFIG_HOME, or pass --key.");
    if (std::error_code unknown; !std::filesystem::exists(path, unknown)) create_key_file(path);
    return SigningKey::read(path);
}

Trust find_trust(const std::vector<std::string>& files, const std::string& named_key) {
    Trust trust{{}, !files.empty()};
    for (const std::string& file : files) trust.keys.push_back(read_public_key(file));
    if (trust.is_explicit) return trust;
    if (const std::string path = named_signing_key(named_key); !path.empty())
        trust.keys.push_back(read_public_key(path));
    const std::filesystem::path own = own_key_path();
    if (own.empty()) return trust;
    std::vector<std::string> paths{own};
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(own.parent_path() / "trusted", absent)) {
        if (entry.path().extension() == ".pem") paths.push_back(entry.path());
    }
    for (const std::string& path : paths) {
        try {
            trust.keys.push_back(read_public_key(path));
        } catch (const InputError&) {
            // A key that is absent or unreadable is not trusted, and each answer says so.
        }
    }
    return trust;
}

std::string add_trusted_key(const std::string& file) {
    const std::string pem = read_public_key(file).pem();
    if (own_key_path().empty())
        throw InputError("there is no home folder to keep a key in. Set XDG_CONFIG_HOME.");
    const std::filesystem::path folder = std::filesystem::path(own_key_path()).replace_filename("trusted");
    std::error_code reported_by_the_write;
    std::filesystem::create_directories(folder, reported_by_the_write);
    std::string path = folder / (to_hex(Digest().add(pem).finish()).substr(0, 16) + ".pem");
    write_file(path, pem);
    return path;
}

}  // namespace isoprobe
