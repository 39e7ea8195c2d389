#include "engine/probe/transport.h"

#include <curl/curl.h>
#include <malloc.h>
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

/// libcurl takes and frees large buffers for every request. At each, glibc would merge all its small free
/// blocks and hand memory back to the kernel.
void keep_heap_steady() {
#ifdef __GLIBC__
    mallopt(M_MXFAST, 0);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
}

std::int64_t microseconds_of(const CurlHandle& curl, CURLINFO which) {
    curl_off_t value = 0;
    curl_easy_getinfo(curl.get(), which, &value);
    return value;
}

/// Above this, replies in flight wait for each other, so that a flood on every connection stays bounded.
constexpr std::size_t most_buffered_bytes = 16U << 20U;
constexpr std::size_t small_reply_bytes = 32U << 10U;

Failure failure_of(const CurlHandle& curl, CURLcode code, bool too_large) {
    if (too_large || code == CURLE_FILESIZE_EXCEEDED)
        return {"the reply is larger than " + std::to_string(most_reply_bytes >> 20U) + " MiB",
                Remedy::GiveUpRequest};
    if (code == CURLE_WRITE_ERROR)
        return {"the reply has over 256 headers, or one over 16 KiB", Remedy::GiveUpRequest};
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return {curl.error_text(code) + " (if a private authority signed it, name that in ca_file)",
                Remedy::GiveUpRoute};
    long proxy_status = 0;
    curl_easy_getinfo(curl.get(), CURLINFO_HTTP_CONNECTCODE, &proxy_status);
    if (proxy_status >= 400)
        return {"the proxy answered with HTTP " + std::to_string(proxy_status),
                proxy_status < 500 ? Remedy::GiveUpRoute : Remedy::Retry};
    // The general text, which equal failures share; only TLS needs its details.
    return {code == CURLE_SSL_CONNECT_ERROR ? curl.error_text(code) : curl_easy_strerror(code)};
}

}  // namespace

struct Transport::Flight {
    Flight(Transport& transport, const HttpRequest& request, Done on_done)
        : owner(transport), curl(request.url, request.headers), done(std::move(on_done)) {}
    Transport& owner;
    CurlHandle curl;
    Done done;
    Exchange exchange;
    bool too_large = false;
    bool paused = false;
};

std::size_t Transport::take_body(char* data, std::size_t /*unit*/, std::size_t size, void* flight) {
    auto& self = *static_cast<Flight*>(flight);
    Transport& owner = self.owner;
    std::string& body = self.exchange.response.body;
    self.too_large = body.size() + size > most_reply_bytes;
    if (self.too_large) return 0;
    if (owner.buffered_bytes_ > most_buffered_bytes && body.size() > small_reply_bytes) {
        if (owner.favoured_ == nullptr) owner.favoured_ = &self;
        self.paused = owner.favoured_ != &self;
        if (self.paused) return CURL_WRITEFUNC_PAUSE;
    }
    owner.buffered_bytes_ += size;
    body.append(data, size);
    return size;
}

void Transport::resume_paused() {
    for (const auto& [handle, flight] : flights_) {
        if (std::exchange(flight->paused, false)) curl_easy_pause(handle, CURLPAUSE_CONT);
    }
}

Transport::Transport() : multi_(curl_multi_init(), [](void* multi) { curl_multi_cleanup(multi); }) {
    if (!multi_) throw std::bad_alloc();
    allow_many_connections();
    keep_heap_steady();
}

Transport::~Transport() {
    for (const auto& [handle, flight] : flights_) curl_multi_remove_handle(multi_.get(), handle);
}

void Transport::send(HttpRequest request, const Connection& connection, Done done) {
    request.headers.emplace_back("Expect:");  // else a large body waits for a "100 Continue"
    auto flight = std::make_unique<Flight>(*this, request, std::move(done));
    Exchange& exchange = flight->exchange;
    exchange.request_body = std::move(request.body);
    exchange.started_us = now_microseconds();
    void* handle = flight->curl.get();
    if (!exchange.request_body.empty()) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE,
                         static_cast<curl_off_t>(exchange.request_body.size()));
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, exchange.request_body.data());
    }
    if (!connection.proxy.empty()) {
        curl_easy_setopt(handle, CURLOPT_PROXY, connection.proxy.c_str());
        curl_easy_setopt(handle, CURLOPT_NOPROXY, "");
    }
    if (!connection.ca_file.empty()) flight->curl.trust(connection.ca_file);
    curl_easy_setopt(handle, CURLOPT_MAXFILESIZE_LARGE, static_cast<curl_off_t>(most_reply_bytes));
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, static_cast<long>(connection.timeout_seconds * 1000));
    curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, 16384L);
    curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, flight.get());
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
        exchange.was_sent = microseconds_of(flight->curl, CURLINFO_PRETRANSFER_TIME_T) > 0;
        buffered_bytes_ -= exchange.response.body.size();
        if (code != CURLE_OK) exchange.failure = failure_of(flight->curl, code, flight->too_large);
        if (flight->too_large) exchange.response.body = std::string();
        if (favoured_ == flight.get()) {
            favoured_ = nullptr;
            resume_paused();
        }
        flight->done(std::move(exchange));
        any = true;
    }
    return any;
}

void Transport::wake() const {
    curl_multi_wakeup(multi_.get());
}

void Transport::poll(std::chrono::milliseconds patience) {
    if (finish_ended()) return;
    curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(patience.count()), nullptr);
    finish_ended();
}

}  // namespace isoprobe
