#include "tests/diagnose/planted_server.h"

#include <fmt/format.h>
#include <httplib.h>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/probe/probe_options.h"
#include "engine/store/run_reader.h"
#include "engine/workflows/diagnose.h"
#include "tests/support/test.h"

namespace isoprobe::testing {

struct PlantedServer::Answer {
    std::string word;
    bool drawn = false;
    bool second_backend = false;
    bool second_model = false;
};

namespace {

double draw_for(const std::string& text, std::uint64_t salt) {
    return Random(std::hash<std::string>()(text) ^ Random(salt).next()).uniform();
}

Json logprobs_of(const std::string& word, bool drawn) {
    const Json chosen{{"token", word}, {"logprob", drawn ? -2.5 : -0.6}};
    const Json rival{{"token", word == "right" ? "other" : "right"}, {"logprob", drawn ? -0.2 : -0.7}};
    Json token = chosen;
    token["top_logprobs"] = {chosen, rival};
    return {{"content", Json::array({token})}};
}

/// The server is greedy, but takes 0.5 from "right" first, and rounding decides the rest.
Json logprobs_under_penalty(const std::string& word) {
    const double jitter = word == "right" ? 0.004 : -0.004;
    const Json top{{{"token", "right"}, {"logprob", -0.5 + jitter}},
                   {{"token", "other"}, {"logprob", -1 - jitter}}};
    Json token = top[word == "right" ? 0 : 1];
    token["top_logprobs"] = top;
    return {{"content", Json::array({token})}};
}

std::string with_shuffled_keys(Random& random) {
    std::vector<std::string> entries{"\"a\":1", "\"b\":2", "\"c\":3", "\"d\":4"};
    random.shuffle(entries);
    return "{" + join(entries, ",") + "}";
}

Json choice_with(const std::string& text, bool cuts_changed_replies) {
    const bool is_cut = cuts_changed_replies && text == "other";
    return {{"message", {{"role", "assistant"}, {"content", is_cut ? "ri" : text}}},
            {"finish_reason", is_cut ? "length" : "stop"}};
}

HttpResponse refusal(int status, const std::string& message) {
    return {status, {{"retry-after-ms", "1"}}, dump(Json{{"error", {{"message", message}}}})};
}

}  // namespace

bool PlantedServer::is_changed(const std::string& prompt, bool loaded) {
    const bool cold = !cached_prompts_.contains(prompt);
    if (plant_.remembers_one_prompt) cached_prompts_.clear();
    cached_prompts_[prompt] = true;
    if (chance(0.1)) burst_ = chance(0.3);
    const double noise = plant_.in_bursts ? (burst_ ? 3 * plant_.at_random : 0) : plant_.at_random;
    ++generated_;
    return (cold && draw_for(prompt, port_) < plant_.cold) ||
           (loaded && !(cold && plant_.spares_cold_prompts) && chance(plant_.under_load)) || chance(noise) ||
           (plant_.every_nth > 0 && generated_ % plant_.every_nth == 0);
}

PlantedServer::Answer PlantedServer::generate(const Json& request, bool loaded) {
    const std::string prompt = dump(request["messages"]);
    const std::size_t ticket = prompt.find("ticket ");
    Answer answer{"right", false, chance(plant_.second_backend) || (plant_.spills_over && loaded),
                  chance(plant_.second_model)};
    const bool other_weights =
        plant_.other_weights && ticket != std::string::npos && std::stoi(prompt.substr(ticket + 7)) % 5 == 0;
    if (is_changed(prompt, loaded) || other_weights || answer.second_backend || answer.second_model)
        answer.word = "other";
    if (request.value("temperature", 1.0) == 0 && !plant_.drops_temperature) return answer;
    // A ticket has a likely label. Anything else has many likely replies.
    const double draw = request.contains("seed") ? draw_for(prompt + dump(request["seed"]), plant_.generator)
                                                 : random_.uniform();
    answer.drawn = draw < (ticket == std::string::npos ? 0.9 : 0.2);
    if (answer.drawn) answer.word = fmt::format("word{:.0f}", 100 * draw);
    return answer;
}

HttpResponse PlantedServer::respond(const std::string& body, bool loaded) {
    const Json request = Json::parse(body);
    if (request.contains("logprobs") && !plant_.logprobs) return refusal(400, "logprobs are not supported");
    if (request.contains("temperature") && plant_.refuses_temperature)
        return refusal(400, "temperature is not supported");
    const std::lock_guard lock(mutex_);
    if (chance(plant_.fails)) return refusal(503, "overloaded");
    if (const auto stored = replies_.find(body); stored != replies_.end()) {
        if (plant_.replays == Plant::Replays::FromTheSecond)
            return {200,
                    {},
                    replace_all(stored->second, "chatcmpl-", fmt::format("chatcmpl-{}", random_.next()))};
        const bool marked = plant_.replays == Plant::Replays::WithHeader;
        return {200, marked ? Headers{{"cf-aig-cache-status", "HIT"}} : Headers(), stored->second};
    }
    const bool is_first = !cached_prompts_.contains(dump(request["messages"]));
    const Answer answer = generate(request, loaded);
    std::string text =
        plant_.json ? fmt::format(R"({{"label":{}"{}"}})", chance(plant_.reformats) ? " " : "", answer.word)
                    : answer.word;
    if (plant_.shuffles_keys) text = with_shuffled_keys(random_);
    Json choice = choice_with(text, plant_.sheds_load);
    if (request.contains("logprobs"))
        choice["logprobs"] =
            plant_.has_penalty ? logprobs_under_penalty(text) : logprobs_of(text, answer.drawn);
    Json reply{
        {"id", fmt::format("chatcmpl-{}", plant_.small_id_pool ? random_.next() % 999 : random_.next())},
        {"model", answer.second_model ? "m-2026-06-01" : plant_.model},
        {"choices", Json::array({choice})},
        {"usage", {{"prompt_tokens", dump(request["messages"]).size() / 4 + plant_.extra_prompt_tokens}}}};
    if (!plant_.fingerprint.empty())
        reply["system_fingerprint"] = answer.second_backend ? "fp_9c1" : plant_.fingerprint;
    if (plant_.idle_fingerprints) reply["system_fingerprint"] = fmt::format("fp_{}", random_.next() % 3);
    if (plant_.replays != Plant::Replays::Never &&
        !(is_first && plant_.replays == Plant::Replays::FromTheSecond))
        replies_[body] = dump(reply);
    return {200, {}, dump(reply)};
}

PlantedServer::PlantedServer(Plant plant, std::uint64_t seed)
    : plant_(std::move(plant)), random_(seed), server_(std::make_unique<httplib::Server>()) {
    server_->new_task_queue = [] { return new httplib::ThreadPool(12); };
    server_->set_tcp_nodelay(true);
    server_->set_keep_alive_max_count(1U << 20U);
    server_->Post("/v1/chat/completions",
                  [this](const httplib::Request& request, httplib::Response& response) {
                      ++requests_;
                      const int at_once = ++at_once_;
                      most_at_once_ = std::max(most_at_once_.load(), at_once);
                      const int arrivals = requests_;
                      std::this_thread::sleep_for(std::chrono::milliseconds(plant_.milliseconds));
                      const HttpResponse reply = respond(request.body, at_once > 1 || requests_ > arrivals);
                      response.status = reply.status;
                      for (const auto& [name, value] : reply.headers) response.set_header(name, value);
                      response.set_content(reply.body, "application/octet-stream");
                      --at_once_;
                  });
    port_ = server_->bind_to_any_port("127.0.0.1");
    thread_ = std::thread([this] { server_->listen_after_bind(); });
    while (!server_->is_running()) std::this_thread::yield();
}

PlantedServer::~PlantedServer() {
    server_->stop();
    thread_.join();
}

Suite planted_suite(const std::vector<std::string>& urls, const Sampling& sampling) {
    Suite suite{"f"};
    for (const std::string& url : urls)
        suite.routes.push_back(
            {.name = std::string(1, static_cast<char>('a' + suite.routes.size())), .url = url, .model = "m"});
    Eval& eval = suite.evals.emplace_back(Eval{.name = "e", .sampling = sampling});
    for (int number = 1; number <= 40; ++number)
        eval.cases.push_back(
            {std::to_string(number), {{"system", "Label it."}, {"user", fmt::format("ticket {}", number)}}});
    return suite;
}

Analysis run_diagnosis(const Suite& suite, const DiagnosisOptions& options) {
    const Scratch scratch;
    ProbeOptions probing{scratch.path("d.isoprobe")};
    probing.runner_program = program_path("isoprobe-serve");
    diagnose(plan_diagnosis(suite, options), probing, false, [](const Progress&) {});
    return analyse(RunReader(probing.run_path).run());
}

std::string causes_in(const Analysis& analysis, int eval) {
    std::vector<std::string> found;
    for (const Cause& cause : analysis.evals[eval].causes)
        found.push_back(fmt::format("{}:{}:{}", name_of(cause.kind),
                                    join(route_names(*analysis.suite, cause.routes), ""), grade_of(cause)));
    std::ranges::sort(found);
    return join(found, " ");
}

}  // namespace isoprobe::testing
