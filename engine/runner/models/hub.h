#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace isoprobe::runner {

using DownloadProgress = std::function<void(const std::string& file, std::int64_t done, std::int64_t total)>;

/// The files of a model: in a folder, or on the Hugging Face Hub and fetched into its standard cache.
class ModelFiles {
public:
    /// `model` is a folder if one of that name exists, else a repository id. Throws InputError if there is
    /// no such model, and std::runtime_error if the Hub cannot be reached and the cache lacks it.
    ModelFiles(const std::string& model, const std::string& revision, DownloadProgress progress = {});

    /// The file's path on this machine, or nothing if the model has no such file.
    std::optional<std::string> find(const std::string& name) const;
    /// The same, but throws InputError.
    std::string require(const std::string& name) const;

private:
    void resolve(const std::string& revision);
    std::string url_of(const std::string& revision, const std::string& name) const;

    std::string model_;
    DownloadProgress progress_;
    std::string folder_;      // holds the files: the user's, or a snapshot
    std::string repository_;  // its folder in the cache; empty for the user's folder
    std::string commit_;
    std::string offline_reason_;
};

}  // namespace isoprobe::runner
