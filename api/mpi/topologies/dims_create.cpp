// MPI_Dims_create.

#include <climits>
#include <cmath>
#include <vector>

#include "api/mpi/common/arguments.hpp"

namespace herald::mpi {
namespace {

/// Finds the factors of a number whose largest and smallest differ least. Among equals it takes
/// those whose smallest is largest, then the next smallest, and so on.
///
/// It tries the factors in just that order, so only a narrower spread can beat one that it has
/// found, and that cuts off most of the search.
class balanced_factors {
public:
  balanced_factors(int product, std::size_t count) {
    std::size_t primes = 0;
    int rest = product;
    for (int each = 1; each <= product / each; ++each) {
      if (product % each != 0) continue;
      divisors_.push_back(each);
      for (; each != 1 && rest % each == 0; rest /= each, ++primes) largest_prime_ = each;
    }
    if (rest != 1) {
      largest_prime_ = rest;
      ++primes;
    }
    if (primes != 0) extend(product, std::min(count, primes));
    std::ranges::reverse(best_);
    best_.resize(count, 1);
  }

  /// The largest first.
  const std::vector<int>& result() const { return best_; }

private:
  /// Tries to follow `trial_` with `count` factors of `rest`, in rising order.
  void extend(int rest, std::size_t count) {
    if (count == 1) {
      const int spread = trial_.empty() ? 0 : rest - trial_.front();
      if (spread >= best_spread_) return;
      best_spread_ = spread;
      best_ = trial_;
      best_.push_back(rest);
      return;
    }
    for (auto next = std::ranges::upper_bound(divisors_, root(rest, count));
         next != divisors_.begin();) {
      const int factor = *--next;
      if (!trial_.empty() && factor < trial_.back()) return;
      if (rest % factor != 0) continue;
      const int smallest = trial_.empty() ? factor : trial_.front();
      const int largest_at_least = std::max(largest_prime_, root(rest / factor, count - 1));
      if (largest_at_least - smallest >= best_spread_) return;
      trial_.push_back(factor);
      extend(rest / factor, count - 1);
      trial_.pop_back();
    }
  }

  /// Rounded down. Half a unit keeps an exact power from coming out just too small.
  static int root(int number, std::size_t degree) {
    return static_cast<int>(std::pow(number + 0.5, 1.0 / static_cast<double>(degree)));
  }

  std::vector<int> divisors_; ///< Up to the square root, which only the last factor exceeds.
  int largest_prime_ = 1;
  std::vector<int> trial_;
  std::vector<int> best_;
  int best_spread_ = INT_MAX;
};

} // namespace

void Dims_create(int nnodes, int ndims, int dims[]) {
  if (nnodes <= 0) fail(MPI_ERR_ARG, "nnodes is {}, but must be positive", nnodes);
  if (ndims < 0) fail(MPI_ERR_DIMS, "ndims is {}, but must not be negative", ndims);
  const std::span extents = sized_array(dims, "dims", ndims, "ndims");
  int rest = nnodes;
  std::size_t open = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] < 0)
      fail(MPI_ERR_DIMS, "dims[{}] is {}, but must not be negative", axis, extents[axis]);
    if (extents[axis] == 0) {
      ++open;
    } else if (rest % extents[axis] == 0) {
      rest /= extents[axis];
    } else {
      fail(MPI_ERR_DIMS, "nnodes is {}, which is no multiple of the dims that are set", nnodes);
    }
  }
  if (open == 0 && rest != 1)
    fail(MPI_ERR_DIMS, "all dims are set and make {} nodes, but nnodes is {}", nnodes / rest,
         nnodes);
  const balanced_factors factors(rest, open);
  auto next = factors.result().begin();
  for (int& extent : extents) {
    if (extent == 0) extent = *next++;
  }
}

} // namespace herald::mpi
