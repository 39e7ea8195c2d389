#include "tests/receipts/loopback.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "engine/base/text.h"

namespace isoprobe::testing {
namespace {

bool is_whole_request(const std::string& bytes) {
    const std::size_t body = bytes.find("\r\n\r\n");
    if (body == std::string::npos) return false;
    constexpr std::string_view name = "content-length:";
    const std::size_t length = lower_case(bytes).find(name);
    return length > body || bytes.size() >= body + 4 + std::stoul(bytes.substr(length + name.size()));
}

}  // namespace

Recorder::Recorder(std::string body)
    : body_(std::move(body)), socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_.get(), any, size) != 0 || listen(socket_.get(), 64) != 0 ||
        getsockname(socket_.get(), any, &size) != 0)
        throw std::runtime_error(system_error_text());
    port_ = ntohs(address.sin_port);
    thread_ = std::thread([this] {
        for (FileDescriptor connection;
             (connection = FileDescriptor(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC))).is_open();
             connection.close())
            answer(connection.get());
    });
}

Recorder::~Recorder() {
    shutdown(socket_.get(), SHUT_RDWR);
    thread_.join();
}

void Recorder::answer(int connection) {
    std::string bytes;
    for (std::array<char, 4096> piece{}; !is_whole_request(bytes);) {
        const ssize_t count = read(connection, piece.data(), piece.size());
        if (count <= 0) return;
        bytes.append(piece.data(), count);
    }
    const std::lock_guard lock(mutex_);
    requests_.push_back(bytes);
    const std::string reply = "HTTP/1.1 " + std::to_string(status) +
                              " X\r\nConnection: close\r\nContent-Length: " + std::to_string(body_.size()) +
                              "\r\n\r\n" + body_;
    send(connection, reply.data(), reply.size(), MSG_NOSIGNAL);
}

std::vector<std::string> Recorder::requests() {
    const std::lock_guard lock(mutex_);
    return requests_;
}

HttpResponse http_get(const std::string& url) {
    const CurlHandle handle(url, {});
    std::string body;
    const curl_write_callback append = [](char* data, std::size_t, std::size_t size, void* target) {
        static_cast<std::string*>(target)->append(data, size);
        return size;
    };
    curl_easy_setopt(handle.get(), CURLOPT_WRITEFUNCTION, append);
    curl_easy_setopt(handle.get(), CURLOPT_WRITEDATA, &body);
    curl_easy_perform(handle.get());
    return {handle.status(), handle.headers(), body};
}

}  // namespace isoprobe::testing
