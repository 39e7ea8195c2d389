#include "engine/schedule/pilot_record.h"

#include "engine/base/text.h"

namespace isoprobe {

ValueId PilotRecord::text_of(const std::string& text) {
    const auto [entry, is_new] = texts_.try_emplace(text, static_cast<ValueId>(run_.texts.size()));
    if (is_new) run_.texts.push_back(repair_utf8(text));
    return entry->second;
}

void PilotRecord::add(const Observation& seen) {
    if (seen.purpose != Purpose::Measure || seen.status != Status::Ok) return;
    Grid& grid = run_.grids[seen.eval][seen.route];
    grid.cells[grid.index(seen.case_index, seen.rollout)] = {
        .attempts = 1,
        .status = Status::Ok,
        .text = text_of(seen.reply.text),
        .tool_calls = seen.reply.tool_calls.empty() ? 0 : text_of(seen.reply.tool_calls),
        .logprobs = seen.reply.logprobs.empty() ? 0 : static_cast<ValueId>(run_.logprobs.size())};
    if (!seen.reply.logprobs.empty()) run_.logprobs.push_back(seen.reply.logprobs);
}

}  // namespace isoprobe
