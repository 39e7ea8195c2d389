#include "engine/analysis/over_time/series_changes.h"

#include <fmt/format.h>

#include <set>

#include "engine/analysis/over_time/series_alarms.h"
#include "engine/analysis/over_time/stretch.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// So many changes, each within a few days of the last, are an unsteady time.
constexpr std::ptrdiff_t fewest_unsteady_changes = 5;
constexpr std::int64_t longest_unsteady_gap_us = 6 * 86'400'000'000;

struct SourcedChange {
    DatedChange change;
    std::set<std::string> sources;  // each an eval and a signal
    std::int64_t last_unchanged = 0;
};

/// Near ties that were elsewhere on the second occasion, and moved again later, never had a state to leave.
bool has_wandering_ties(const ReplySeries& series, const std::vector<SeriesAlarm>& alarms) {
    if (alarms.size() < 2 ||
        std::ranges::count(alarms, SeriesAlarm::Signal::Replies, &SeriesAlarm::signal) < std::ssize(alarms))
        return false;
    const std::span before = std::span(series.replies).first(alarms[0].start);
    return std::ranges::count(before, true, &TimedReply::begins_occasion) == 1 &&
           Stretch(before).agreement() < 0.75;
}

class RouteChanges {
public:
    RouteChanges(std::string function, std::string route, ChangesOverTime& found)
        : function_(std::move(function)), route_(std::move(route)), found_(found) {}

    void add(const std::string& eval, const ReplySeries& series) {
        const BehaviourAlarms behaviour = find_behaviour_alarms(series);
        add_alarms(series, behaviour.alarms, eval, "");
        std::set<std::string> attributes;
        for (const Attributes& served : series.served) {
            for (const auto& [name, value] : served) attributes.insert(name);
        }
        std::set<std::size_t> starts;
        for (const SeriesAlarm& alarm : behaviour.alarms) starts.insert(alarm.start);
        for (const std::string& attribute : attributes) {
            const std::vector<SeriesAlarm> alarms = find_attribute_alarms(series, attribute);
            add_alarms(series, alarms, eval, attribute);
            for (const SeriesAlarm& alarm : alarms) starts.insert(alarm.start);
        }
        std::vector<RareGroup> groups = find_rare_replies(series, {starts.begin(), starts.end()});
        if (!behaviour.logprob_outliers.empty())
            groups.push_back({behaviour.logprob_outliers, series.replies.size(),
                              "had logprobs far from those of all the replies around them"});
        for (const RareGroup& group : groups)
            found_.rare.push_back(
                {function_, route_, series.replies[group.places[0]].time,
                 series.replies[group.places.back()].time, group.places.size(), group.among,
                 fmt::format("{} of {} replies ({}) {}.", group.places.size(), group.among,
                             percent(double(group.places.size()) / double(group.among)), group.what)});
    }

    /// What several signals show at one time is one change.
    void finish() {
        std::ranges::stable_sort(changes_, {}, [](const SourcedChange& each) { return each.change.time; });
        std::vector<SourcedChange> joined;
        for (SourcedChange& each : changes_) {
            if (joined.empty() || !is_same_change(joined.back(), each)) {
                joined.push_back(std::move(each));
            } else {
                join_changes(joined.back(), each);
            }
        }
        for (SourcedChange& each : joined) {
            for (const Deploy& deploy : found_.deploys) {
                if (deploy.function == function_ && deploy.time > each.last_unchanged &&
                    deploy.time <= each.change.noticed)
                    each.change.evidence += " The suite changed then too: " + deploy.what + ".";
            }
            found_.changes.push_back(std::move(each.change));
        }
    }

private:
    static bool is_same_change(const SourcedChange& earlier, const SourcedChange& later) {
        return !earlier.sources.contains(*later.sources.begin()) &&
               later.last_unchanged <= earlier.change.noticed + pause_between_occasions_us;
    }

    static void join_changes(SourcedChange& earlier, const SourcedChange& later) {
        DatedChange& change = earlier.change;
        earlier.sources.insert(*later.sources.begin());
        change.noticed = std::min(change.noticed, later.change.noticed);
        if (change.confirmed == 0 ||
            (later.change.confirmed != 0 && later.change.confirmed < change.confirmed))
            change.confirmed = later.change.confirmed;
        change.is_of_behaviour = change.is_of_behaviour || later.change.is_of_behaviour;
        if (change.evidence.find(later.change.evidence) == std::string::npos)
            change.evidence += " " + later.change.evidence;
    }

