#include "engine/analysis/causes/reply_signs.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/text.h"

namespace isoprobe {
namespace {

/// A shorter text may well be a label or a number, which many cases share.
constexpr std::size_t longest_short_answer = 30;

std::vector<Tally> commonest_first(const Replies& replies, int case_index, Level level) {
    std::vector<int> all;
    for (int route = 0; route < std::ssize(replies.suite().routes); ++route)
        std::ranges::copy(replies.forms(route, case_index, level), std::back_inserter(all));
    std::vector<Tally> forms = tally(all);
    std::ranges::stable_sort(forms, std::greater{}, &Tally::count);
    return forms;
}

/// The commonest reply of any route that is unlike this one, for an example.
const Outcome* commonest_unlike(const CaseTexts& texts, int case_index, const Outcome& odd) {
    const Replies& replies = texts.replies();
    for (const Tally& each : commonest_first(replies, case_index, Level::Bytes)) {
        for (int route = 0; route < std::ssize(replies.suite().routes); ++route) {
            const std::span forms = replies.forms(route, case_index, Level::Bytes);
            const auto found = std::ranges::find(forms, each.form);
            if (found != forms.end() && each.form != replies.form_of(odd, Level::Bytes))
                return &replies.outcomes(route, case_index)[found - forms.begin()];
        }
    }
    return nullptr;
}

struct Bearers {
    ReplySign sign;
    int count = 0;

