#pragma once

#include <string>
#include <vector>

#include "engine/store/records.h"

namespace isoprobe {

/// The secrets of a sitting, and their removal from whatever a server says.
class Secrets {
public:
    void add(const std::string& secret);

    /// True if there was one. A secret that is cut short is found too.
    bool hide_in(std::string& text) const;
    /// True if that changed the model's output.
    bool hide_in(Observation& seen) const;

private:
    bool holds_one(std::string text) const { return hide_in(text); }
    bool spelt_by(const std::vector<TokenLogprobs>& tokens) const;

    bool spelt_by_pieces(std::string_view stream) const;
    void hide_disguised(std::string& body, bool said, bool in_tokens) const;

    std::vector<std::string> spellings_;
};

}  // namespace isoprobe
