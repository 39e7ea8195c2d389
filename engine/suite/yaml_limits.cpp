#include "engine/suite/yaml_limits.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <map>
#include <sstream>
#include <vector>

#include "engine/base/error.h"

namespace isoprobe {
namespace {

constexpr std::size_t most_yaml_bytes = 16U << 20U;
constexpr std::size_t most_yaml_values = 1'000'000;
constexpr std::size_t most_yaml_keys = 10'000;
constexpr std::size_t most_yaml_depth = 128;
constexpr const char* move_to_a_file = "Move long texts to a dataset, and tools or schemas to a JSON file";

class YamlMeter final : public YAML::EventHandler {
public:
    explicit YamlMeter(const std::string& path) : path_(path) {}

    void OnDocumentStart(const YAML::Mark& mark) override {
        // yaml-cpp never gets past a comma outside brackets: it finds an empty document there without end.
        if (mark.pos == std::exchange(document_start_, mark.pos))
            throw YAML::ParserException(mark, "a document cannot begin with this character");
        anchored_.clear();
    }
    void OnDocumentEnd() override {}

    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { OnScalar(mark, "", anchor, ""); }
    void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  const std::string& value) override {
        add(mark, anchored_[anchor] = {1, value.size()});
    }
    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        if (!anchored_.contains(anchor)) refuse(mark, "this alias is inside its own anchor", "Write it out");
        add(mark, anchored_[anchor]);
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override {
        open(mark, anchor, false);
    }
    void OnSequenceEnd() override { close(); }
    void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override {
        open(mark, anchor, true);
    }
    void OnMapEnd() override { close(); }

private:
    struct Size {
        std::size_t values = 0, bytes = 0;
    };
    struct Collection {
        YAML::anchor_t anchor;
        bool is_map;
        Size before;
        std::size_t members = 0;
    };

    [[noreturn]] void refuse(const YAML::Mark& mark, const std::string& problem, const char* remedy) const {
        throw InputError({path_, mark.line + 1}, problem, remedy);
    }

    void add(const YAML::Mark& mark, Size size) {
        total_ = {total_.values + size.values, total_.bytes + size.bytes};
        if (total_.values > most_yaml_values || total_.bytes > most_yaml_bytes)
            refuse(mark, "with its aliases written out, the suite has over a million values or 16 MiB",
                   move_to_a_file);
        if (!open_.empty() && open_.back().is_map && ++open_.back().members > 2 * most_yaml_keys)
            refuse(mark, "this mapping has over 10,000 keys", move_to_a_file);
    }

    void open(const YAML::Mark& mark, YAML::anchor_t anchor, bool is_map) {
        if (open_.size() == most_yaml_depth) refuse(mark, "the YAML is nested over 128 deep", move_to_a_file);
        const Size before = total_;
        add(mark, {1, 0});
        open_.push_back({anchor, is_map, before});
    }

    void close() {
        const Collection& ended = open_.back();
        anchored_[ended.anchor] = {total_.values - ended.before.values, total_.bytes - ended.before.bytes};
        open_.pop_back();
    }

    const std::string& path_;
    Size total_;
    std::map<YAML::anchor_t, Size> anchored_;
    std::vector<Collection> open_;
    int document_start_ = -1;
};

}  // namespace

void require_bounded_yaml(const std::string& text, const std::string& path) {
    if (text.size() > most_yaml_bytes) throw InputError({path}, "the suite is over 16 MiB", move_to_a_file);
    std::istringstream input(text);
    YAML::Parser parser(input);
    YamlMeter meter(path);
    while (parser.HandleNextDocument(meter)) {
    }
}

}  // namespace isoprobe
