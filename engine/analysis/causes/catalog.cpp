#include "engine/analysis/causes/catalog.h"

#include <algorithm>

namespace isoprobe {

std::span<const CauseSpec> all_causes() {
    using enum CauseKind;
    constexpr bool in_serving = true;
    static constexpr CauseSpec causes[] = {
        {ResponseCache, "response-cache", "A gateway replays replies", remedy::response_cache},
        {ModelVersion, "model-version", "Another model version", remedy::model_version},
        {Precision, "precision", "The weights are rounded", remedy::precision},
        {CutPrompt, "cut-prompt", "Long prompts are cut", remedy::cut_prompt},
        {PromptTemplate, "prompt-template", "Another prompt template", remedy::prompt_template},
        {HiddenRouting, "hidden-routing", "Several backends behind one route", remedy::hidden_routing,
         nullptr, nullptr, in_serving},
        {ContentFilter, "content-filter", "A filter blocks replies", remedy::content_filter,
         find_filtered_replies},
        {Sampling, "sampling", "Decoding is not greedy", remedy::sampling, nullptr, judge_sampling},
        {PromptCache, "prompt-cache", "Cold and warm replies differ", remedy::engine_switch, nullptr,
         judge_prompt_cache, in_serving},
        {BatchLoad, "batch-load", "Load changes the reply", remedy::engine_switch, nullptr, judge_batch_load,
         in_serving},
        {Rng, "rng", "Another random generator", remedy::generator},
        {RequestParameters, "request-parameters", "Other request parameters", remedy::settings},
        {LaunchFlags, "launch-flags", "The engine is started otherwise", remedy::settings},
        {CutReply, "cut-reply", "Replies are cut short", remedy::cut_reply, find_cut_replies},
        {CrossedReplies, "crossed-replies", "Replies reach the wrong request", remedy::crossed_replies,
         find_crossed_replies},
        {FixedReply, "fixed-reply", "One text for many prompts", remedy::fixed_reply, find_fixed_replies},
        {RecordedAttribute, "recorded-attribute", "A recorded attribute splits the outputs",
         remedy::recorded_attribute},
        {Backend, "backend", "Another backend", remedy::backend, nullptr, nullptr, in_serving},
        {Grader, "grader", "The grader contradicts itself", remedy::grader},
        {FormatOnly, "format-only", "Only the format differs", remedy::format, find_reformatted_replies},
        {AppFailure, "app-failure", "The app crashes or does not end", remedy::app_failure},
        {AppInput, "app-input", "The app's own input varies", remedy::app_input},
        {NotObservable, "not-observable", "Not explained by this run", remedy::unexplained, nullptr, nullptr,
         in_serving}};
    return causes;
}

const CauseSpec& spec_of(CauseKind kind) {
    return *std::ranges::find(all_causes(), kind, &CauseSpec::kind);
}

std::string name_of(CauseKind kind) {
    return spec_of(kind).name;
}

}  // namespace isoprobe
