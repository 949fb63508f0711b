// C = A * B, where each matrix is spread over the ranks in bands of rows. A task is one product of
// two tiles. Ranks take tasks from a shared counter, so a slow rank simply does fewer, and nobody
// ever waits for the owner of a tile to answer.

#include <array>
#include <iostream>
#include <vector>

#include <herald/herald.hpp>

namespace {

constexpr std::size_t tile = 32; ///< Elements along a tile's side.
constexpr std::size_t tiles = 6; ///< Tiles along a matrix's side.
constexpr std::size_t side = tile * tiles;

/// Band `i` is at rank `i % ranks`.
class matrix {
public:
  explicit matrix(const herald::communicator& world)
      : ranks_(static_cast<std::size_t>(world.size())),
        rank_(static_cast<std::size_t>(world.rank())),
        memory(herald::region<double>::async_allocate(
                   world, (tiles + ranks_ - 1 - rank_) / ranks_ * tile * side)
                   .wait()
                   .value()) {}

  herald::location<double> tile_at(std::size_t band, std::size_t column) const {
    return {.rank = static_cast<int>(band % ranks_),
            .index = band / ranks_ * tile * side + column * tile,
            .shape = tile_shape_};
  }

  /// Calls `visit(row, column, element)` for what this rank holds.
  template <class Visitor>
  void for_each_local(Visitor visit) const {
    for (std::size_t index = 0; double& element : memory.local()) {
      const std::size_t row = index / side;
      visit((row / tile * ranks_ + rank_) * tile + row % tile, index++ % side, element);
    }
  }

private:
  std::size_t ranks_;
  std::size_t rank_;
  herald::shape<double> tile_shape_ =
      herald::shape<double>::strided({{.count = tile, .stride = side}, {.count = tile}});

public:
  herald::region<double> memory;
};

// Small whole numbers, so that sums are exact in any order.
double a_at(std::size_t row, std::size_t column) {
  return static_cast<double>((row + 2 * column) % 7);
}
double b_at(std::size_t row, std::size_t column) {
  return static_cast<double>((3 * row + column) % 5);
}

std::vector<double> product_of(const std::vector<double>& left, const std::vector<double>& right) {
  std::vector<double> product(tile * tile);
  for (std::size_t i = 0; i < tile; ++i) {
    for (std::size_t k = 0; k < tile; ++k) {
      for (std::size_t j = 0; j < tile; ++j)
        product[i * tile + j] += left[i * tile + k] * right[k * tile + j];
    }
  }
  return product;
}

} // namespace

int main() try {
  const herald::runtime runtime = herald::runtime::start().value();
  const herald::communicator world = runtime.world();
  const matrix a(world);
  const matrix b(world);
  const matrix c(world);
  const herald::region counter =
      herald::region<std::size_t>::async_allocate(world, world.rank() == 0 ? 1 : 0).wait().value();
  a.for_each_local([](auto row, auto column, double& element) { element = a_at(row, column); });
  b.for_each_local([](auto row, auto column, double& element) { element = b_at(row, column); });
  world.async_barrier().wait().value();

  std::vector<double> left(tile * tile);
  std::vector<double> right(tile * tile);
  const auto take_task = [&] { return counter.async_fetch_and_op(1, {.rank = 0}).wait().value(); };
  for (std::size_t task = take_task(); task < tiles * tiles * tiles; task = take_task()) {
    const std::size_t i = task / (tiles * tiles);
    const std::size_t j = task / tiles % tiles;
    const std::size_t k = task % tiles;
    herald::operation first = a.memory.async_get(left, a.tile_at(i, k));
    herald::operation second = b.memory.async_get(right, b.tile_at(k, j));
    first.wait().value();
    second.wait().value();
    // The operation owns the product, and so goes on while this rank takes its next task.
    static_cast<void>(c.memory.async_accumulate(product_of(left, right), c.tile_at(i, j)));
  }
  c.memory.async_fence().wait().value();

  std::array<int, 1> wrong{};
  c.for_each_local([&](auto row, auto column, double element) {
    for (std::size_t k = 0; k < side; ++k) element -= a_at(row, k) * b_at(k, column);
    wrong[0] += element != 0 ? 1 : 0;
  });
  world.async_allreduce(wrong, herald::reduction::sum).wait().value();
  for (const matrix* each : {&a, &b, &c}) each->memory.async_release().wait().value();
  counter.async_release().wait().value();
  if (world.rank() == 0)
    std::cout << side << " by " << side << (wrong[0] == 0 ? ": correct\n" : ": WRONG\n");
  return wrong[0] == 0 ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
