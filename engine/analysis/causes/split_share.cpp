#include "engine/analysis/causes/split_share.h"

#include <algorithm>
#include <cmath>

namespace isoprobe {
namespace {

class AttributeShare {
public:
    AttributeShare(const Shares& shares, int route, const ReplySample& sample, const Attribute& attribute)
        : shares_(shares),
          route_(route),
          sample_(sample),
          attribute_(attribute),
          claim_(shares.even_claim(0)) {}

    Claim measure() {
        std::map<int, std::vector<std::size_t>> by_case;
        for (std::size_t index = 0; index < sample_.items.size(); ++index) {
            const bool is_taken = shares_.is_unusual(route_, cell(index)) && left(index) == 0;
            if (attribute_.values[index] != Attribute::absent && shares_.is_known(route_, cell(index)) &&
                !is_taken)
                by_case[sample_.items[index].case_index].push_back(index);
        }
        for (const auto& [index, replies] : by_case) claim_steady_outputs(replies);
        claim_excess();
        return std::move(claim_);
    }

private:
    struct ValueRate {
        double unusual = 0, replies = 0;  // among those that are not claimed for a steady output
        double all_unusual = 0, all = 0;
        double rate() const { return unusual / replies; }
    };

    std::size_t cell(std::size_t index) const {
        return shares_.cell_of(route_, sample_.items[index].outcome);
    }
    double left(std::size_t index) const { return shares_.left(route_)[cell(index)]; }

    /// An output that one value keeps giving, and the others do not, is that value's doing. If the whole
    /// route keeps giving it, the attribute has no part in it.
    void claim_steady_outputs(const std::vector<std::size_t>& replies) {
        std::map<int, int> with_value, with_form;
        std::map<std::pair<int, int>, int> with_both;
        for (const std::size_t index : replies) {
            ++with_value[attribute_.values[index]];
            ++with_form[sample_.items[index].form];
            ++with_both[{attribute_.values[index], sample_.items[index].form}];
        }
        const auto is_route_wide = [&](std::size_t index) {
            return left(index) > 0 && with_form[sample_.items[index].form] >= 0.7 * double(replies.size());
        };
        if (std::ranges::any_of(replies, is_route_wide) && !has_a_value_that_is_right(replies)) return;
        for (const std::size_t index : replies) {
            const int value = attribute_.values[index], form = sample_.items[index].form;
            const int own = with_both[{value, form}], others = int(replies.size()) - with_value[value];
            const bool is_its_own =
                others > 0 && own >= 2 &&
                double(own) / with_value[value] - double(with_form[form] - own) / others >= 0.65;
            rates_[value].all += 1;
            rates_[value].all_unusual += left(index);
            if (left(index) > 0 && is_its_own && attribute_.name != first_reply_attribute) {
                claim_[cell(index)] = 1;
                continue;
            }
            rest_.push_back(index);
            rates_[value].unusual += left(index);
            rates_[value].replies += left(index) > 0 ? left(index) : 1;
        }
    }

    bool has_a_value_that_is_right(const std::vector<std::size_t>& replies) const {
        std::map<int, int> lead;
        for (const std::size_t index : replies)
            lead[attribute_.values[index]] += shares_.is_unusual(route_, cell(index)) ? -1 : 1;
        return std::ranges::any_of(lead, [](const auto& entry) { return entry.second > 0; });
    }

    /// The best common value shows the noise that is there anyway, and so do those that are no worse.
    void claim_excess() {
        std::erase_if(rates_, [](const auto& entry) { return entry.second.replies == 0; });
        if (rates_.empty()) return;
        const ValueRate best = std::ranges::min_element(rates_, {}, [&](const auto& entry) {
                                   return std::pair(entry.second.replies < 0.15 * double(rest_.size()),
                                                    entry.second.all_unusual / entry.second.all);
                               })->second;
        ValueRate noise;
        std::erase_if(rates_, [&](const auto& entry) {
            const ValueRate& each = entry.second;
            const double both = (each.unusual + best.unusual) / (each.replies + best.replies);
            if (each.rate() - best.rate() >
                1.5 * std::sqrt(both * (1 - both) * (1 / each.replies + 1 / best.replies)))
                return false;
            noise = {noise.unusual + each.unusual, noise.replies + each.replies};
            return true;
        });
        for (const std::size_t index : rest_) {
            if (const auto worse = rates_.find(attribute_.values[index]); worse != rates_.end())
                claim_[cell(index)] = share_beyond_noise(worse->second.rate(), noise.rate());
        }
    }

    const Shares& shares_;
    int route_;
    const ReplySample& sample_;
    const Attribute& attribute_;
    Claim claim_;
    std::vector<std::size_t> rest_;
    std::map<int, ValueRate> rates_;
};

}  // namespace

Claim claim_of_attribute(const Shares& shares, int route, const ReplySample& sample,
                         const Attribute& attribute) {
    return AttributeShare(shares, route, sample, attribute).measure();
}

}  // namespace isoprobe
