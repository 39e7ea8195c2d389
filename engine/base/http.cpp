#include "engine/base/http.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "engine/base/files.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

std::size_t collect_header(char* data, std::size_t /*unit*/, std::size_t size, void* target) {
    auto& headers = *static_cast<Headers*>(target);
    const std::string_view line(data, size);
    constexpr std::size_t most_headers = 256, longest_header = 16384;
    if (headers.size() >= most_headers || size > longest_header) return 0;
    if (line.starts_with("HTTP/")) {
        headers.clear();
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
        headers[lower_case(line.substr(0, colon))] = repair_utf8(trim(line.substr(colon + 1)));
    }
    return size;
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
    // A reply can take minutes, and a NAT forgets a connection that is silent for so long.
    curl_easy_setopt(get(), CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(get(), CURLOPT_ERRORBUFFER, error_.data());
    curl_easy_setopt(get(), CURLOPT_HEADERFUNCTION, collect_header);
    curl_easy_setopt(get(), CURLOPT_HEADERDATA, &headers_);
    if (const auto parts = parse_url(url); parts && is_loopback(parts->host))
        curl_easy_setopt(get(), CURLOPT_PROXY, "");
    // The curl program reads these; the library does not.
    for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
        if (const std::string bundle = environment(variable); !bundle.empty()) trust(bundle);
    }
}

void CurlHandle::trust(const std::string& ca_file) const {
    curl_easy_setopt(get(), CURLOPT_CAINFO, ca_file.c_str());
    curl_easy_setopt(get(), CURLOPT_PROXY_CAINFO, ca_file.c_str());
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
        curl_url_get(parsed.get(), which, &value, CURLU_NO_DEFAULT_PORT);
        std::string text = value == nullptr ? "" : value;
        curl_free(value);
        return text;
    };
    UrlParts parts{part(CURLUPART_SCHEME),
                   lower_case(part(CURLUPART_HOST)),
                   !part(CURLUPART_USER).empty() || !part(CURLUPART_PASSWORD).empty(),
                   part(CURLUPART_PORT),
                   part(CURLUPART_PATH),
                   part(CURLUPART_QUERY)};
    if (parts.scheme != "http" && parts.scheme != "https") return std::nullopt;
    return parts;
}

std::string proxy_host(const std::string& address) {
    const std::size_t scheme_end = address.find("://");
    return parse_url("http://" + address.substr(scheme_end == std::string::npos ? 0 : scheme_end + 3))
        .value_or(UrlParts{})
        .host;
}

bool is_loopback(const std::string& host) {
    return host == "localhost" || host == "[::1]" ||
           (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

std::string percent_encode(std::string_view text, std::string_view kept) {
    std::string encoded;
    for (const char letter : text) {
        const auto byte = static_cast<unsigned char>(letter);
        const bool plain = (byte < 128 && std::isalnum(byte) != 0) ||
                           std::string_view("-._~").find(letter) != std::string_view::npos;
        encoded += plain || kept.find(letter) != std::string_view::npos ? std::string(1, letter)
                                                                        : fmt::format("%{:02X}", byte);
    }
    return encoded;
}

}  // namespace isoprobe
