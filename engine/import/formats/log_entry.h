// What the formats share: from a tool's record to the fields of an import.
#pragma once

#include "engine/base/json.h"
#include "engine/import/formats/log_format.h"
#include "engine/providers/reply.h"

namespace isoprobe {

/// One record. What is set becomes a column beside the record's own, or in place of one with that name.
class LogEntry {
public:
    explicit LogEntry(Row record) : record_(std::move(record)) {}

    /// Null if the record lacks it. JSON that is held in a string is opened.
    Json operator[](const std::string& column) const;
    /// As it stands.
    Json plain(const std::string& column) const;

    /// Null leaves the field empty.
    void set(const std::string& field, const Json& value);
    /// From a text, or from messages in any vendor's form.
    void set_prompt(const Json& system, const Json& messages);
    /// Leaves out those that say who asked or how the reply is delivered, which make no other request.
    void set_parameters(const Json& parameters);
    /// From a request's body in any protocol.
    void set_request(const Json& body);
    /// From a reply's body in any protocol, or from one message. False if it is neither.
    bool set_response(const Json& body);
    void set_reply(const Reply& reply);

    Row row() &&;

private:
    Row record_;
    std::map<std::string, std::optional<Cell>> fields_;
};

/// The value at a JSON Pointer; null if there is none.
const Json& value_at(const Json& value, std::string_view pointer);
/// The first that is neither null nor an empty string.
Json first_of(std::initializer_list<Json> values);
/// A string that holds a JSON list or object, as that; anything else as it is.
Json opened_json(const Json& value);
bool has_columns(const DatasetIndex& rows, std::initializer_list<const char*> names);

/// `fields` are the ones that `adapt` may set besides those of a request and its reply. It returns false for
/// a record that is no reply.
LogRows adapt_rows(DatasetIndex records, const std::vector<std::string>& fields,
                   std::set<std::string> attributes, std::function<bool(LogEntry&)> adapt);

}  // namespace isoprobe
