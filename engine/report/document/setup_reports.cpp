#include "engine/report/document/setup_reports.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/report/document/text_layout.h"

namespace isoprobe {
namespace {

template <class T>
OrderedJson if_known(const std::optional<T>& value) {
    return value ? OrderedJson(*value) : OrderedJson();
}

std::vector<std::string> spending_row(const std::string& name, const Spending& spending) {
    return {name, std::to_string(spending.requests), fmt::format("{:.0f}", spending.prompt_tokens),
            spending.most_reply_tokens ? fmt::format("{:.0f}", *spending.most_reply_tokens) : "no cap",
            cost_range(spending)};
}

void add_spending(OrderedJson& object, const Spending& spending) {
    object["requests"] = spending.requests;
    object["prompt_tokens"] = std::llround(spending.prompt_tokens);
    object["max_reply_tokens"] =
        spending.most_reply_tokens ? OrderedJson(std::llround(*spending.most_reply_tokens)) : OrderedJson();
    object["prompt_cost"] = if_known(spending.prompt_cost);
    object["max_cost"] = if_known(spending.most_cost);
}

}  // namespace

std::string cost_range(const Spending& spending) {
    if (!spending.prompt_cost) return "no price";
    if (!spending.most_cost) return money(*spending.prompt_cost) + " or more";
    return *spending.most_cost == 0 ? "nothing"
                                    : money(*spending.prompt_cost) + " to " + money(*spending.most_cost);
}

std::string spending_sentence(const Spending& spending) {
    std::string text = fmt::format("{}, about {:.0f} prompt tokens", counted(spending.requests, "request"),
                                   spending.prompt_tokens);
    text += spending.most_reply_tokens
                ? fmt::format(" and up to {:.0f} in reply", *spending.most_reply_tokens)
                : " and replies of any length";
    return spending.prompt_cost ? text + ", costing " + cost_range(spending) : text;
}

std::string estimate_text(const Estimate& estimate) {
    Table rows{{"route", "requests", "prompt tokens", "most in reply", "cost"}};
    std::string notes;
    for (const RouteEstimate& route : estimate.routes) {
        rows.push_back(spending_row(route.name, route.spending));
        for (const std::string& note : route.notes)
            notes += paragraph(fmt::format("{} {}.", route.name,
                                           replace_all(replace_all(note, "was not sent", "is not sent"),
                                                       "was sent", "is sent")),
                               0, 2);
    }
    if (estimate.routes.size() > 1) rows.push_back(spending_row("all", estimate.total));
    for (std::string note : estimate.notes) {
        note[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(note[0])));
        notes += paragraph(note + ".", 0, 2);
    }
    const std::int64_t canaries = estimate.routes[0].canaries;
    return format_table(rows, 0) + "\n" + notes +
           paragraph(
               fmt::format(
                   "Nothing was sent. Prompt tokens are guessed at four bytes each, and retries are not "
                   "counted.{}",
                   canaries > 0
                       ? fmt::format(" {} of each route's requests are canaries for its receipt.", canaries)
                       : ""),
               0);
}

std::string estimate_json(const Estimate& estimate) {
    OrderedJson object{{"schema", 1}, {"dry_run", true}};
    add_spending(object, estimate.total);
    for (const RouteEstimate& route : estimate.routes) {
        OrderedJson entry{{"name", route.name}};
        add_spending(entry, route.spending);
        entry["canaries"] = route.canaries;
        entry["notes"] = route.notes;
        object["routes"].push_back(std::move(entry));
    }
    object["notes"] = estimate.notes;
    return dump(object) + "\n";
}

std::string machine_text(const std::vector<MachineFact>& facts) {
    Table rows;
    for (const MachineFact& fact : facts) rows.push_back({fact.name, fact.value});
    return format_table(rows, 0, 2);
}

std::string route_check_text(const RouteCheck& check) {
    std::string text;
    if (const std::optional<Reply>& reply = check.reply) {
        std::string served;
        for (const auto& [name, value] : reply->served)
            served += fmt::format(", {} {}", printable(name), printable(value, 80));
        text = paragraph(fmt::format("ok      {}: {} in {:.2f} s{}", check.name,
                                     in_quotes(reply->text.empty() ? reply->tool_calls : reply->text, 40),
                                     check.seconds, served),
                         0, 8);
    } else {
        text = paragraph(fmt::format("FAILED  {}: {}", check.name, printable(check.problem, 2000)), 0, 8);
    }
    for (const std::string& warning : check.warnings)
        text += paragraph("It " + printable(warning, 300) + ".", 8);
    return text;
}

std::string checkup_json(const std::vector<MachineFact>& facts, const std::vector<RouteCheck>& checks) {
    OrderedJson object{{"schema", 1}, {"machine", OrderedJson::object()}, {"routes", OrderedJson::array()}};
    for (const MachineFact& fact : facts)
        object["machine"][replace_all(lower_case(fact.name), " ", "_")] = fact.value;
    for (const RouteCheck& check : checks) {
        OrderedJson entry{{"name", check.name},
                          {"ok", check.reply.has_value()},
                          {"problem", nullptr},
                          {"warnings", check.warnings},
                          {"reply", nullptr}};
        if (const std::optional<Reply>& reply = check.reply) {
            entry["reply"] = {{"text", reply->text},
                              {"tool_calls", reply->tool_calls},
                              {"reasoning", reply->reasoning},
                              {"finish_reason", reply->finish_reason},
                              {"id", reply->id},
                              {"served", reply->served},
                              {"logprobs", reply->logprobs.size()},
                              {"prompt_tokens", if_known(reply->prompt_tokens)},
                              {"completion_tokens", if_known(reply->completion_tokens)},
                              {"cached_tokens", if_known(reply->cached_tokens)},
                              {"seconds", check.seconds}};
        } else {
            entry["problem"] = check.problem;
        }
        object["routes"].push_back(std::move(entry));
    }
    return dump(object) + "\n";
}

}  // namespace isoprobe
