#include "engine/analysis/episodes/episode_summary.h"

#include <algorithm>

#include "engine/analysis/causes/experiments.h"
#include "engine/analysis/episodes/episode_tree.h"
#include "engine/analysis/gate/usable_replies.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

double pairs_among(const EpisodeBranch& branch) {
    return double(branch.episodes.size()) * double(branch.episodes.size() - 1) / 2;
}

class EpisodeCounter {
public:
    explicit EpisodeCounter(const Run& run) : run_(run) {}

    std::optional<FirstFork> add_case(std::vector<EpisodeRef> episodes) {
        for (const EpisodeRef& each : episodes) add_episode(*each.outcome);
        if (episodes.size() < 2) return std::nullopt;
        ++summary_.cases_compared;
        const EpisodeBranch root = episode_tree(run_, std::move(episodes));
        if (root.branches.empty()) return std::nullopt;
        add_lost_pairs(root, pairs_among(root));
        ++(root.has_model_fork() ? summary_.model_forks : summary_.app_forks);
        fork_turns_.push_back(root.end);
        return FirstFork{root.end, root.has_model_fork()};
    }

    EpisodeSummary finish() && {
        if (episodes_ > 0) summary_.turns = double(turns_) / episodes_;
        std::ranges::sort(fork_turns_);
        if (const std::size_t forks = fork_turns_.size(); forks > 0) {
            summary_.median_fork = (fork_turns_[(forks - 1) / 2] + fork_turns_[forks / 2]) / 2.0;
            summary_.first_fork.resize(fork_turns_.back() + 1);
        }
        for (const int turn : fork_turns_) ++summary_.first_fork[turn];
        lost_.resize(summary_.cases_compared == 0 ? 0 : std::max(lost_.size(), longest_));
        double lost = 0;
        for (const double more : lost_)
            summary_.still_identical.push_back(std::max(0.0, 1 - (lost += more) / summary_.cases_compared));
        return std::move(summary_);
    }

private:
    void add_episode(const Outcome& episode) {
        const std::size_t turns = run_.turns_of(episode).size();
        ++episodes_;
        turns_ += turns;
        longest_ = std::max(longest_, turns);
        if (flaw_of(run_, episode) != Flaw::AppFailed) {
            summary_.without_turns += int{turns == 0};
            return;
        }
        ++summary_.failures[run_.texts[episode.finish_reason]];
        if (summary_.failure_example.empty()) summary_.failure_example = run_.texts[episode.error];
    }

    void add_lost_pairs(const EpisodeBranch& branch, double all_pairs) {
        if (branch.branches.empty()) return;
        double parted = pairs_among(branch);
        for (const EpisodeBranch& child : branch.branches) {
            parted -= pairs_among(child);
            add_lost_pairs(child, all_pairs);
        }
        lost_.resize(std::max<std::size_t>(lost_.size(), branch.end + 1));
        lost_[branch.end] += parted / all_pairs;
    }

    const Run& run_;
    EpisodeSummary summary_;
    int episodes_ = 0;
    std::size_t turns_ = 0, longest_ = 0;
    std::vector<int> fork_turns_;
    std::vector<double> lost_;  // by turn, summed over cases
};

std::vector<EpisodeRef> on_route(std::vector<EpisodeRef> episodes, int route) {
    std::erase_if(episodes, [&](const EpisodeRef& each) { return each.route != route; });
    return episodes;
}

Sampling sampling_of_turn(std::string_view settings) {
    Sampling sampling;
    for (const std::string_view setting : split(settings, ' ')) {
        const std::size_t equals = setting.find('=');
        if (equals != std::string_view::npos && parse_number(setting.substr(equals + 1)))
            sampling.values[std::string(setting.substr(0, equals))] = setting.substr(equals + 1);
    }
    return sampling;
}

}  // namespace

void summarise_episodes(const Replies& replies, EvalResult& result) {
    if (!replies.eval().app) return;
    EpisodeCounter all(replies.run());
    std::vector<EpisodeCounter> routes(result.routes.size(), all);
    for (int index = 0; index < replies.cases(); ++index) {
        const std::vector<EpisodeRef> episodes = episodes_of(replies.run(), result.eval, index);
        result.cases[index].fork = all.add_case(episodes);
        for (std::size_t column = 0; column < routes.size(); ++column)
            result.cases[index].routes[column].fork =
                routes[column].add_case(on_route(episodes, result.routes[column].route));
    }
    result.episodes = std::move(all).finish();
    for (std::size_t column = 0; column < routes.size(); ++column)
        result.routes[column].episodes = std::move(routes[column]).finish();
}

Sampling sampling_sent(const Replies& replies, int route) {
    const Run& run = replies.run();
    const Route& spec = replies.suite().routes[route];
    std::map<ValueId, int> forks_with;
    for (int index = 0; replies.eval().app && index < replies.cases(); ++index) {
        std::vector<EpisodeRef> episodes = on_route(episodes_of(run, replies.eval_index(), index), route);
        for (const EpisodeRef& each : episodes) {
            for (const Turn& turn : run.turns_of(*each.outcome)) forks_with[turn.sampling];
        }
        if (episodes.empty()) continue;
        const EpisodeBranch root = episode_tree(run, std::move(episodes));
        for (const EpisodeBranch& branch : root.branches) {
            if (branch.has_twin)
                ++forks_with[run.turns_of(*branch.episodes[0].outcome)[branch.begin].sampling];
        }
    }
    if (forks_with.empty()) return sampling_sent(replies.eval(), spec);
    const auto chosen = std::ranges::max_element(forks_with, {}, [&](const auto& entry) {
        const Sampling sampling = sampling_of_turn(run.texts[entry.first]);
        return std::tuple(entry.second, !asks_greedy(sampling), !sampling.number("seed"));
    });
    return sampling_sent({.sampling = sampling_of_turn(run.texts[chosen->first])}, spec);
}

}  // namespace isoprobe
