#include "engine/runner/models/hub.h"

#include <httplib.h>

#include <filesystem>

#include "engine/base/digest.h"
#include "engine/base/files.h"
#include "engine/runner/models/download.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::runner;
using namespace isoprobe::testing;

namespace {

class LoopbackServer {
public:
    explicit LoopbackServer(const httplib::Server::Handler& handler) {
        server_.Get(".*", handler);
        url = "http://127.0.0.1:" + std::to_string(server_.bind_to_any_port("127.0.0.1"));
        thread_ = std::jthread([this] { server_.listen_after_bind(); });
        while (!server_.is_running()) std::this_thread::yield();
    }
    ~LoopbackServer() { server_.stop(); }

    std::string url;

private:
    httplib::Server server_;
    std::jthread thread_;
};

/// Gives config.json itself, and redirects to a storage host for the weights, as the Hub does.
struct MockHub {
    MockHub() {
        const std::lock_guard lock(mutex);
        for (int line = 0; line < 20'000; ++line) weights += std::to_string(line) + "\n";
        checksum = to_hex(Digest().add(weights).finish());
        qputenv("HF_ENDPOINT", (hub.url + "/").c_str());
        qputenv("HF_HUB_CACHE", cache.path().c_str());
        qputenv("HF_TOKEN", "test-token");
        qputenv("HF_HUB_OFFLINE", "0");
    }

    void answer(const httplib::Request& request, httplib::Response& response) {
        const std::lock_guard lock(mutex);
        ++requests;
        response.set_header("X-Repo-Commit", commit);
        if (busy_replies-- > 0) {
            response.status = 429;
            response.set_header("Retry-After", "0");
        } else if (request.get_header_value("Authorization") != "Bearer test-token") {
            response.status = 401;
        } else if (request.path.starts_with("/old/")) {
            response.set_redirect("/org/" + request.path.substr(5), 307);
        } else if (request.path.starts_with("/org/") && request.path.ends_with("/config.json")) {
            response.set_header("ETag", "W/\"9e26dfeeb6e641a33dae4961196235bdb965b21b\"");  // git's id of {}
            response.set_content("{}", "application/json");
        } else if (request.path == "/org/model/resolve/" + commit + "/weights") {
            response.set_header("X-Linked-Etag", '"' + checksum + '"');
            response.set_header("X-Linked-Size", std::to_string(weights.size()));
            response.set_redirect(storage.url + "/signed");
        } else {
            response.status = 404;
        }
    }

    void send_weights(const httplib::Request& request, httplib::Response& response) {
        const std::lock_guard lock(mutex);
        downloads.push_back(request.get_header_value("Range") + request.get_header_value("Authorization"));
        const bool cut = cut_once.exchange(false);
        response.set_content_provider(weights.size(), "application/octet-stream",
                                      [this, cut](std::size_t at, std::size_t size, httplib::DataSink& sink) {
                                          return sink.write(&weights[at], cut ? 1000 : size) && !cut;
                                      });
    }

    std::vector<std::string> downloads_seen() const {
        const std::lock_guard lock(mutex);
        return downloads;
    }

    void change(const std::function<void()>& edit) {
        const std::lock_guard lock(mutex);
        edit();
    }

    std::string blob() const { return cache.path("models--org--model/blobs/" + checksum); }

    Scratch cache;
    std::string commit = std::string(40, 'c');
    std::string weights;
    std::string checksum;
    std::atomic<int> requests = 0;
    std::atomic<int> busy_replies = 0;
    mutable std::mutex mutex;
    std::atomic<bool> cut_once = false;
    std::vector<std::string> downloads;  ///< the range and any token that the storage host saw
    LoopbackServer storage{std::bind_front(&MockHub::send_weights, this)};
    LoopbackServer hub{std::bind_front(&MockHub::answer, this)};
};

std::string fetch(const std::string& name, const std::string& model = "org/model") try {
    return read_file(ModelFiles(model, "main").require(name));
} catch (const std::runtime_error& error) {
    return error.what();
}

}  // namespace

class HubTest : public QObject {
    Q_OBJECT
private slots:
    void fills_the_standard_cache_and_keeps_the_token_from_the_storage_host() {
        MockHub mock;
        mock.busy_replies = 2;
        std::int64_t missing = -1;
        const ModelFiles files("org/model", "main", [&](auto, auto done, auto all) { missing = all - done; });
        const std::string path = files.require("weights");
        CHECK_TEXT(path, mock.cache.path("models--org--model/snapshots/" + mock.commit + "/weights"));
        QVERIFY(std::filesystem::equivalent(path, mock.blob()));
        CHECK_TEXT(read_file(mock.cache.path("models--org--model/refs/main")), mock.commit);
        QCOMPARE(missing, 0);
        QVERIFY(fetch("weights") == mock.weights);
        QCOMPARE(mock.downloads_seen(), std::vector<std::string>{""});
    }

