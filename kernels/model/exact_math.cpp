#include "kernels/model/exact_math.h"

#include <cmath>
#include <numbers>

namespace isoprobe::kernels {

double exact_log(double x) {
    int exponent = 0;
    double fraction = std::frexp(x, &exponent);
    if (fraction < std::numbers::sqrt2 / 2) {
        fraction *= 2;
        --exponent;
    }
    const double ratio = (fraction - 1) / (fraction + 1);  // ln f = 2 atanh(ratio)
    double series = 0;
    for (int odd = 23; odd > 0; odd -= 2) series = series * ratio * ratio + 1.0 / odd;
    return 2 * ratio * series + exponent * std::numbers::ln2;
}

double exact_exp(double x) {
    const double twos = std::round(x / std::numbers::ln2);
    const double rest = std::fma(-twos, std::numbers::ln2, x);
    double series = 1;
    for (int n = 16; n > 0; --n) series = 1 + series * rest / n;
    return std::ldexp(series, static_cast<int>(twos));
}

SineCosine exact_sine_cosine(double angle) {
    constexpr double half_pi = std::numbers::pi / 2;
    constexpr double half_pi_tail = 6.123233995736766e-17;
    const double quarters = std::round(angle / half_pi);
    const double rest = std::fma(-quarters, half_pi, angle) - quarters * half_pi_tail;
    double sine = 1;
    double cosine = 1;
    for (int n = 18; n > 0; n -= 2) {
        sine = 1 - sine * rest * rest / (n * (n + 1));
        cosine = 1 - cosine * rest * rest / (n * (n - 1));
    }
    sine *= rest;
    switch (static_cast<long long>(quarters) & 3) {
        case 0: return {sine, cosine};
        case 1: return {cosine, -sine};
        case 2: return {-sine, -cosine};
        default: return {-cosine, sine};
    }
}

}  // namespace isoprobe::kernels
