#include "engine/base/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <ctime>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

std::size_t collect_header(char* data, std::size_t /*unit*/, std::size_t size, void* target) {
    auto& headers = *static_cast<Headers*>(target);
    const std::string_view line(data, size);
    if (line.starts_with("HTTP/")) {
        headers.clear();
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
        headers[lower_case(line.substr(0, colon))] = repair_utf8(trim(line.substr(colon + 1)));
    }
    return size;
}

bool is_loopback(const std::string& host) {
    return host == "localhost" || host == "[::1]" ||
           (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

}  // namespace

std::string header(const Headers& headers, const std::string& name) {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
}

std::optional<double> retry_after(const Headers& headers) {
    if (const auto milliseconds = parse_number(header(headers, "retry-after-ms")))
        return std::max(0.0, *milliseconds / 1000);
    const std::string value = header(headers, "retry-after");
    if (const auto seconds = parse_number(value)) return std::max(0.0, *seconds);
    const std::time_t date = curl_getdate(value.c_str(), nullptr);
    if (date < 0) return std::nullopt;
    return std::max(0.0, std::difftime(date, std::time(nullptr)));
}

CurlHandle::CurlHandle(const std::string& url, const std::vector<std::string>& request_headers)
    : request_headers_(nullptr, curl_slist_free_all),
      error_(CURL_ERROR_SIZE, '\0'),
      handle_(curl_easy_init(), curl_easy_cleanup) {
    if (!handle_) throw std::bad_alloc();
    for (const std::string& line : request_headers) {
        request_headers_.reset(curl_slist_append(request_headers_.release(), line.c_str()));
    }
    curl_easy_setopt(get(), CURLOPT_URL, url.c_str());
    curl_easy_setopt(get(), CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(get(), CURLOPT_HTTPHEADER, request_headers_.get());
    curl_easy_setopt(get(), CURLOPT_USERAGENT, "isoprobe/" ISOPROBE_VERSION);
    curl_easy_setopt(get(), CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(get(), CURLOPT_CONNECTTIMEOUT, 10L);
    curl_easy_setopt(get(), CURLOPT_ERRORBUFFER, error_.data());
    curl_easy_setopt(get(), CURLOPT_HEADERFUNCTION, collect_header);
    curl_easy_setopt(get(), CURLOPT_HEADERDATA, &headers_);
    if (const auto parts = parse_url(url); parts && is_loopback(parts->host))
        curl_easy_setopt(get(), CURLOPT_PROXY, "");
}

int CurlHandle::status() const {
    long status = 0;
    curl_easy_getinfo(get(), CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
}

std::string CurlHandle::error_text(int code) const {
    return error_[0] != '\0' ? error_.c_str() : curl_easy_strerror(static_cast<CURLcode>(code));
}

std::optional<UrlParts> parse_url(const std::string& url) {
    const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
    if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return std::nullopt;
    const auto part = [&](CURLUPart which) {
        char* value = nullptr;
        curl_url_get(parsed.get(), which, &value, 0);
        std::string text = value == nullptr ? "" : value;
        curl_free(value);
        return text;
    };
    UrlParts parts{part(CURLUPART_SCHEME), lower_case(part(CURLUPART_HOST)),
                   !part(CURLUPART_USER).empty() || !part(CURLUPART_PASSWORD).empty()};
    if (parts.scheme != "http" && parts.scheme != "https") return std::nullopt;
    return parts;
}

}  // namespace isoprobe
