#pragma once

#include <future>

#include "engine/probe/aws_credentials.h"
#include "engine/probe/secrets.h"

namespace isoprobe {

/// Throws InputError if a variable that the route takes a key from is not set. It runs nothing.
void require_key_variables(const Route& route);
/// A route from a run file, with its hidden values taken from the environment. Throws InputError if one is
/// not there, since the request would go elsewhere or be refused.
Route with_hidden_values(const Route& route);

/// A route's credential. One that a command gave is renewed in the background, since tokens expire within
/// a long run. Every secret that it comes to know goes to `secrets`.
class KeySource {
public:
    /// Throws InputError.
    KeySource(const Route& route, std::string folder, Secrets& secrets);
    ~KeySource() { cancelled_ = true; }

    /// Null while a refused one is being replaced. Throws InputError if that fails.
    const Credential* current();
    /// Changes whenever the credential does.
    int generation() const { return generation_; }
    void worked(int generation) { has_worked_ = has_worked_ || generation == generation_; }
    /// Whether asking again can help, now that the credential of that generation was refused.
    bool replace(int generation);

private:
    FetchedCredential fetch() const;
    void adopt(FetchedCredential fetched);

    const Route& route_;
    std::string folder_;
    Secrets& secrets_;
    FetchedCredential held_;
    int generation_ = 0;
    bool has_worked_ = false;
    bool refused_ = false;
    std::atomic<bool> cancelled_ = false;
    std::future<FetchedCredential> renewal_;
};

}  // namespace isoprobe
