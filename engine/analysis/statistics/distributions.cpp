#include "engine/analysis/statistics/distributions.h"

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>

namespace isoprobe {

double student_cdf(double x, double degrees) {
    return cdf(boost::math::students_t(degrees), x);
}

double student_quantile(double probability, double degrees) {
    return quantile(boost::math::students_t(degrees), probability);
}

double beta_quantile(double a, double b, double probability) {
    return boost::math::ibeta_inv(a, b, probability);
}

double chi_squared_tail(double x, double degrees) {
    return boost::math::gamma_q(degrees / 2, x / 2);
}

double sign_test(int wins, int losses) {
    return wins == 0 ? 1 : boost::math::ibeta(double(wins), losses + 1.0, 0.5);
}

double combinations(int n, int k) {
    double count = 1;
    for (int i = 1; i <= k; ++i) count = count * (n - k + i) / i;
    return count;
}

}  // namespace isoprobe
