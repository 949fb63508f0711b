#pragma once

// How an access names elements of another rank's part of a region.

#include <herald/selection.hpp>

namespace herald {

/// Elements that are not side by side, counted from the index that an access gives. Making a shape
/// compiles it, so keep it for repeated use; copies are cheap.
template <class T>
class shape {
public:
  /// Side by side after all, and as many as the access's own data has.
  shape() = default;

  /// Along any number of axes. The last varies fastest.
  ///
  ///   shape<double>::strided({{.count = rows, .stride = width}, {.count = columns}})
  static shape strided(std::span<const axis> axes) {
    return shape(detail::shape_along(sizeof(T), axes));
  }
  static shape strided(std::initializer_list<axis> axes) { return strided(std::span(axes)); }

  /// In the order given. An accumulation adds to an element as often as it is listed.
  static shape listed(std::span<const piece> pieces) {
    return shape(detail::shape_of_pieces(sizeof(T), pieces));
  }
  static shape listed(std::initializer_list<piece> pieces) { return listed(std::span(pieces)); }

private:
  friend detail::access;

  explicit shape(detail::selected state) : state_(std::move(state)) {}

  detail::selected state_;
};

/// Where an access goes: `{.rank = 1, .index = 40}`. With a shape, the access's own data must have
/// as many elements as that.
template <class T>
struct location {
  int rank = -1; ///< It must be given.
  std::size_t index = 0;
  herald::shape<T> shape{};
};

} // namespace herald
