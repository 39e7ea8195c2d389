#include "engine/store/diagnosis_design.h"

#include "engine/base/json_numbers.h"

namespace isoprobe {

std::string encode_design(const DiagnosisDesign& design) {
    Json routes = Json::array();
    for (const ExperimentSizes& sizes : design.sizes)
        routes.push_back({{"rounds", sizes.rounds},
                          {"filler", sizes.background},
                          {"reference", sizes.is_reference},
                          {"has_budget", sizes.has_budget}});
    return dump(Json{{"routes", routes}, {"budget", design.budget}});
}

DiagnosisDesign decode_design(std::string_view encoded) {
    const Json stored = try_parse_json(encoded).value_or(Json());
    DiagnosisDesign design{{}, whole_number_of<std::int64_t>(stored.at("budget"))};
    for (const Json& route : stored.at("routes")) {
        if (!is_index(route.at("rounds"), 1'000'000) || !is_index(route.at("filler"), 1'000))
            throw std::runtime_error("the sizes of its experiments are out of range");
        design.sizes.push_back({route["rounds"], route["filler"], route.value("reference", false),
                                route.value("has_budget", false)});
    }
    return design;
}

}  // namespace isoprobe