    void add_alarms(const ReplySeries& series, const std::vector<SeriesAlarm>& alarms,
                    const std::string& eval, const std::string& attribute) {
        const std::span replies(series.replies);
        const auto call_unsteady = [&](std::int64_t from, std::int64_t to, std::ptrdiff_t moves) {
            found_.unsteady.push_back(
                {function_, route_, from, to,
                 fmt::format("{} moved {} times, and never kept to one state.",
                             attribute.empty() ? "Its replies" : "The " + attribute + " that it reports",
                             moves)});
        };
        if (has_wandering_ties(series, alarms))
            return call_unsteady(replies.front().time, replies.back().time, std::ssize(alarms));
        for (auto first = alarms.begin(); first != alarms.end();) {
            auto last = first;
            while (last + 1 != alarms.end() &&
                   replies[last[1].start].time - replies[last->start].time <= longest_unsteady_gap_us)
                ++last;
            if (last + 1 - first >= fewest_unsteady_changes) {
                call_unsteady(replies[first->start].time, replies[last->noticed].time, last + 1 - first);
                first = last + 1;
                continue;
            }
            for (; first != last + 1; ++first)
                add_change(replies, *first, first == alarms.begin() ? 0 : first[-1].start,
                           first + 1 == alarms.end() ? replies.size() : first[1].start,
                           eval + "\n" + attribute);
        }
    }

    void add_change(std::span<const TimedReply> replies, const SeriesAlarm& alarm, std::size_t from,
                    std::size_t end, const std::string& source) {
        const bool is_of_behaviour = alarm.signal != SeriesAlarm::Signal::Attribute;
        const std::span before = replies.subspan(from, alarm.start - from),
                        after = replies.subspan(alarm.start, end - alarm.start);
        const Aftermath aftermath = aftermath_of(alarm, before, after);
        if (aftermath == Aftermath::Swings)
            return found_.unsteady.push_back({function_, route_, replies[from].time, after.back().time,
                                              "Its results rise and fall again and again, as they do under a "
                                              "daily cycle of traffic or load."});
        if (aftermath == Aftermath::PassedOff)
            return found_.unsteady.push_back(
                {function_, route_, replies[alarm.start].time, replies[alarm.noticed].time,
                 describe_change(alarm, before, after.first(alarm.noticed - alarm.start + 1)) +
                     " Soon after, it was as before."});
        changes_.push_back(
            {{function_, route_, replies[alarm.start].time, replies[alarm.noticed].time,
              is_of_behaviour ? describe_change(alarm, before, after) : alarm.evidence, is_of_behaviour,
              is_of_behaviour || source.ends_with("\nmodel") ? replies[alarm.noticed].time : 0},
             {source},
             replies[alarm.start - 1].time});
    }

    std::string function_, route_;
    ChangesOverTime& found_;
    std::vector<SourcedChange> changes_;
};

/// Under this, hardly any change could have been noticed.
bool has_enough_to_compare(const ReplySeries& series) {
    constexpr int fewest_replies = 50;
    const Stretch all(series.replies);
    int repeats = 0;
    for (const auto& [prompt, forms] : all.forms) repeats += std::max(0, forms.total() - 3);
    return std::max(all.scored, repeats) >= fewest_replies;
}

}  // namespace

void add_route_changes(const std::string& function, const std::string& route,
                       const std::map<std::string, ReplySeries>& by_eval, ChangesOverTime& found) {
    RouteChanges changes(function, route, found);
    WatchedSpan span{function, route, INT64_MAX};
    for (const auto& [eval, series] : by_eval) {
        if (series.replies.empty()) continue;
        changes.add(eval, series);
        span.from = std::min(span.from, series.replies.front().time);
        span.to = std::max(span.to, series.replies.back().time);
        span.replies += series.replies.size();
        span.could_show_change = span.could_show_change || has_enough_to_compare(series);
    }
    changes.finish();
    if (span.replies > 0) found.routes.push_back(span);
}

}  // namespace isoprobe
