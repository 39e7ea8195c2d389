#include "engine/analysis/over_time/series_alarms.h"

#include <fmt/format.h>

#include "engine/analysis/over_time/logprob_test.h"
#include "engine/analysis/over_time/new_value_test.h"
#include "engine/analysis/over_time/shift_test.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// Near ties drift a little from day to day on any route. These are the shifts that are no change.
constexpr double drift_of_ties = 0.03;
constexpr double drift_of_agreement = 0.005;

class BehaviourTests {
public:
    BehaviourTests(const ReplySeries& series, const std::vector<int>& times_asked, int step)
        : series_(series),
          times_asked_(times_asked),
          passes_(step, 0, true),
          agreement_(step, drift_of_agreement, true),
          ties_(step, drift_of_ties, false),
          logprobs_(series) {}

    std::optional<SeriesAlarm> take(std::size_t place) {
        const TimedReply& reply = series_.replies[place];
        if (std::optional<SeriesAlarm> alarm = logprobs_.take(place)) return alarm;
        // Prompts that come once can be held only to each other, and only by their scores.
        const bool is_lone = times_asked_[reply.prompt] == 1;
        Prompt& prompt = prompts_[is_lone ? -1 : reply.prompt];
        if (const auto start = reply.passed ? take_score(prompt, *reply.passed, place) : std::nullopt)
            return SeriesAlarm{SeriesAlarm::Signal::PassRate, *start, place};
        if (const auto start =
                reply.form != 0 && !is_lone ? take_form(prompt, reply.form, place) : std::nullopt)
            return SeriesAlarm{SeriesAlarm::Signal::Replies, *start, place};
        return std::nullopt;
    }

    const std::vector<std::size_t>& outliers() const { return logprobs_.outliers(); }

private:
    struct Prompt {
        int scored = 0, passes = 0;
        ValueCounts forms;  // all but the last
        std::uint64_t last_form = 0;
        NewValueTest new_form;
    };

    std::optional<std::size_t> take_score(Prompt& prompt, bool passed, std::size_t place) {
        const auto start = prompt.scored == 0
                               ? std::nullopt
                               : passes_.take(double(passed) - double(prompt.passes) / prompt.scored, place);
        ++prompt.scored;
        prompt.passes += int{passed};
        return start;
    }

    std::optional<std::size_t> take_form(Prompt& prompt, std::uint64_t form, std::size_t place) {
        constexpr double steady_share = 0.98;
        const ValueCounts& forms = prompt.forms;
        std::optional<std::size_t> start = prompt.new_form.take(form, place);
        if (prompt.new_form.earlier().share(prompt.new_form.earlier().usual()) < steady_share) start.reset();
        if (!start && forms.total() >= 2) {
            const double less_usual = forms.agreement() - forms.share(form);
            start = agreement_.take(less_usual, place);
            // On average this is the squared distance between the shares of the replies now and earlier.
            const double moved =
                less_usual + double(form == prompt.last_form) - forms.share(prompt.last_form);
            if (!start) start = ties_.take(moved, place);
        }
        if (prompt.last_form != 0) prompt.forms.add(prompt.last_form);
        prompt.last_form = form;
        return start;
    }

    const ReplySeries& series_;
    const std::vector<int>& times_asked_;
    std::unordered_map<int, Prompt> prompts_;
    ShiftTest passes_, agreement_, ties_;
    LogprobTest logprobs_;
};

/// A change is far likelier between two occasions than between two replies of one.
std::size_t nearest_occasion(const ReplySeries& series, const SeriesAlarm& alarm, std::size_t earliest,
                             std::size_t reach) {
    for (std::size_t away = 0; away <= reach; ++away) {
        if (alarm.start > earliest + away && series.replies[alarm.start - away].begins_occasion)
            return alarm.start - away;
        if (alarm.start + away <= alarm.noticed && series.replies[alarm.start + away].begins_occasion)
            return alarm.start + away;
    }
    return alarm.start;
}

}  // namespace

BehaviourAlarms find_behaviour_alarms(const ReplySeries& series) {
    std::vector<int> times_asked(series.prompts);
    for (const TimedReply& reply : series.replies) ++times_asked[reply.prompt];
    // A step is about one pass over the prompts.
    const auto step = static_cast<int>(std::clamp<std::ptrdiff_t>(
        std::ranges::count_if(times_asked, [](int times) { return times > 1; }), 10, 250));
    BehaviourAlarms found;
    for (std::size_t first = 0; first < series.replies.size();) {
        BehaviourTests tests(series, times_asked, step);
        std::optional<SeriesAlarm> alarm;
        // What an alarm rested on cannot raise another, but the new level is learnt from it.
        const std::size_t explained = found.alarms.empty() ? 0 : found.alarms.back().noticed;
        for (std::size_t place = first; place < series.replies.size() && !alarm; ++place)
            alarm = tests.take(place);
        if (!found.alarms.empty() && found.alarms.back().start == first) {
            const std::size_t former = found.alarms.size() > 1 ? found.alarms.end()[-2].start : 0;
            const std::optional<SeriesAlarm> back = find_logprob_return(series, former, found.alarms.back());
            if (back && (!alarm || back->noticed < alarm->noticed)) alarm = back;
        }
        std::ranges::copy(tests.outliers(), std::back_inserter(found.logprob_outliers));
        if (!alarm) break;
        const std::size_t reach = alarm->signal == SeriesAlarm::Signal::Logprobs
                                      ? 0
                                      : std::max<std::size_t>(step, (alarm->noticed - alarm->start) / 3);
        alarm->start = nearest_occasion(series, *alarm, first, reach);
        first = std::max(first + 1, alarm->start);
        if (alarm->start > explained) found.alarms.push_back(*alarm);
    }
    return found;
}

std::vector<SeriesAlarm> find_attribute_alarms(const ReplySeries& series, const std::string& attribute) {
    std::vector<std::string> values{""};
    std::map<std::string, std::uint64_t> numbers{{"", 0}};
    std::vector<std::uint64_t> number_of_served;
    number_of_served.reserve(series.served.size());
    for (const Attributes& served : series.served) {
        const auto [entry, is_new] =
            numbers.try_emplace(served.contains(attribute) ? served.at(attribute) : "", values.size());
        if (is_new) values.push_back(entry->first);
        number_of_served.push_back(entry->second);
    }
    std::vector<SeriesAlarm> alarms;
    NewValueTest test;
    for (std::size_t place = 0; place < series.replies.size(); ++place) {
        const std::uint64_t value = number_of_served[series.replies[place].served];
        const std::optional<std::size_t> start = value == 0 ? std::nullopt : test.take(value, place);
        if (!start) continue;
        const ValueCounts& earlier = test.earlier();
        alarms.push_back(
            {SeriesAlarm::Signal::Attribute, *start, place,
             fmt::format("It reports the {} {}, which {} of its {} did. Most had {}.", attribute,
                         in_quotes(values[value]),
                         earlier.of(value) == 0 ? "none" : percent(earlier.share(value)),
                         alarms.empty() ? "earlier replies" : "replies since the last such change",
                         in_quotes(values[earlier.usual()]))});
        test = {};
        place = *start - 1;
    }
    return alarms;
}

}  // namespace isoprobe
