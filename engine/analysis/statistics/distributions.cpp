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

Interval binomial_interval(double hits, double misses) {
    return {hits <= 0 ? 0 : beta_quantile(hits, misses + 1, 0.025),
            misses <= 0 ? 1 : beta_quantile(hits + 1, misses, 0.975)};
}

double log_beta(double a, double b) {
    return boost::math::lgamma(a) + boost::math::lgamma(b) - boost::math::lgamma(a + b);
}

double chi_squared_tail(double x, double degrees) {
    return boost::math::gamma_q(degrees / 2, x / 2);
}

double sign_test(int wins, int losses) {
    return wins == 0 ? 1 : boost::math::ibeta(double(wins), losses + 1.0, 0.5);
}

double fisher_fewer(int first_hits, int first_total, int second_hits, int second_total) {
    const auto log_choose = [](int n, int k) {
        return boost::math::lgamma(n + 1.0) - boost::math::lgamma(k + 1.0) - boost::math::lgamma(n - k + 1.0);
    };
    const int hits = first_hits + second_hits;
    double chance = 0;
    for (int second = std::max(0, hits - first_total); second <= second_hits; ++second)
        chance += std::exp(log_choose(second_total, second) + log_choose(first_total, hits - second) -
                           log_choose(first_total + second_total, hits));
    return chance;
}

double combinations(int n, int k) {
    double count = 1;
    for (int i = 1; i <= k; ++i) count = count * (n - k + i) / i;
    return count;
}

}  // namespace isoprobe
