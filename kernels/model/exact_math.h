// Double-precision functions built from IEEE operations alone, so every machine gives the same bits.
#pragma once

namespace isoprobe::kernels {

struct SineCosine {
    double sine;
    double cosine;
};

/// For finite x > 0.
double exact_log(double x);
/// For |x| < 700.
double exact_exp(double x);
/// For |angle| < 10^9.
SineCosine exact_sine_cosine(double angle);

}  // namespace isoprobe::kernels
