// The causes that one route's own replies and attributes point to.
#include <fmt/format.h>

#include <algorithm>

#include "engine/analysis/causes/catalog.h"
#include "engine/analysis/causes/causes.h"
#include "engine/analysis/causes/route_findings.h"
#include "engine/analysis/causes/split_share.h"
#include "engine/analysis/variance/divergence.h"
#include "engine/base/text.h"

namespace isoprobe {
namespace {

class RecordedCauses {
public:
    RecordedCauses(const CaseTexts& texts, const RouteResult& route, Shares& shares)
        : texts_(texts), replies_(texts.replies()), route_(route), shares_(shares) {
        if (std::ranges::all_of(route.splits, &std::string::empty, &AttributeSplit::lead)) return;
        sample_.emplace(replies_, route.route);
        attributes_ = varying_attributes(replies_, *sample_);
    }

    void explain() {
        by_replays();
        std::vector<AttributeSplit> splits = route_.splits;
        std::erase_if(splits, [](const AttributeSplit& split) { return split.lead.empty(); });
        for (const CauseSpec& cause : all_causes()) {
            // The other signs are those of one reply's text.
            const bool fits = !replies_.eval().app || cause.kind == CauseKind::ContentFilter;
            if (cause.sign == nullptr || !fits ||
                (shares_.left_on(route_.route) == 0 && cause.kind != CauseKind::FormatOnly))
                continue;
            if (std::optional<ReplySign> sign = cause.sign(texts_, route_.route))
                by_sign(cause.kind, std::move(*sign), splits);
        }
        for (const AttributeSplit& split : splits) by_split(split);
        by_draws();
        if (std::optional<Cause> grader = explain_by_grader(replies_, route_.route))
            shares_.add(std::move(*grader));
    }

private:
    int add(CauseKind kind, std::string evidence, Evidence detail = {}) {
        return shares_.add({kind, {route_.route}, std::move(evidence), "", false, std::move(detail)});
    }

    void by_replays() {
        if (route_.cached > route_.replayed) {
            add(CauseKind::ResponseCache,
                fmt::format(
                    "A gateway's headers mark {} as replayed from its cache. They enter no statistic.",
                    counted(route_.cached - route_.replayed, "reply", "replies")));
        } else if (route_.replayed > 0) {
            add(CauseKind::ResponseCache,
                fmt::format(
                    "{} repeat the id of an earlier reply to the same case, as a cache's would. They are not "
                    "draws of their own, and enter no statistic.",
                    counted(route_.replayed, "reply", "replies")));
        }
    }

    Claim claim_of(const AttributeSplit& split) const {
        const auto attribute = std::ranges::find(attributes_, split.lead, &Attribute::name);
        return attribute == attributes_.end()
                   ? shares_.even_claim(0)
                   : claim_of_attribute(shares_, route_.route, *sample_, *attribute);
    }

    /// Of the unusual replies that bear the sign, how many there are, and how many the claim has a part in.
    std::pair<int, int> overlap(const ReplySign& sign, const Claim& claim) const {
        std::pair<int, int> found;
        for (std::size_t cell = 0; cell < claim.size(); ++cell) {
            if (sign.replies[cell] * shares_.left(route_.route)[cell] == 0) continue;
            ++found.first;
            found.second += int{claim[cell] > 0.3};
        }
        return found;
    }

    /// A sign that only one backend's replies bear describes that backend, which is what the user can change.
    void by_sign(CauseKind kind, ReplySign sign, std::vector<AttributeSplit>& splits) {
        const bool is_format = kind == CauseKind::FormatOnly;
        if (overlap(sign, sign.replies).first == 0 && !is_format) return;
        for (AttributeSplit& split : splits) {
            const auto [bearing, claimed] = overlap(sign, claim_of(split));
            if (bearing < 5 || 10 * claimed < 9 * bearing) continue;
            if (is_format) return void(add(kind, sign.evidence, sign.detail));
            split.summary += " " + sign.evidence;
            return;
        }
        if (const Experiment* load = experiment_on(shares_.result(), route_.route, CauseKind::BatchLoad);
            kind == CauseKind::CutReply && load != nullptr && !load->detail.attributes.empty()) {
            sign.evidence += " " + load->summary;
            sign.detail.attributes.emplace_back("load");
        }
        const int cause = add(kind, std::move(sign.evidence), std::move(sign.detail));
        shares_.take(cause, route_.route, sign.replies);
        if (!is_format) shares_.take_displaced(cause, route_.route, sign.replies);
    }

