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
    void hide_in(Observation& seen) const;

private:
    bool holds_one(std::string text) const { return hide_in(text); }
    bool spelt_by(const std::vector<TokenLogprobs>& tokens) const;

    std::vector<std::string> spellings_;
};

}  // namespace isoprobe
