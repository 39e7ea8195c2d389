// The sequential gate's error rates and costs. Time is counted in requests, so a rollout lasts 100.
#include <numeric>
#include "engine/analysis/gate/false_alarm_shares.h"
#include "engine/analysis/sequential/sequential_gate.h"
#include "tests/analysis/noisy_service.h"
#include "tests/support/test.h"

using namespace isoprobe;
using namespace isoprobe::testing;

namespace {

struct Bursts {
    double share = 0.1;  ///< of the time
    double length = 100;
    double loss = 0.12;
    bool hit_the_same_cases = false;  ///< as one bad replica would
    double pause = 1000;
};

class BurstyRoute {
public:
    BurstyRoute(const Bursts& bursts, Random& random)
        : bursts_(bursts), random_(random), kept_(100, 1 - bursts.loss) {
        for (double& kept : kept_) {
            if (bursts.hit_the_same_cases) kept = double(random.uniform() >= bursts.loss);
        }
        begin_another_day();
    }

    void begin_another_day() {
        now_ = 0;
        in_burst_ = random_.uniform() < bursts_.share;
        switch_at_ = stretch();
    }

    void pause() { now_ += bursts_.pause; }

    bool send(const Chances& chances, int index) {
        for (; switch_at_ <= now_; switch_at_ += stretch()) in_burst_ = !in_burst_;
        ++now_;
        return random_.uniform() < chances[index] * (in_burst_ ? kept_[index] : 1);
    }

    Marks calibrate(const Chances& chances, int rollouts) {
        Marks marks{rollouts, std::string(chances.size() * rollouts, mark::miss)};
        std::vector<int> order(chances.size());
        std::iota(order.begin(), order.end(), 0);
        for (int rollout = 0; rollout < rollouts; ++rollout) {
            random_.shuffle(order);
            for (const int index : order) {
                if (send(chances, index)) marks.cells[index * rollouts + rollout] = mark::hit;
            }
        }
        return marks;
    }

private:
    double stretch() {
        const double mean =
            bursts_.length * (in_burst_ ? 1 : (1 - bursts_.share) / std::max(bursts_.share, 1e-9));
        return -mean * std::log(1 - random_.uniform());
    }

    Bursts bursts_;
    Random& random_;
    Chances kept_;
    double now_ = 0, switch_at_ = 0;
    bool in_burst_ = false;
};

}  // namespace

class SequentialSimulationTest : public QObject {
    Q_OBJECT
    using Change = std::function<Chances(Chances, Random&)>;
    using Outcome = SequentialFinding::Outcome;
    struct World {
        Bursts bursts;
        int routes = 1;
        int baseline_rollouts = 50;
        double background_loss = 0;
    };
    struct Measured {
        int runs = 0, failed = 0, undecided = 0, wrongly_named = 0;
        double requests = 0;  ///< of the first route, on average
    };

    static constexpr Bursts steady{.share = 0}, bursts{}, spells{.length = 500};

    static Chances unchanged(Chances chances, Random& /*random*/) { return chances; }
    static Change some_fall(int count, double chance) {
        return [=](Chances chances, Random& random) {
            return with_fallen(std::move(chances), count, chance, random);
        };
    }
    static Change fall_by(double drop, bool only_flaky) {
        return [=](Chances chances, Random&) {
            for (double& chance : chances)
                chance = only_flaky && chance == 1 ? 1 : std::max(0.0, chance - drop);
            return chances;
        };
    }

    static std::pair<SequentialFinding, int> gate_one_route(const World& world, const Chances& before,
                                                            const Chances& after, Random& random) {
        BurstyRoute route(world.bursts, random);
        const SequentialPlan plan = plan_sequential(route.calibrate(before, world.baseline_rollouts),
                                                    sequential_false_alarm / world.routes, 10);
        route.begin_another_day();
        SequentialGate gate(plan, random.next());
        while (!gate.is_over()) {
            if (gate.follows_pause()) route.pause();
            std::vector<bool> hits;
            for (const int index : gate.round()) hits.push_back(route.send(after, index));
            gate.take(hits);
        }
        return {gate.finding(), gate.requests()};
    }