    void follows_a_renamed_repository() {
        const MockHub mock;
        CHECK_TEXT(fetch("config.json", "old/model"), "{}");
    }

    void resumes_a_cut_transfer() {
        MockHub mock;
        mock.cut_once = true;
        QVERIFY(fetch("weights") == mock.weights);
        QCOMPARE(mock.downloads_seen(), (std::vector<std::string>{"", "bytes=1000-"}));
    }

    void starts_again_if_the_part_left_behind_is_wrong() {
        const MockHub mock;
        mock.cache.write("models--org--model/blobs/" + mock.checksum + ".incomplete", "junk");
        QVERIFY(fetch("weights") == mock.weights);
        QCOMPARE(mock.downloads_seen(), (std::vector<std::string>{"bytes=4-", ""}));
    }

    void keeps_nothing_whose_checksum_is_wrong() {
        MockHub mock;
        mock.change([&] { mock.weights[5] = 'x'; });
        CHECK_CONTAINS(fetch("weights"), "its checksum is wrong");
        QVERIFY(std::filesystem::is_empty(std::filesystem::path(mock.blob()).parent_path()));
        mock.change([&] { mock.checksum = "../../outside"; });
        CHECK_CONTAINS(fetch("weights"), "the server gave no checksum");
    }

    void uses_the_cache_when_offline_or_when_the_hub_is_down() {
        MockHub mock;
        CHECK_TEXT(fetch("config.json"), "{}");
        mock.requests = 0;
        qputenv("HF_HUB_OFFLINE", "Yes");
        CHECK_TEXT(fetch("config.json"), "{}");
        CHECK_CONTAINS(fetch("config.json", "org/other"), "is not in the cache");
        QCOMPARE(mock.requests.load(), 0);
        qputenv("HF_HUB_OFFLINE", "0");
        mock.busy_replies = 99;
        CHECK_TEXT(fetch("config.json"), "{}");
    }

    void offline_a_needed_file_that_is_not_cached_is_named() {
        const MockHub mock;
        QVERIFY(!ModelFiles("org/model", "main").find("absent"));
        qputenv("HF_HUB_OFFLINE", "1");
        QVERIFY(!ModelFiles("org/model", "main").find("absent"));
        CHECK_CONTAINS(fetch("weights"), "the cached org/model lacks weights");
    }

    void a_model_that_the_hub_withholds_is_bad_input() {
        const MockHub mock;
        CHECK_CONTAINS(input_error_of([] { ModelFiles("nobody/model", "main"); }), "(HTTP 404)");
        CHECK_CONTAINS(input_error_of([] { ModelFiles("org/model", "../x"); }), "is not a revision");
        qputenv("HF_TOKEN", "expired");
        CHECK_CONTAINS(input_error_of([] { ModelFiles("org/model", "main"); }), "set HF_TOKEN");
    }

    void waits_until_a_spent_rate_limit_is_reset() {
        const auto wait = [](const std::string& limit) {
            return seconds_before_retry(1, {{"ratelimit", "\"resolvers\";" + limit}});
        };
        QCOMPARE(wait("r=0;t=200"), 201);
        QCOMPARE(wait("r=0;t=86400"), 301);
        QCOMPARE(wait("r=10;t=200"), 0.2);
    }
};

ISOPROBE_TEST(HubTest)
#include "hub_test.moc"
