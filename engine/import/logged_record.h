// One record of a log, and the values that people's tools write for each field.
#pragma once

#include "engine/import/import_source.h"
#include "engine/import/record_grid.h"
#include "engine/store/records.h"

namespace isoprobe {

/// What the model said in one of its messages.
Reply reply_of(const Message& message);

/// Whatever cannot be read throws InputError with the record's line.
struct LoggedRecord {
    const ImportSource* source;
    Row row;

    Location where() const { return {source->path(), row.line}; }
    std::optional<std::string> operator[](const std::string& field) const;
    /// Trimmed, and empty if it is absent.
    std::string word(const std::string& field) const;
    /// The same, and empty for a database's null too.
    std::string known(const std::string& field) const;
    std::string require(const std::string& field) const;

    std::optional<double> score() const;
    /// 0 if it has none.
    std::int64_t time() const;
    /// Its prompt, or else its conversation up to the model's first message.
    std::vector<Message> messages() const;
    /// Empty if the field `messages` is.
    std::vector<Message> conversation() const;
    /// With its reply, and with no place, score or status yet.
    Observation observation() const;
    /// Once the observation has its score.
    void set_status(Observation& seen) const;
};

inline LoggedRecord record_at(const std::vector<ImportSource>& sources, const PlacedRecord& place) {
    return {&sources[place.source], sources[place.source].row(place.number)};
}

}  // namespace isoprobe
