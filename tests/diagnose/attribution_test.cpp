// Attribution on simulated services. ISOPROBE_TEST_SERVICES=N takes that many, and then lists each miss.
#include <fmt/format.h>

#include <cmath>

#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/scoring/eval_baseline.h"
#include "tests/diagnose/simulated_service.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

struct Score {
    int hits = 0, total = 0;

    bool add(bool hit) {
        hits += int{hit};
        ++total;
        return hit;
    }
    /// Within the noise of so many services.
    bool reaches(double target) const {
        return hits >= total * target - 2 * std::sqrt(total * target * (1 - target));
    }
    std::string in_words() const {
        return fmt::format("{} of {} ({:.1f}%)", hits, total, 100.0 * hits / total);
    }
};

bool is_true_cause(const SimulatedService& service, const Analysis& analysis, const Cause& cause) {
    const bool is_on_faulty_route =
        std::ranges::count(route_names(*analysis.suite, cause.routes), service.suite.routes.back().name) > 0;
    return std::ranges::any_of(service.faults, [&](const PlantedFault& planted) {
        const bool is_everywhere =
            cause.kind == CauseKind::Sampling && planted.fault != Fault::DroppedTemperature;
        return (is_on_faulty_route || is_everywhere) && std::ranges::count(planted.names(), cause.kind) > 0;
    });
}

/// Each unusual reply belongs to the fault that changed it. One that nothing changed has lost its place as
/// the usual reply to whatever changed most of its case. Faults with no sign count as unexplained.
std::map<int, double> true_shares(const SimulatedService& service, const std::string& marks) {
    const std::size_t rollouts = service.suite.evals[0].rollouts;
    const auto known = static_cast<double>(marks.size() - std::ranges::count(marks, mark::unknown));
    std::map<int, double> shares;
    for (std::size_t cell = 0; cell < marks.size(); ++cell) {
        if (marks[cell] != mark::miss) continue;
        const std::span own = std::span(service.changed_by).subspan(cell - cell % rollouts, rollouts);
        int by = service.changed_by[cell];
        if (by == SimulatedService::untouched)
            by = std::ranges::max(std::array{SimulatedService::noise, 0, 1}, {},
                                  [&](int each) { return std::ranges::count(own, each); });
        shares[by >= 0 && service.faults[by].has_sign(false) ? by : SimulatedService::noise] += 1 / known;
    }
    return shares;
}

/// Two steady differences between the same routes cannot be told apart, and so are one part.
double largest_share_error(const SimulatedService& service, const RouteResult& route) {
    const bool are_one = std::ranges::all_of(service.faults, &PlantedFault::is_between_routes);
    std::map<int, double> errors;
    for (const auto& [fault, share] : true_shares(service, route.agreement_marks))
        errors[are_one ? std::min(fault, 0) : fault] += share;
    for (const Attribution::Part& part : route.attribution.parts) {
        const auto planted = std::ranges::find_if(service.faults, [&](const PlantedFault& each) {
            return each.has_sign(false) && std::ranges::count(each.names(), part.cause) > 0;
        });
        const int fault = planted == service.faults.end()
                              ? SimulatedService::noise
                              : static_cast<int>(planted - service.faults.begin());
        errors[are_one ? std::min(fault, 0) : fault] -= part.share;
    }
    double largest = 0;
    for (const auto& [fault, error] : errors) largest = std::max(largest, std::abs(error));
    return largest;
}

}  // namespace

class AttributionTest : public QObject {
    Q_OBJECT
    struct Scores {
        Score first_is_true, none_is_false, none_is_falsely_shown;
    };
    std::array<Scores, 2> scores_;  // of runs, and of diagnoses
    Score shares_;
    bool lists_misses_ = !environment("ISOPROBE_TEST_SERVICES").empty();

    void note_miss(const char* what, const SimulatedService& service, const Analysis& analysis) const {
        std::vector<std::string> named;
        for (const Cause& cause : analysis.evals[0].causes)
            named.push_back(fmt::format("{}:{}:{}:{:.2f}", name_of(cause.kind),
                                        join(route_names(*analysis.suite, cause.routes), ""), grade_of(cause),
                                        cause.share));
        if (lists_misses_)
            qInfo("%s, %s: %s -> %s", analysis.design.experiments ? "diagnosis" : "run", what,
                  service.description().c_str(), join(named, " ").c_str());
    }

    void score(const SimulatedService& service, const Analysis& analysis) {
        const bool is_diagnosis = analysis.design.experiments.has_value();
        Scores& scores = scores_.at(is_diagnosis ? 1 : 0);
        const std::vector<Cause>& causes = analysis.evals[0].causes;
        const auto is_false = [&](const Cause& cause) {
            return cause.kind != CauseKind::NotObservable && !is_true_cause(service, analysis, cause);
        };
        if (std::ranges::any_of(service.faults,
                                [&](const PlantedFault& each) { return each.has_sign(is_diagnosis); }) &&
            !scores.first_is_true.add(!causes.empty() && is_true_cause(service, analysis, causes[0])))
            note_miss("first", service, analysis);
        if (!scores.none_is_false.add(std::ranges::none_of(causes, is_false)))
            note_miss("false", service, analysis);
        scores.none_is_falsely_shown.add(
            std::ranges::none_of(causes, [&](const Cause& cause) { return cause.shown && is_false(cause); }));
        for (const RouteResult& route : analysis.evals[0].routes) {
            double sum = 0;
            for (const Attribution::Part& part : route.attribution.parts) sum += part.share;
            CHECK_NEAR(sum, 1 - route.agreement.mean.value_or(1), 1e-9);
        }
    }

private slots:
    void names_the_true_cause_and_its_share() {
        const int services =
            static_cast<int>(parse_number(environment("ISOPROBE_TEST_SERVICES")).value_or(4 * fault_kinds));
        const int first = static_cast<int>(parse_number(environment("ISOPROBE_TEST_FIRST_SEED")).value_or(0));
        for (int seed = first; seed < first + services; ++seed) {
            SimulatedService service(seed);
            const Run run = service.evaluate();
            const Analysis analysis = analyse(run);
            score(service, analysis);
            if (!shares_.add(largest_share_error(service, analysis.evals[0].routes.back()) <= 0.05))
                note_miss("share", service, analysis);
            if (const std::optional<Run> diagnosis = service.diagnose(run))
                score(service, analyse(*diagnosis));
        }
        qInfo("shares within 5 points: %s", shares_.in_words().c_str());
        for (const Scores& scores : scores_)
            qInfo("first cause true: %s; no false cause: %s; none falsely shown: %s",
                  scores.first_is_true.in_words().c_str(), scores.none_is_false.in_words().c_str(),
                  scores.none_is_falsely_shown.in_words().c_str());
        QVERIFY(shares_.reaches(0.9));
        for (const Scores& scores : scores_)
            QVERIFY(scores.first_is_true.reaches(0.95) && scores.none_is_false.reaches(0.95) &&
                    scores.none_is_falsely_shown.reaches(0.99));
    }
};

ISOPROBE_TEST(AttributionTest)
#include "attribution_test.moc"
