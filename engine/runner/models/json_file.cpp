#include "engine/runner/models/json_file.h"

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe::runner {
namespace {

constexpr const char* restore = "Restore the file from the original checkpoint";

}  // namespace

JsonFile::JsonFile(std::string path)
    : path_(std::move(path)),
      text_(read_text_file(path_)),
      root_(std::make_shared<Json>(parse_json(text_, {path_, 1}, restore))) {
    if (!root_->is_object()) throw InputError({path_, 1}, "this is not a JSON object", restore);
}

const Json& JsonFile::operator[](const std::string& key) const {
    return member(*root_, key);
}

int JsonFile::count(const std::string& key, int otherwise) const {
    const Json& value = (*this)[key];
    if (value.is_null() && otherwise >= 0) return otherwise;
    if (value.is_null()) damaged(key, key + " is missing");
    if (!is_index(value, std::numeric_limits<int>::max())) damaged(key, key + " is not a whole number");
    return value;
}

double JsonFile::number(const std::string& key, double otherwise) const {
    const Json& value = (*this)[key];
    if (value.is_null()) return otherwise;
    if (!value.is_number()) damaged(key, key + " is not a number");
    return value;
}

void JsonFile::refuse(const std::string& key, const std::string& problem, const std::string& remedy) const {
    const std::size_t offset = text_.find('"' + key + '"');
    throw InputError({path_, offset == std::string::npos ? 0 : line_at(text_, offset)}, problem, remedy);
}

void JsonFile::damaged(const std::string& key, const std::string& problem) const {
    refuse(key, problem, restore);
}

}  // namespace isoprobe::runner
