// An OpenAI-compatible endpoint with a fault planted in it. It says nothing that a real provider would not.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "engine/analysis/analysis.h"
#include "engine/base/json_fwd.h"
#include "engine/base/random.h"
#include "engine/schedule/diagnosis_plan.h"

namespace httplib {
class Server;
}

namespace isoprobe::testing {

/// Each share is of the replies, or of the prompts, that the fault changes.
struct Plant {
    bool logprobs = false;  ///< it gives them when asked; else it refuses the request
    bool json = false;
    bool refuses_temperature = false;

    enum class Replays { Never, WithHeader, WithOldId, FromTheSecond } replays = Replays::Never;
    bool small_id_pool = false;
    std::string model = "m-2026-01-01";
    std::string fingerprint;
    int extra_prompt_tokens = 0;
    bool other_weights = false;  ///< every fifth case gets another reply
    std::uint64_t generator = 0;
    bool drops_temperature = false;

    double second_backend = 0;
    double second_model = 0;
    bool idle_fingerprints = false;
    bool spills_over = false;  ///< under load, to the second backend
    double cold = 0;
    bool remembers_one_prompt = false;
    double under_load = 0;
    bool spares_cold_prompts = false;  ///< under load
    bool sheds_load = false;           ///< a reply that load would change is cut short instead
    double reformats = 0;
    bool shuffles_keys = false;
    double at_random = 0;
    bool has_penalty = false;  ///< on "right", which its logprobs do not show
    bool in_bursts = false;
    int every_nth = 0;
    double fails = 0;
    int milliseconds = 1;  ///< that a reply takes
};

class PlantedServer {
public:
    PlantedServer(Plant plant, std::uint64_t seed);
    ~PlantedServer();

    std::string url() const { return "http://127.0.0.1:" + std::to_string(port_) + "/v1"; }
    int requests() const { return requests_; }
    int most_at_once() const { return most_at_once_; }

private:
    struct Answer;
    bool chance(double share) { return share > 0 && random_.uniform() < share; }
    bool is_changed(const std::string& prompt, bool loaded);
    Answer generate(const Json& request, bool loaded);
    HttpResponse respond(const std::string& body, bool loaded);

    Plant plant_;
    Random random_;
    std::mutex mutex_;
    std::map<std::string, std::string> replies_;
    std::map<std::string, bool> cached_prompts_;
    bool burst_ = false;
    int generated_ = 0;
    std::atomic<int> requests_ = 0, at_once_ = 0, most_at_once_ = 0;
    std::unique_ptr<httplib::Server> server_;
    int port_ = 0;
    std::thread thread_;
};

/// Routes "a", "b", ... on these addresses, and 40 cases.
Suite planted_suite(const std::vector<std::string>& urls,
                    const Sampling& sampling = {{{"temperature", "0"}}});
/// Runs a whole diagnosis, and analyses its run file.
Analysis run_diagnosis(const Suite& suite, const DiagnosisOptions& options = {});
/// "cause:routes:grade" for each cause, sorted, since the order of their shares is chance.
std::string causes_in(const Analysis& analysis, int eval = 0);

}  // namespace isoprobe::testing