    /// Each trial draws its own cases and calibration. Only the first route changes.
    static Measured measure(const char* name, const Change& change, const World& world) {
        Random random(qHash(QByteArray(name), 0));
        Measured measured{trials_of(200 / world.routes)};
        for (int trial = 0; trial < measured.runs; ++trial) {
            Chances before = typical_cases(random);
            Chances after = change(before, random);
            for (Chances* chances : {&before, &after}) {
                for (double& chance : *chances) chance *= 1 - world.background_loss;
            }
            std::set<Outcome> outcomes;
            for (int route = 0; route < world.routes; ++route) {
                const auto [finding, requests] =
                    gate_one_route(world, before, route == 0 ? after : before, random);
                outcomes.insert(finding.outcome);
                if (route == 0) measured.requests += double(requests) / measured.runs;
                for (const auto& [index, counts] : finding.broken)
                    measured.wrongly_named += int{route > 0 || after[index] == before[index]};
            }
            measured.failed += int{outcomes.contains(Outcome::Regressed)};
            measured.undecided +=
                int{!outcomes.contains(Outcome::Regressed) && outcomes.contains(Outcome::Undecided)};
        }
        qInfo("%-44s fails %6.2f%%, undecided %5.2f%%, %3.0f requests, %d runs", name,
              100.0 * measured.failed / measured.runs, 100.0 * measured.undecided / measured.runs,
              measured.requests, measured.runs);
        return measured;
    }

    static void check_unchanged(const char* name, const World& world, double most_requests) {
        const Measured measured = measure(name, unchanged, world);
        QVERIFY2(measured.failed <= most_by_chance(sequential_false_alarm * measured.runs), name);
        QVERIFY2(measured.undecided <= most_by_chance(0.02 * measured.runs), name);
        QVERIFY2(measured.requests <= most_requests, name);
    }

    static void check_caught(const char* name, const Change& change, const World& world, double share,
                             double most_requests) {
        const Measured measured = measure(name, change, world);
        QVERIFY2(measured.runs - measured.failed <= most_by_chance((1 - share) * measured.runs), name);
        QVERIFY2(measured.wrongly_named <= most_by_chance(sequential_false_alarm * measured.runs), name);
        QVERIFY2(measured.requests <= most_requests, name);
    }

private slots:
    void an_unchanged_system_passes_on_a_fifth_of_the_requests() {
        check_unchanged("no change", {steady}, 200);
        check_unchanged("no change, bursts", {bursts}, 200);
        check_unchanged("no change, spells", {spells}, 200);
    }

    void routes_share_the_false_alarms() {
        check_unchanged("no change, spells, 5 routes", {spells, 5}, 250);
        check_unchanged("no change, spells, 20 routes", {spells, 20}, 300);
    }

    void harder_noise_costs_only_requests() {
        check_unchanged("no change, spells lose 60%", {{.length = 500, .loss = 0.6}}, 300);
        check_unchanged("no change, spells on the same cases", {{.length = 500, .hit_the_same_cases = true}},
                        300);
        check_unchanged("no change, every case loses 0.5%", {steady, 1, 50, 0.005}, 300);
        check_unchanged("no change, every case loses 5%", {steady, 1, 50, 0.05}, 300);
        check_unchanged("no change, spells, baseline of 10", {spells, 1, 10}, 300);
        check_unchanged("no change, spells, baseline of 5", {spells, 1, 5}, 300);
    }

    void broken_cases_are_caught_and_named() {
        check_caught("1 broken", some_fall(1, 0), {steady}, 0.99, 100);
        check_caught("1 broken, bursts", some_fall(1, 0), {bursts}, 0.99, 100);
        check_caught("1 broken, spells", some_fall(1, 0), {spells}, 0.99, 100);
        check_caught("2 broken", some_fall(2, 0), {steady}, 0.99, 100);
        check_caught("2 broken, spells", some_fall(2, 0), {spells}, 0.99, 100);
        check_caught("1 broken, 5 routes", some_fall(1, 0), {steady, 5}, 0.99, 120);
        check_caught("1 broken, baseline of 10", some_fall(1, 0), {steady, 1, 10}, 0.99, 120);
        check_caught("1 broken, baseline of 5", some_fall(1, 0), {steady, 1, 5}, 0.99, 200);
        check_caught("all broken", fall_by(1, false), {steady}, 0.99, 150);
    }

    void smaller_falls_are_caught_as_stated() {
        check_caught("5 fall to 50%", some_fall(5, 0.5), {steady}, 0.95, 250);
        check_caught("all fall 3 points", fall_by(0.03, false), {steady}, 0.85, 500);
        check_caught("all fall 3 points, spells", fall_by(0.03, false), {spells}, 0.8, 500);
        check_caught("the flaky cases fall 30 points", fall_by(0.3, true), {steady}, 0.8, 400);
    }

    void its_limits_are_as_the_manual_says() {
        check_caught("1 falls to 50%", some_fall(1, 0.5), {steady}, 0.5, 250);
        const Measured hasty =
            measure("no change, spells, no pause", unchanged, {{.length = 500, .pause = 0}});
        QVERIFY(hasty.failed > sequential_false_alarm * hasty.runs);
    }
};

ISOPROBE_TEST(SequentialSimulationTest)
#include "sequential_simulation_test.moc"
