#pragma once

#include <string>
#include <vector>

#include "engine/store/records.h"
#include "engine/suite/suite.h"

namespace isoprobe {

inline constexpr std::string_view withheld_body = "[not kept: it held a key]";

/// The secrets of a session, and their removal from whatever a server says.
class Secrets {
public:
    void add(const std::string& secret);
    /// Takes what the suite itself gives this route, and the password of a proxy. Of those, a value that a
    /// model could say by itself is hidden everywhere but in a reply, which must be compared and scored as it
    /// came.
    void add_written(const Route& route, const Suite& suite);

    /// True if there was one. A secret that is cut short is found too.
    bool hide_in(std::string& text) const;
    /// True if that changed the model's output.
    bool hide_in(Observation& seen) const;
    bool holds_one(std::string text) const { return hide_keys(text); }

private:
    bool hide_keys(std::string& text) const;
    void hide_words(Observation& seen) const;
    bool spelt_by(const std::vector<TokenLogprobs>& tokens) const;

    bool spelt_by_pieces(std::string_view stream) const;
    void hide_disguised(std::string& body, bool said, bool in_tokens) const;

    std::vector<std::string> spellings_;
    std::vector<std::string> words_;  // that may be secrets, but that a reply may hold by chance
};

}  // namespace isoprobe
