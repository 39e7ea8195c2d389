// Inspect's logs.
#include <algorithm>

#include "engine/base/json_text.h"
#include "engine/base/text.h"
#include "engine/import/formats/log_entry.h"
#include "engine/providers/wire.h"
#include "engine/table/json_rows.h"

namespace isoprobe {
namespace {

/// A long text may be a reference into the sample's attachments.
Json with_attachments(Json value, const Json& attachments) {
    constexpr std::string_view scheme = "attachment://";
    if (value.is_structured()) {
        for (Json& each : value) each = with_attachments(std::move(each), attachments);
    } else if (const std::string text = as_text(value); text.starts_with(scheme)) {
        return first_of({member(attachments, text.substr(scheme.size())), value});
    }
    return value;
}

Json inspect_score(const Json& score) {
    static const Json letters{{"C", 1}, {"I", 0}, {"P", 0.5}, {"N", 0}, {"yes", 1}, {"no", 0}};
    const Json& value = member(score, "value");
    return first_of({member(letters, as_text(value)), value});
}

void set_inspect_output(LogEntry& entry, const Json& output) {
    const Json& choice = value_at(output, "/choices/0");
    entry.set("output", {});
    if (choice.is_null()) return;
    const Json& content = value_at(choice, "/message/content");
    Reply reply{.text = content.is_string() ? as_text(content) : "",
                .finish_reason = string_member(choice, "stop_reason"),
                .id = string_member(output, "response_id"),
                .served = {{"model", string_member(output, "model")}}};
    for (const Json& part : content) reply.text += string_member(part, "text");
    for (const Json& call : value_at(choice, "/message/tool_calls"))
        wire::add_tool_call(reply, member(call, "function"), member(call, "arguments"));
    reply.prompt_tokens = wire::token_count(member(output, "usage"), "input_tokens");
    entry.set_reply(reply);
}

void adapt_sample(LogEntry& entry, const Json& eval) {
    const Json attachments = entry["attachments"];
    entry.set("case", string_member(eval, "task") + "/" + as_text(entry.plain("id")));
    entry.set("route", member(eval, "model"));
    entry.set("time", first_of({entry["started_at"], member(eval, "created")}));
    entry.set("expected", entry.plain("target"));
    const Json messages = with_attachments(entry["messages"], attachments);
    const Json input = with_attachments(entry.plain("input"), attachments);
    const bool adds_system =
        value_at(messages, "/0/role") == "system" && value_at(input, "/0/role") != "system";
    entry.set_prompt(adds_system ? value_at(messages, "/0/content") : Json(), input);
    entry.set(conversation_column, messages);
    set_inspect_output(entry, with_attachments(entry["output"], attachments));
    for (const Json& event : entry["events"]) {
        // A grader's calls come after the model's.
        if (member(event, "event") != "model") continue;
        entry.set("fingerprint", value_at(event, "/call/response/system_fingerprint"));
        entry.set("cached", member(event, "cache") == "read");
        break;
    }
    if (const Json error = entry["error"]; !error.is_null())
        entry.set("error", first_of({member(error, "message"), error}));
    const Json scores = entry["scores"];
    for (const auto& [name, score] : scores.items()) entry.set("score:" + name, inspect_score(score));
}

}  // namespace

std::optional<LogRows> read_inspect(const NamedFile& file, std::string_view first,
                                    const SharedLogFacts& /*facts*/) {
    const Json eval = try_parse_json(json_member(first, "eval")).value_or(Json());
    if (!eval.contains("task") || !eval.contains("model")) return std::nullopt;
    std::set<std::string> fields{"case", "cached"};
    DatasetIndex samples = index_json_rows(file, [&](std::string_view log, const auto& add) {
        each_json_entry(json_member(log, "samples"), [&](std::string_view sample) {
            each_json_member(json_member(sample, "scores"), [&](const std::string& name, std::string_view) {
                fields.insert("score:" + name);
            });
            add(sample);
        });
    });
    // The samples that it lacks could be the failing ones.
    if (const std::string status = unquoted_json(json_member(first, "status")); status != "success")
        throw InputError({file.name},
                         "this run of Inspect did not finish: its status is " + in_quotes(status),
                         "Finish it with `inspect eval-retry`");
    if (fields.size() > 2) fields.insert("expected");
    fields.insert(conversation_column);
    return adapt_rows(std::move(samples), {fields.begin(), fields.end()}, {}, [eval](LogEntry& entry) {
        adapt_sample(entry, eval);
        return true;
    });
}

NamedFile inspect_archive_as_json(const std::string& path) {
    const std::vector<NamedFile> members = read_archive(path, "", [](const std::string& name) {
        return name == "header.json" || name.starts_with("samples/");
    });
    const auto header = std::ranges::find(members, path + "/header.json", &NamedFile::name);
    if (header == members.end())
        throw InputError({path}, "this is no finished log of Inspect, since it has no header.json",
                         "Finish the run with `inspect eval-retry`");
    Spool log(path);
    log.append("{");
    for (const std::string name : {"eval", "status"})
        log.append('"' + name + "\":" + std::string(json_member(trim(header->text.view()), name)) + ",");
    log.append("\"samples\":[");
    std::string_view comma;
    for (auto each = members.begin(); each != members.end(); ++each) {
        // A sample that was tried again is in the archive twice, and the later one counts.
        if (each->name == header->name || (each + 1 != members.end() && each[1].name == each->name)) continue;
        log.append(std::exchange(comma, ",\n"));
        log.append(each->text.view());
    }
    log.append("]}");
    return {path + "/log.json", std::move(log).finish()};
}

}  // namespace isoprobe
