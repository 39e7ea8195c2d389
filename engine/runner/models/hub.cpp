#include "engine/runner/models/hub.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/files.h"
#include "engine/base/regex.h"
#include "engine/base/text.h"
#include "engine/runner/models/download.h"

namespace isoprobe::runner {
namespace {

namespace fs = std::filesystem;

std::string variable_or(const std::string& name, const std::string& otherwise) {
    const std::string value = environment(name);
    return value.empty() ? otherwise : value;
}

std::string hub_home() {
    return variable_or("HF_HOME",
                       variable_or("XDG_CACHE_HOME", environment("HOME") + "/.cache") + "/huggingface");
}

std::string hub_token() {
    const std::string path = variable_or("HF_TOKEN_PATH", hub_home() + "/token");
    return std::string(trim(variable_or("HF_TOKEN", access(path.c_str(), R_OK) == 0 ? read_file(path) : "")));
}

bool offline_requested() {
    const std::string value = lower_case(variable_or("HF_HUB_OFFLINE", environment("TRANSFORMERS_OFFLINE")));
    return value == "1" || value == "on" || value == "yes" || value == "true";
}

bool fully_matches(std::string_view text, const std::string& pattern) {
    const auto matches = Regex("\\A(?:" + pattern + ")\\z").find_all(text);
    return matches && !matches->empty();
}

bool is_commit(const std::string& text) {
    return fully_matches(text, "[0-9a-f]{40}");
}

/// Other runners may read the file at any moment, so it appears whole or not at all.
void publish(const fs::path& path, std::string_view bytes) {
    fs::create_directories(path.parent_path());
    const std::string draft = fmt::format("{}.{}.draft", path.string(), getpid());
    write_file(draft, bytes);
    fs::rename(draft, path);
}

/// The lock that the Hub's own client takes, held until the descriptor closes.
FileDescriptor lock_blob(const fs::path& repository, const std::string& etag) {
    const fs::path path = repository.parent_path() / ".locks" / repository.filename() / (etag + ".lock");
    fs::create_directories(path.parent_path());
    FileDescriptor lock(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0664));
    if (!lock.is_open() || flock(lock.get(), LOCK_EX) != 0) {
        throw std::runtime_error(fmt::format("cannot lock {}: {}", path.string(), system_error_text()));
    }
    return lock;
}

}  // namespace

ModelFiles::ModelFiles(const std::string& model, const std::string& revision, DownloadProgress progress)
    : model_(model), progress_(std::move(progress)), folder_(model) {
    if (fs::is_directory(model)) return;
    if (fs::exists(model) || !fully_matches(model, R"((?!.*(--|\.\.))\w[\w.-]*(/\w[\w.-]*)?)")) {
        throw InputError(
            {model}, "this is neither a folder nor a Hugging Face model id",
            "Name the folder that holds config.json, or an id such as HuggingFaceTB/SmolLM2-135M-Instruct");
    }
    if (!fully_matches(revision, R"((?!.*\.\.)\w[\w./-]*)")) {
        throw InputError({model}, in_quotes(revision) + " is not a revision",
                         "Name a branch, a tag or a commit");
    }
    const std::string cache =
        variable_or("HF_HUB_CACHE", variable_or("HUGGINGFACE_HUB_CACHE", hub_home() + "/hub"));
    repository_ = cache + "/models--" + replace_all(model, "/", "--");
    resolve(revision);
    folder_ = repository_ + "/snapshots/" + commit_;
}

std::string ModelFiles::url_of(const std::string& revision, const std::string& name) const {
    std::string endpoint = variable_or("HF_ENDPOINT", "https://huggingface.co");
    while (endpoint.ends_with('/')) endpoint.pop_back();
    return fmt::format("{}/{}/resolve/{}/{}", endpoint, model_, replace_all(revision, "/", "%2F"), name);
}

void ModelFiles::resolve(const std::string& revision) {
    const std::string reference = repository_ + "/refs/" + revision;
    commit_ = fs::is_regular_file(reference) ? std::string(trim(read_file(reference))) : revision;
    const RemoteFile config = offline_requested() ? RemoteFile{0, "HF_HUB_OFFLINE is set"}
                                                  : look_up(url_of(revision, "config.json"), hub_token());
    if (config.status == 200 && is_commit(config.commit)) {
        if (config.commit != commit_) publish(reference, config.commit);
        commit_ = config.commit;
        return;
    }
    offline_reason_ = trim(config.error);
    if (is_commit(commit_)) return;
    if (config.status == 401 || config.status == 403 || config.status == 404) {
        throw InputError(
            {model_},
            "there is no such folder, and the Hub does not give this model (" + offline_reason_ + ")",
            "Check the id and revision; for a gated or private model, accept its terms and set HF_TOKEN");
    }
    throw std::runtime_error(
        fmt::format("{} is not in the cache, and the Hub cannot be reached: {}. "
                    "Connect once, or name a folder that holds the model",
                    model_, offline_reason_));
}

std::optional<std::string> ModelFiles::find(const std::string& name) const {
    const std::string path = folder_ + "/" + name;
    if (fs::exists(path)) return path;
    if (repository_.empty() || !offline_reason_.empty()) return std::nullopt;
    const fs::path known_missing = fs::path(repository_) / ".no_exist" / commit_ / name;
    if (fs::exists(known_missing)) return std::nullopt;

    const std::string url = url_of(commit_, name);
    const RemoteFile file = look_up(url, hub_token());
    if (file.status == 404) {
        publish(known_missing, "");
        return std::nullopt;
    }
    if (file.status != 200) throw std::runtime_error(fmt::format("cannot download {}: {}", url, file.error));
    if (!fully_matches(file.etag, "[0-9a-f]{40}|[0-9a-f]{64}")) {
        throw std::runtime_error(fmt::format("cannot download {}: the server gave no checksum for it", url));
    }
    const FileDescriptor lock = lock_blob(repository_, file.etag);
    const std::string blob = repository_ + "/blobs/" + file.etag;
    fs::create_directories(repository_ + "/blobs");
    fs::create_directories(folder_);
    if (!fs::exists(blob)) {
        download(url, hub_token(), file, blob, [&](std::int64_t done) {
            if (progress_) progress_(name, done, file.size);
        });
    }
    if (!fs::exists(path)) {
        fs::remove(path);  // a link whose blob is gone
        fs::create_symlink("../../blobs/" + file.etag, path);
    }
    return path;
}

std::string ModelFiles::require(const std::string& name) const {
    if (auto path = find(name)) return *path;
    if (!offline_reason_.empty()) {
        throw std::runtime_error(fmt::format("the cached {} lacks {}, and the Hub cannot be reached: {}",
                                             model_, name, offline_reason_));
    }
    throw InputError(
        {model_}, "the model has no " + name,
        "Use a Hugging Face checkpoint with config.json, tokenizer.json and safetensors weights");
}

}  // namespace isoprobe::runner
