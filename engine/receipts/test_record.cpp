#include "engine/receipts/test_record.h"

#include <algorithm>

#include "engine/base/json_fields.h"
#include "engine/base/text.h"
#include "engine/base/time.h"

namespace isoprobe {

// A missing key or an unknown name leaves the default, which must be the one that halts.

static void from_json(const Json& json, Stability& value) {
    for (const Stability known : {Stability::Stable, Stability::Varying})
        value = json == name_of(known) ? known : value;
}

static void from_json(const Json& json, CheckResult& value) {
    for (const CheckResult known : {CheckResult::Held, CheckResult::Broken})
        value = json == name_of(known) ? known : value;
}

static void each_field(RowsDigest& rows, auto visit) {
    visit("count", rows.count);
    visit("sha256", rows.digest);
}

static void each_field(RouteRecord& route, auto visit) {
    visit("name", route.name);
    visit("region", route.region);
    visit("probed", route.probed);
    visit("concurrency", route.concurrency);
    visit("stability", route.stability);
    visit("fewest_replies", route.fewest_replies);
    visit("warm_cases", route.warm_cases);
    visit("doubt", route.doubt);
    visit("varying_cases", route.varying_cases);
    visit("replayed", route.replayed);
    visit("outputs_digest", route.outputs);
    visit("pass_rate", route.pass_rate);
    visit("agreement", route.agreement);
    visit("reported", route.reported);
    visit("switched", route.switched);
    visit("observations", route.observations);
}

static void each_field(AttributeChange& change, auto visit) {
    visit("attribute", change.attribute);
    visit("before", change.before);
    visit("after", change.after);
}

static void each_field(Drift& drift, auto visit) {
    visit("route", drift.route);
    visit("since_epoch", drift.since_epoch);
    visit("outputs_changed", drift.outputs_changed);
    visit("returned", drift.returned);
    visit("halts", drift.halts);
    visit("p", drift.p);
    visit("cases", drift.cases);
    visit("attributes", drift.attributes);
}

static void each_field(Check& check, auto visit) {
    visit("check", check.name);
    visit("eval", check.eval);
    visit("route", check.route);
    visit("result", check.result);
}

static void each_field(GateRecord& gate, auto visit) {
    visit("checks", gate.checks);
    visit("scores", gate.scores);
    visit("events", gate.events);
    visit("settings_digest", gate.settings_digest);
    visit("stored_suite_digest", gate.suite_digest);
}

static void each_field(TestRecord& test, auto visit) {
    visit("result", test.result);
    visit("complete", test.complete);
    visit("test_epoch", test.test_epoch);
    visit("last_epoch", test.last_epoch);
    visit("level", test.level);
    visit("cases", test.cases);
    visit("all_cases", test.all_cases);
    visit("routes_covered", test.covered);
    visit("compatible", test.compatible);
    visit("divergent", test.divergent);
    visit("differing", test.differing);
    visit("drift", test.drift);
    visit("routes", test.routes);
    visit("observations", test.observations);
    visit("layout_digest", test.layout_digest);
    visit("model_files", test.model_files);
    visit("gate", test.gate);
    visit("receipts", test.companions);
    visit("signed_later", test.signed_later);
    visit("suite_file", test.suite_file);
    visit("ledger", test.link.ledger);
    visit("link", test.link.number);
    visit("previous_digest", test.link.previous);
}

static void each_field(Acceptance& acceptance, auto visit) {
    visit("reason", acceptance.reason);
    visit("user", acceptance.user);
    visit("routes", acceptance.routes);
    visit("findings", acceptance.findings);
    visit("test_digest", acceptance.test);
    visit("test_epoch", acceptance.test_epoch);
    visit("expires_epoch", acceptance.expires_epoch);
}

namespace {

OrderedJson written(const auto& value) {
    return fields_to_json<OrderedJson, EmptyText::AsNull>(value);
}

template <class T>
T read_predicate(const Receipt& receipt, const std::string& kind) try {
    if (receipt.kind != kind) throw DamagedReceipt("it is not a " + kind);
    T value;
    fields_from_json(*receipt.predicate, value);
    return value;
} catch (const Json::exception&) {
    throw DamagedReceipt("its payload is damaged: a field has the wrong type");
}

}  // namespace

const RouteRecord* TestRecord::find(const std::string& route) const {
    const auto found = std::ranges::find(routes, route, &RouteRecord::name);
    return found == routes.end() ? nullptr : &*found;
}

std::string encode_test(const TestRecord& record) {
    OrderedJson fields{{"test_time", format_time(to_microseconds(record.test_epoch), "%FT%TZ")},
                       {"passed", record.result == "pass"}};
    fields.update(written(record));
    fields["gate"]["verdict"] = name_of(verdict_of(record.gate.checks));
    return dump(fields);
}

std::string encode_drift(const std::vector<Drift>& drift) {
    return dump(written(drift));
}

std::string encode_acceptance(const Acceptance& acceptance) {
    return dump(written(acceptance));
}

std::string encode_scoring(const GateRecord& gate) {
    OrderedJson fields{{"verdict", name_of(verdict_of(gate.checks))}};
    fields.update(written(gate));
    return dump(fields);
}

GateRecord read_scoring(const Receipt& receipt) {
    return read_predicate<GateRecord>(receipt, receipt_kind::scoring);
}

SignedTest read_test(Receipt receipt) {
    auto record = read_predicate<TestRecord>(receipt, receipt_kind::test);
    if (std::ranges::any_of(record.differing, [](const Names& pair) { return pair.size() != 2; }))
        throw DamagedReceipt("its payload is damaged: a pair of routes is not two");
    return {std::move(receipt), std::move(record)};
}

Acceptance read_acceptance(const Receipt& receipt) {
    return read_predicate<Acceptance>(receipt, receipt_kind::acceptance);
}

}  // namespace isoprobe
