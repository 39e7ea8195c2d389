// Each case's usual reply, and the usual value of each of its JSON fields. They are the baseline's, or else
// the commonest in the run.
#pragma once

#include <unordered_set>

#include "engine/analysis/replies.h"

namespace isoprobe {

/// Beyond this, keys are likely to be data, such as names. The rest are then measured together.
inline constexpr std::size_t most_fields = 200;

/// What the replies to one case had for one aspect, and which value most of them had. Routes weigh the same.
class Poll {
public:
    /// Equal texts have equal addresses. Null stands for a reply that is missing.
    using Value = const std::string*;
    /// Of a reply that is empty, refused or filtered. It agrees with nothing, not even another such reply.
    static const std::string no_answer;

    /// Both are by route, then rollout. A group is known by its first value, or is null if unjudged.
    /// The routes in `silenced` are marked, but have no vote.
    Poll(int rollouts, std::vector<Value> values, std::vector<Value> groups, std::vector<int> silenced);

    Value value(int route, int rollout) const { return values_[route * rollouts_ + rollout]; }
    const std::vector<Value>& values() const { return values_; }
    /// Null if no reply had an answer.
    Value commonest() const { return ranked_.empty() ? nullptr : ranked_[0].first; }
    /// What over half of a route's replies had, or else `commonest`.
    Value commonest_on(int route) const;

    /// Whether the reply has what is commonest among the others. Its own vote would flatter it.
    char mark(int route, int rollout) const;
    /// The same for `commonest_on`, by rollout.
    std::string marks_on(int route) const;

private:
    int votes_on(int route, Value group) const;
    double weight_of_a_vote(int route) const;

    int rollouts_;
    std::vector<Value> values_, groups_;
    std::vector<int> silenced_;
    std::vector<int> voters_;                       // by route
    std::vector<std::pair<Value, double>> ranked_;  // the heaviest first
    int known_ = 0;
};

class UsualReplies {
public:
    explicit UsualReplies(const Replies& replies);

    const Replies& replies() const { return replies_; }
    /// The whole reply, and then, where most replies are JSON, each field that is not ignored.
    const std::vector<std::string>& aspects() const { return aspects_; }
    Poll poll(const std::string& aspect_name, int case_index) const;

    /// The baseline's name for the route; nothing if it lacks it.
    std::optional<std::string> route_in_baseline(int route) const;
    /// Nothing if the baseline has no usual reply to the case that this eval can use.
    std::optional<std::string> usual_in_baseline(const std::string& aspect_name, int case_index,
                                                 const std::string& route = every_route) const;
    /// The same as this route of the run had it.
    std::optional<std::string> usual_on_route(const std::string& aspect_name, int case_index,
                                              int route) const;
    /// What the baseline recorded about the route; null if nothing.
    const RouteFacts* facts_in_baseline(int route) const;
    /// A route's replies against a value, by rollout.
    std::string marks_against(const std::string& usual, const std::string& aspect_name, const Poll& poll,
                              int route) const;

private:
    using Fields = std::map<std::string, Poll::Value>;
    void find_fields();
    void join_other_fields(std::vector<std::string>& paths);
    std::vector<Poll::Value> group_field(const std::string& path, int case_index,
                                         const std::vector<Poll::Value>& values) const;

    const Replies& replies_;
    std::vector<int> silenced_;
    std::vector<std::string> aspects_{aspect::reply};
    std::unordered_map<int, Fields> fields_;  // by the form of the reply as JSON
    mutable std::unordered_set<std::string> values_;
};

}  // namespace isoprobe
