#include "engine/suite/setting_json.h"

#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

OrderedJson nested_as_json(const Setting& setting, int depth) {
    if (depth > 32) setting.fail("this is nested too deeply", "Put it in a JSON file");
    if (!setting) return nullptr;
    OrderedJson value = setting.is_map() ? OrderedJson::object() : OrderedJson::array();
    if (setting.is_map()) {
        for (const Setting& entry : setting.entries()) value[entry.key()] = nested_as_json(entry, depth + 1);
    } else if (setting.is_list()) {
        for (const Setting& item : setting.items()) value.push_back(nested_as_json(item, depth + 1));
    } else {
        const std::string text = setting.text();
        value = !setting.is_quoted() && try_parse_json(text) ? OrderedJson::parse(text) : OrderedJson(text);
    }
    return value;
}

}  // namespace

OrderedJson setting_as_json(const Setting& setting) {
    return nested_as_json(setting, 0);
}

OrderedJson setting_or_file_as_json(const Setting& setting) {
    if (setting.is_map() || setting.is_list()) return setting_as_json(setting);
    const std::string path = setting.path();
    const std::string text = read_text_file(path);
    parse_json(text, {path, 1}, "Fix the file");
    return OrderedJson::parse(text);
}

}  // namespace isoprobe
