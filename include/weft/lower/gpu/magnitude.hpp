// Bounds on the magnitude of indices, as polynomials in numbers that the host knows. Ranges cannot show that a row
// times a stride fits 32 bits, but the host can test such a polynomial before each launch.
#pragma once

#include "weft/analysis/linear.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail::gpu {

class Magnitude {
public:
  explicit Magnitude(double constant = 0) : terms_{{{}, constant}} {}

  /// `factor` is of type double, and not negative.
  explicit Magnitude(const Value& factor) : terms_{{{}, 0}, {{factor}, 1}} {}

  double constant() const { return terms_.front().coefficient; }
  bool is_constant() const { return terms_.size() == 1; }

  /// Whether it is worth keeping. A long one would cost more to test than narrow indices save.
  bool is_simple() const {
    return terms_.size() <= 24 && all_of(terms_, [](const Monomial& term) { return term.factors.size() <= 8; });
  }

  bool is_below(const Magnitude& other) const {
    return all_of(terms_, [&](const Monomial& term) {
      return any_of(other.terms_, [&](const Monomial& above) {
        return above.factors == term.factors && above.coefficient >= term.coefficient;
      });
    });
  }

  bool has_terms_of(const Magnitude& other) const { return larger(other).terms_.size() == terms_.size(); }

  Magnitude operator+(const Magnitude& other) const {
    Magnitude sum = *this;
    for (const Monomial& term : other.terms_) sum.coefficient(term.factors) += term.coefficient;
    return sum;
  }

  Magnitude operator*(const Magnitude& other) const {
    Magnitude product;
    for (const Monomial& a : terms_) {
      for (const Monomial& b : other.terms_) {
        if (a.coefficient == 0 || b.coefficient == 0) continue;
        Values factors = a.factors;
        append(factors, b.factors);
        sort_stably(factors, precedes);
        product.coefficient(factors) += a.coefficient * b.coefficient;
      }
    }
    return product;
  }

  /// At least as large as both.
  Magnitude larger(const Magnitude& other) const {
    Magnitude result = *this;
    for (const Monomial& term : other.terms_) {
      double& own = result.coefficient(term.factors);
      own = std::max(own, term.coefficient);
    }
    return result;
  }

  Value value() const {
    Value sum = literal(constant());
    for (const Monomial& term : terms_) {
      Value product = literal(term.coefficient);
      for (const Value& factor : term.factors) product = product * factor;
      if (!term.factors.empty()) sum = sum + product;
    }
    return sum;
  }

private:
  struct Monomial {
    Values factors;
    double coefficient;
  };

  double& coefficient(const Values& factors) {
    for (Monomial& term : terms_)
      if (term.factors == factors) return term.coefficient;
    return terms_.emplace_back(Monomial{factors, 0}).coefficient;
  }

  /// The constant comes first.
  List<Monomial> terms_;
};

} // namespace weft::detail::gpu
