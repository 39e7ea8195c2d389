// What the probe's transport and the model download share of libcurl.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct curl_slist;

namespace isoprobe {

/// Names in lower case.
using Headers = std::map<std::string, std::string>;

/// The value; empty if there is none.
std::string header(const Headers& headers, const std::string& name);

/// The wait that a server asked for, in seconds.
std::optional<double> retry_after(const Headers& headers);

/// An easy handle with the settings that every request of ours has: HTTP and HTTPS only, TLS verified,
/// no redirects, and no proxy for loopback.
class CurlHandle {
public:
    CurlHandle(const std::string& url, const std::vector<std::string>& request_headers);
    CurlHandle(const CurlHandle&) = delete;
    CurlHandle& operator=(const CurlHandle&) = delete;

    void* get() const { return handle_.get(); }
    int status() const;
    /// Trusts the authorities in this PEM file instead of the system's.
    void trust(const std::string& ca_file) const;
    /// Of the last response, where there were several.
    const Headers& headers() const { return headers_; }
    std::string error_text(int code) const;

private:
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> request_headers_;
    Headers headers_;
    std::string error_;
    std::unique_ptr<void, void (*)(void*)> handle_;
};

struct UrlParts {
    std::string scheme;
    std::string host;
    bool has_credentials = false;
    std::string port;  ///< empty where it is the scheme's usual one
    std::string path;
    std::string query;
};

/// Nothing unless it is an absolute HTTP or HTTPS URL.
std::optional<UrlParts> parse_url(const std::string& url);
/// The host of a proxy's address, whatever its scheme; empty if it has none.
std::string proxy_host(const std::string& address);
bool is_loopback(const std::string& host);
/// Leaves letters, digits, "-._~" and `kept` as they are.
std::string percent_encode(std::string_view text, std::string_view kept = "");

}  // namespace isoprobe
