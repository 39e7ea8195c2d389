#include "engine/report/document/histogram.h"

#include <algorithm>
#include <cmath>

namespace isoprobe {

std::vector<Bin> histogram(std::vector<double> values, const Axis& axis, double step, Metric gate) {
    constexpr double most_bins = 44;
    const double range = axis.range.high - axis.range.low;
    // Each bin holds as many possible values as the next, or the shape would show a ripple that is not there.
    const double width = step * std::ceil(range / most_bins / step);
    const double origin = step * (std::ceil(gate.value_or(0) / step - 1e-9) - 0.5);
    std::ranges::sort(values);
    std::vector<Bin> bins;
    double last_place = 0;
    for (const double value : values) {
        double place = std::floor((value - origin) / width);
        if (gate) place = value < *gate ? std::min(place, -1.0) : std::max(place, 0.0);
        if (bins.empty() || place != last_place) bins.push_back({value, 0, {value, value}});
        last_place = place;
        Bin& bin = bins.back();
        bin.at += (value - bin.at) / ++bin.count;
        bin.span.high = value;
        const double middle =
            width > step && bin.span.low < bin.span.high ? origin + (place + 0.5) * width : bin.at;
        const double half = std::min(0.44 * width, range / 50);
        bin.drawn = {middle - half, middle + half};
        if (gate && value < *gate)
            bin.drawn = {std::min(bin.drawn.low, *gate - half), std::min(bin.drawn.high, *gate)};
        if (gate && value >= *gate)
            bin.drawn = {std::max(bin.drawn.low, *gate), std::max(bin.drawn.high, *gate + half)};
    }
    return bins;
}

}  // namespace isoprobe
