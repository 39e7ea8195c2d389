#include "engine/probe/transport.h"

#include <curl/curl.h>
#include <sys/resource.h>

#include "engine/base/files.h"

namespace isoprobe {
namespace {

/// Each connection takes a descriptor, and the usual soft limit is 1024.
void allow_many_connections() {
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
    setrlimit(RLIMIT_NOFILE, &limit);
}

std::size_t append_body(char* data, std::size_t /*unit*/, std::size_t size, void* target) {
    auto& exchange = *static_cast<Exchange*>(target);
    exchange.too_large = exchange.response.body.size() + size > most_reply_bytes;
    if (exchange.too_large) return 0;
    exchange.response.body.append(data, size);
    return size;
}

std::int64_t microseconds_of(const CurlHandle& curl, CURLINFO which) {
    curl_off_t value = 0;
    curl_easy_getinfo(curl.get(), which, &value);
    return value;
}

}  // namespace

struct Transport::Flight {
    Flight(const HttpRequest& request, Done on_done)
        : curl(request.url, request.headers), done(std::move(on_done)) {}
    CurlHandle curl;
    Done done;
    Exchange exchange;
};

Transport::Transport() : multi_(curl_multi_init(), [](void* multi) { curl_multi_cleanup(multi); }) {
    if (!multi_) throw std::bad_alloc();
    allow_many_connections();
}

Transport::~Transport() {
    for (const auto& [handle, flight] : flights_) curl_multi_remove_handle(multi_.get(), handle);
}

void Transport::send(HttpRequest request, double timeout_seconds, Done done) {
    request.headers.emplace_back("Expect:");  // else a large body waits for a "100 Continue"
    auto flight = std::make_unique<Flight>(request, std::move(done));
    Exchange& exchange = flight->exchange;
    exchange.request_body = std::move(request.body);
    exchange.started_us = now_microseconds();
    void* handle = flight->curl.get();
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(exchange.request_body.size()));
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, exchange.request_body.data());
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, static_cast<long>(timeout_seconds * 1000));
    curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, append_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &exchange);
    curl_multi_add_handle(multi_.get(), handle);
    flights_[handle] = std::move(flight);
}

bool Transport::finish_ended() {
    int count = 0;
    curl_multi_perform(multi_.get(), &count);
    bool any = false;
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
        const CURLcode code = message->data.result;
        const std::unique_ptr<Flight> flight = std::move(flights_.extract(message->easy_handle).mapped());
        curl_multi_remove_handle(multi_.get(), flight->curl.get());
        Exchange& exchange = flight->exchange;
        exchange.response.status = flight->curl.status();
        exchange.response.headers = flight->curl.headers();
        exchange.first_byte_us =
            exchange.response.status == 0 ? 0 : microseconds_of(flight->curl, CURLINFO_STARTTRANSFER_TIME_T);
        exchange.duration_us = microseconds_of(flight->curl, CURLINFO_TOTAL_TIME_T);
        if (exchange.too_large) {
            exchange.failure = "the reply is larger than " + std::to_string(most_reply_bytes >> 20U) + " MiB";
            exchange.response.body.clear();
        } else if (code != CURLE_OK) {
            // The general text, which equal failures share; only TLS needs its details.
            const bool is_tls = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CONNECT_ERROR;
            exchange.failure = is_tls ? flight->curl.error_text(code) : curl_easy_strerror(code);
        }
        flight->done(std::move(exchange));
        any = true;
    }
    return any;
}

void Transport::poll(std::chrono::milliseconds patience) {
    if (finish_ended()) return;
    curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(patience.count()), nullptr);
    finish_ended();
}

}  // namespace isoprobe