    void by_split(const AttributeSplit& split) {
        const bool is_cut = split.suggests == CauseKind::PromptTemplate && route_.prompt_limit;
        const std::string caveat = split.suggests == CauseKind::RecordedAttribute
                                       ? " A column that was computed from the output would do the same."
                                       : "";
        const Claim claim = claim_of(split);
        shares_.take(
            add(is_cut ? CauseKind::CutPrompt : split.suggests, split.summary + caveat, split.detail),
            route_.route, claim);
    }

    const std::vector<TokenLogprobs>& tokens_of(const Outcome& outcome) const {
        return replies_.run().logprobs[outcome.logprobs];
    }

    /// A reply of any route with another output, the commonest first, that has logprobs.
    const Outcome* rival_of(int case_index, int form) const {
        for (const Tally& other : texts_.forms(case_index)) {
            for (int step = 0, routes = int(replies_.suite().routes.size());
                 step < routes && other.form != form; ++step) {
                const int route = (route_.route + step) % routes;
                const std::span forms = replies_.forms(route, case_index);
                const auto found = std::ranges::find(forms, other.form) - forms.begin();
                if (found < std::ssize(forms) && replies_.outcomes(route, case_index)[found].logprobs != 0)
                    return &replies_.outcomes(route, case_index)[found];
            }
        }
        return nullptr;
    }

    struct Draws {
        Claim claim;
        int below_top = 0;  // unusual replies that may have been drawn
        int proven = 0;
        Evidence detail;
    };

    void note_draw(std::size_t cell, bool constrained, Draws& draws) const {
        const int index = shares_.case_of(cell);
        const Outcome& outcome = replies_.outcomes(route_.route, index)[cell % replies_.rollouts()];
        const Outcome* rival =
            rival_of(index, replies_.forms(route_.route, index)[cell % replies_.rollouts()]);
        if (rival == nullptr || outcome.logprobs == 0) return;
        const bool is_own_draw = std::ranges::any_of(tokens_of(outcome), is_below_top);
        const bool is_proven = (is_own_draw || route_.stability == Stability::Varying) &&
                               diverge_by_a_draw(tokens_of(*rival), tokens_of(outcome), constrained);
        if (!is_own_draw && !is_proven) return;
        draws.claim[cell] = 1;
        ++draws.below_top;
        if (draws.detail.cases.empty() || draws.detail.cases.back() != index)
            draws.detail.cases.push_back(index);
        if (!draws.detail.fork || (is_proven && draws.proven == 0))
            draws.detail.fork = {
                index,
                {"usually", "this reply"},
                {replies_.variant_of(*rival, Level::Bytes), replies_.variant_of(outcome, Level::Bytes)}};
        draws.proven += int{is_proven};
    }

    void by_draws() {
        if (!route_.logprobs || route_.logprobs->tokens_below_top == 0) return;
        const Route& spec = replies_.suite().routes[route_.route];
        const Sampling sent = sampling_sent(replies_.eval(), spec);
        const bool may_sample = replies_.run().design.knows_requests() && may_be_sampled(sent, spec);
        if (may_sample && route_.stability != Stability::Varying) return;  // then a seed holds it
        Draws draws{shares_.even_claim(0)};
        for (std::size_t cell = 0; cell < draws.claim.size(); ++cell) {
            if (shares_.left(route_.route)[cell] > 0) note_draw(cell, is_constrained(sent, spec), draws);
        }
        const bool is_plain = may_sample && !is_constrained(sent, spec);
        if (draws.below_top == 0 || (!is_plain && 10 * draws.proven < draws.below_top)) return;
        const std::string evidence =
            fmt::format("{} Its logprobs show that {} of {} chosen tokens were not the likeliest.",
                        sampling_in_words(sent, spec), route_.logprobs->tokens_below_top,
                        route_.logprobs->tokens_checked);
        shares_.take(add(CauseKind::Sampling, evidence, std::move(draws.detail)), route_.route, draws.claim);
    }

    const CaseTexts& texts_;
    const Replies& replies_;
    const RouteResult& route_;
    Shares& shares_;
    std::optional<ReplySample> sample_;
    std::vector<Attribute> attributes_;
};

}  // namespace

void explain_by_records(const CaseTexts& texts, const RouteResult& route, Shares& shares) {
    RecordedCauses(texts, route, shares).explain();
}

}  // namespace isoprobe