    std::string in_words() const {
        return counted(count, "reply", "replies") + " to " + counted(std::ssize(sign.detail.cases), "case");
    }
    std::optional<ReplySign> with(std::string evidence) {
        sign.evidence = std::move(evidence);
        return count == 0 ? std::nullopt : std::optional(std::move(sign));
    }
};

/// `bears` takes a case and a rollout.
template <class Bears>
Bearers bearers_on(const CaseTexts& texts, int route, Bears bears) {
    const Replies& replies = texts.replies();
    Bearers found;
    Evidence& detail = found.sign.detail;
    for (int index = 0; index < replies.cases(); ++index) {
        for (int rollout = 0; rollout < replies.rollouts(); ++rollout) {
            const Outcome& outcome = replies.outcomes(route, index)[rollout];
            if (replies.forms(route, index)[rollout] == Replies::missing || !bears(index, rollout)) continue;
            found.sign.replies.resize(std::size_t(replies.cases()) * replies.rollouts());
            found.sign.replies[std::size_t(index) * replies.rollouts() + rollout] = 1;
            ++found.count;
            if (!detail.cases.empty() && detail.cases.back() == index) continue;
            detail.cases.push_back(index);
            if (const Outcome* usual = detail.fork ? nullptr : commonest_unlike(texts, index, outcome))
                detail.fork = {
                    index,
                    {"usually", "this reply"},
                    {replies.variant_of(*usual, Level::Bytes), replies.variant_of(outcome, Level::Bytes)}};
        }
    }
    return found;
}

bool is_filtered(const std::string& finish_reason) {
    return finish_reason == "content_filter" || finish_reason == "refusal";
}

/// A model may end a reply early by itself, but not within a sentence or a JSON value.
bool stops_short_of(std::string_view text, std::string_view whole) {
    if (whole.size() < 20 || whole.size() <= text.size() || !whole.starts_with(text)) return false;
    text = trim(text);
    const bool lacks_only_punctuation =
        whole.find_first_not_of(" \t\r\n.!?`", text.size()) == std::string::npos;
    if (lacks_only_punctuation || text.size() < 4) return false;
    const bool is_decimal_point =
        text.back() == '.' && std::isdigit(static_cast<unsigned char>(whole[text.size()])) != 0;
    return is_decimal_point || std::string_view(".!?").find(text.back()) == std::string::npos;
}

}  // namespace

CaseTexts::CaseTexts(const UsualReplies& usual) : replies_(usual.replies()), leading_(replies_.cases()) {
    for (int index = 0; index < replies_.cases(); ++index) {
        forms_.push_back(commonest_first(replies_, index, replies_.eval().compared_level()));
        if (replies_.run().redacted) continue;  // its texts are placeholders
        if (const auto earlier = usual.usual_in_baseline(aspect::reply, index);
            earlier && replies_.eval().exact_level() == Level::Bytes)
            leading_[index].push_back(*earlier);
        const std::vector<Tally> texts = commonest_first(replies_, index, Level::Bytes);
        for (const Tally& text : std::span(texts).first(std::min<std::size_t>(texts.size(), 2))) {
            if (text.count > 1 && 3 * text.count >= texts[0].count)
                leading_[index].push_back(replies_.form_text(text.form));
        }
    }
    if (replies_.run().redacted) return;
    find_owners();
    find_fixed_forms();
}

void CaseTexts::find_owners() {
    constexpr int shared = -1;
    for (int index = 0; index < replies_.cases(); ++index) {
        if (forms_[index].empty()) continue;
        const auto [owner, is_new] = owners_.try_emplace(forms_[index][0].form, index);
        if (!is_new) owner->second = shared;
    }
    if (10 * std::ssize(owners_) < 8L * replies_.cases()) owners_.clear();
    std::erase_if(owners_, [&](const auto& entry) {
        return entry.second == shared || replies_.form_text(entry.first).size() < 8;
    });
}

std::optional<int> CaseTexts::owner_of(int form) const {
    const auto found = owners_.find(form);
    return found == owners_.end() ? std::nullopt : std::optional(found->second);
}

bool CaseTexts::stands_in_for_many(int form, const std::vector<int>& cases) const {
    std::set<int> displaced;
    int long_replies = 0, times_given = 0, times_to_owner = 0;
    for (const int index : cases) {
        const std::vector<Tally>& forms = forms_[index];
        int total = 0;
        for (const Tally& each : forms) total += each.count;
        const int times = std::ranges::find(forms, form, &Tally::form)->count;
        times_given += times;
        if (owner_of(form) == index) times_to_owner = times;
        // Then it is the right reply to this case, such as "nothing found", and a near miss elsewhere.
        if (forms[0].form == form && 10 * forms[0].count >= 9 * total && total >= 8) return false;
        if (forms.size() == 1) continue;
        const int own = forms[forms[0].form == form ? 1 : 0].form;
        displaced.insert(own);
        long_replies += int{replies_.form_text(own).size() > longest_short_answer};
    }
    if (4 * times_to_owner > times_given) return false;  // one case's reply, which strays into others
    const std::string& text = replies_.form_text(form);
    const bool is_no_label = text.size() > longest_short_answer || 2L * long_replies > std::ssize(cases);
    return !trim(text).empty() && is_no_label &&
           displaced.size() >= std::max<std::size_t>(3, cases.size() / 2);
}

void CaseTexts::find_fixed_forms() {
    std::map<int, std::vector<int>> cases_with;
    for (int index = 0; index < replies_.cases(); ++index) {
        for (const Tally& each : forms_[index]) cases_with[each.form].push_back(index);
    }
    for (const auto& [form, cases] : cases_with) {
        if (std::ssize(cases) >= std::clamp(replies_.cases() / 5, 3, 20) && stands_in_for_many(form, cases))
            fixed_.push_back(form);
    }
}

std::optional<ReplySign> find_filtered_replies(const CaseTexts& texts, int route) {
    const Replies& replies = texts.replies();
    Bearers found = bearers_on(texts, route, [&](int index, int rollout) {
        return is_filtered(replies.run().texts[replies.outcomes(route, index)[rollout].finish_reason]);
    });
    return found.with("The provider marked " + found.in_words() + " as filtered or refused.");
}

std::optional<ReplySign> find_cut_replies(const CaseTexts& texts, int route) {
    const Replies& replies = texts.replies();
    int capped = 0, blank = 0;
    Bearers found = bearers_on(texts, route, [&](int index, int rollout) {
        const std::string& reason =
            replies.run().texts[replies.outcomes(route, index)[rollout].finish_reason];
        const std::string& text = replies.form_text(replies.forms(route, index, Level::Bytes)[rollout]);
        const bool is_capped = reason == "length", is_blank = trim(text).empty();
        const bool is_cut = std::ranges::any_of(texts.leading_texts(index), [&](const std::string& whole) {
            return is_capped || is_blank ? whole.size() > text.size() && whole.starts_with(trim(text))
                                         : stops_short_of(text, whole);
        });
        if (is_filtered(reason) || !(is_cut || (is_capped && is_blank))) return false;
        capped += int{is_capped};
        blank += int{is_blank};
        return true;
    });
    if (capped + blank == 0 && found.sign.detail.cases.size() < 2) return std::nullopt;
    if (std::optional<Fork>& fork = found.sign.detail.fork) {
        for (const std::string& whole : texts.leading_texts(fork->case_index)) {
            const std::string& cut = fork->variants[1].text;
            if (whole.size() > cut.size() && whole.starts_with(trim(cut))) fork->variants[0] = {whole, whole};
        }
    }
    if (capped > 0) found.sign.detail.attributes = {"finish reason"};
    return found.with(fmt::format("{} {} only the start of the usual reply{}. {}", found.in_words(),
                                  found.count == 1 ? "is" : "are",
                                  blank == 0 ? "" : fmt::format(", and {} of them empty", blank),
                                  capped == 0 ? "The provider did not say that it had cut them."
                                              : fmt::format("{} ended at the token cap.", capped)));
}

std::optional<ReplySign> find_crossed_replies(const CaseTexts& texts, int route) {
    const Replies& replies = texts.replies();
    std::set<std::pair<int, int>> crossings;
    int sentences = 0;
    Bearers found = bearers_on(texts, route, [&](int index, int rollout) {
        const int form = replies.forms(route, index)[rollout];
        if (texts.owner_of(form).value_or(index) == index || texts.is_fixed_reply(form)) return false;
        const int owner = *texts.owner_of(form);
        if (replies.eval().cases[owner].messages == replies.eval().cases[index].messages &&
            replies.run().design.knows_requests())
            return false;
        crossings.emplace(index, owner);
        sentences += int{is_sentence(replies.form_text(form))};
        return true;
    });
    // A classifier confuses a case with the same label each time, while crossed replies come from anywhere.
    const bool come_from_anywhere = crossings.size() >= 8 && 10 * std::ssize(crossings) >= 7L * found.count;
    if (crossings.size() < 3 || (2 * sentences < found.count && !come_from_anywhere)) return std::nullopt;
    const auto [index, owner] = *crossings.begin();
    return found.with(
        fmt::format("{} are, word for word, the usual reply of another case. Case {} got that of case {}.",
                    found.in_words(), printable(replies.eval().cases[index].name, 40),
                    printable(replies.eval().cases[owner].name, 40)));
}

std::optional<ReplySign> find_fixed_replies(const CaseTexts& texts, int route) {
    Bearers found = bearers_on(texts, route, [&](int index, int rollout) {
        return texts.is_fixed_reply(texts.replies().forms(route, index)[rollout]);
    });
    if (found.sign.detail.cases.size() < 3) return std::nullopt;
    return found.with(found.in_words() +
                      " are the same text, whatever was asked. A broken replica, a gateway's stand-in reply "
                      "or a canned refusal does that.");
}

}  // namespace isoprobe
