#include "engine/runner/models/download.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "engine/base/digest.h"
#include "engine/base/files.h"
#include "engine/base/regex.h"
#include "engine/base/text.h"

namespace isoprobe::runner {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> request_headers(const std::string& token) {
    std::vector<std::string> headers{"Accept-Encoding: identity"};
    if (!token.empty()) headers.push_back("Authorization: Bearer " + token);
    return headers;
}

bool is_temporary(int status) {
    return status == 408 || status == 429 || status >= 500;
}

void back_off(int attempt, const Headers& headers) {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds_before_retry(attempt, headers)));
}

bool matches_etag(const std::string& path, const RemoteFile& file) {
    const bool is_git_blob = file.etag.size() == 40;
    Digest digest(is_git_blob ? Digest::Kind::Sha1 : Digest::Kind::Sha256);
    if (is_git_blob) digest.add(fmt::format("blob {}", fs::file_size(path)) + '\0');
    std::ifstream stream(path, std::ios::binary);
    for (std::string block(1U << 20U, '\0'); stream.read(block.data(), std::ssize(block)).gcount() > 0;) {
        digest.add(std::string_view(block).substr(0, stream.gcount()));
    }
    return to_hex(digest.finish()) == file.etag;
}

struct Transfer {
    const CurlHandle& curl;
    const std::string& path;
    const std::function<void(std::int64_t)>& progress;
    std::int64_t have;
    std::int64_t size;
    std::ofstream out;

    /// Asks for the bytes after those it has.
    CURLcode run() {
        const std::string range = fmt::format("{}-", have);
        if (have > 0) curl_easy_setopt(curl.get(), CURLOPT_RANGE, range.c_str());
        curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);  // libcurl keeps the token from other hosts
        curl_easy_setopt(curl.get(), CURLOPT_MAXREDIRS, 10L);
        curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
        curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, 120L);
        curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, receive);
        curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, this);
        const CURLcode code = curl_easy_perform(curl.get());
        if (out.is_open()) out.close();
        if (!out) throw std::runtime_error(fmt::format("cannot write {}: {}", path, system_error_text()));
        return code;
    }

    static std::size_t receive(char* data, std::size_t /*unit*/, std::size_t size, void* target) {
        auto& self = *static_cast<Transfer*>(target);
        const int status = self.curl.status();
        if (status != 200 && status != 206) return size;
        if (!self.out.is_open()) {
            if (status == 200) self.have = 0;  // the server ignored the range
            self.out.open(self.path, std::ios::binary | (status == 200 ? std::ios::trunc : std::ios::app));
        }
        self.have += static_cast<std::int64_t>(size);
        if (self.size >= 0 && self.have > self.size) return 0;
        self.out.write(data, static_cast<std::streamsize>(size));
        self.progress(self.have);
        return self.out ? size : 0;
    }
};

}  // namespace

double seconds_before_retry(int attempt, const Headers& headers) {
    // Any reply may have this header, so it counts only once no request is left.
    static const Regex spent_limit(R"(;\s*r=0\s*;\s*t=(\d+))");
    constexpr double hub_window_seconds = 300;
    const std::string limit = header(headers, "ratelimit");
    if (const auto found = spent_limit.find_all(limit); found && !found->empty()) {
        const double reset = parse_number(found->front().first_group.value_or("")).value_or(0);
        return std::min(hub_window_seconds, reset) + 1;  // it is cut to whole seconds
    }
    return std::min(60.0, retry_after(headers).value_or(0.1 * (1U << attempt)));
}

RemoteFile look_up(std::string url, const std::string& token) {
    constexpr int most_attempts = 4;
    for (int attempt = 1, redirects = 0;;) {
        const CurlHandle curl(url, request_headers(token));
        curl_easy_setopt(curl.get(), CURLOPT_NOBODY, 1L);
        curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT, 60L);
        if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK)
            return {0, curl.error_text(code)};
        const Headers& headers = curl.headers();
        const int status = curl.status();
        if (is_temporary(status) && attempt < most_attempts) {
            back_off(attempt++, headers);
            continue;
        }
        // The Hub's own reply describes the file; that of the storage host it redirects to does not.
        const bool redirected = status / 100 == 3;
        const std::string location = header(headers, "location");
        if (redirected && location.starts_with('/') && redirects++ < 5) {
            url = url.substr(0, url.find('/', url.find("//") + 2)).append(location);
            continue;
        }
        const auto linked_or = [&](const std::string& name, const std::string& plain) {
            return headers.contains(name) ? header(headers, name) : plain;
        };
        const std::string etag = linked_or("x-linked-etag", header(headers, "etag"));
        const std::string size =
            linked_or("x-linked-size", redirected ? "" : header(headers, "content-length"));
        return {redirected ? 200 : status,
                fmt::format("HTTP {} {}", status, printable(header(headers, "x-error-code"))),
                header(headers, "x-repo-commit"), replace_all(replace_all(etag, "W/", ""), "\"", ""),
                static_cast<std::int64_t>(std::min(1e15, parse_number(size).value_or(-1)))};
    }
}

void download(const std::string& url, const std::string& token, const RemoteFile& file,
              const std::string& path, const std::function<void(std::int64_t)>& progress) {
    constexpr int most_attempts = 5;
    const std::string part = path + ".incomplete";
    std::string failure;
    for (int attempt = 1; attempt <= most_attempts; ++attempt) {
        const auto have = static_cast<std::int64_t>(fs::exists(part) ? fs::file_size(part) : 0);
        const CurlHandle curl(url, request_headers(token));
        Transfer transfer{curl, part, progress, have, file.size, {}};
        const CURLcode code = transfer.run();
        const int status = curl.status();
        if (code != CURLE_OK) {
            failure = curl.error_text(code);
            if (transfer.have > have + (1 << 20)) attempt = 1;  // a flaky line that makes headway may go on
        } else if (status / 100 == 2 || status == 416) {
            if (fs::exists(part) && matches_etag(part, file)) return fs::rename(part, path);
            failure = "its checksum is wrong";
            fs::remove(part);
        } else {
            failure = fmt::format("HTTP {}", status);
            if (!is_temporary(status)) break;
        }
        if (attempt < most_attempts) back_off(attempt, curl.headers());
    }
    throw std::runtime_error(
        fmt::format("cannot download {}: {}. Run the command again to go on", url, failure));
}

}  // namespace isoprobe::runner
