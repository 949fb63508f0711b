// Random nests of every constructor, against the standard's type maps written out in full.

#include <algorithm>
#include <array>
#include <optional>

#include "tests/api/mpi/world.hpp"
#include "tests/support/data.hpp"

namespace herald::test::type_maps {
namespace {

struct entry {
  MPI_Aint offset;
  int bytes; ///< It is also the alignment.
};

struct bounds {
  MPI_Aint low;
  MPI_Aint high;
};

struct modelled {
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  std::vector<entry> map{};
  std::optional<bounds> natural{};
  std::optional<bounds> markers{};

  bounds limits() const { return markers.value_or(natural.value_or(bounds{0, 0})); }
  MPI_Aint extent() const { return limits().high - limits().low; }

  void add(const modelled& old, MPI_Aint at, int count = 1) {
    const auto widen = [&](std::optional<bounds>& all, const std::optional<bounds>& one) {
      if (!one) return;
      const bounds moved{one->low + at, one->high + at};
      all = all ? bounds{std::min(all->low, moved.low), std::max(all->high, moved.high)} : moved;
    };
    for (; count > 0; --count, at += old.extent()) {
      for (const entry& each : old.map) map.push_back({each.offset + at, each.bytes});
      widen(natural, old.map.empty() ? std::nullopt : std::optional(old.limits()));
      widen(markers, old.markers);
    }
  }
};

class maker {
public:
  explicit maker(unsigned seed) : random_(seed) {}
  maker(const maker&) = delete;
  maker& operator=(const maker&) = delete;
  ~maker() {
    for (MPI_Datatype& each : handles_) MPI_Type_free(&each);
  }

  int between(int low, int high) {
    return low + static_cast<int>(random_.below(static_cast<std::size_t>(high - low) + 1));
  }

  modelled any(int depth) {
    if (depth == 0) {
      const int which = between(0, 3);
      MPI_Datatype named =
          std::array{MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE}.at(static_cast<std::size_t>(which));
      return {named, {{0, 1 << which}}, bounds{0, 1 << which}};
    }
    const modelled old = any(depth - 1);
    const int choice = between(0, 9);
    modelled made = choice < 2    ? regular(old, choice == 0)
                    : choice < 6  ? listed(old, choice % 2 == 0, choice < 4)
                    : choice == 6 ? structure(old)
                    : choice == 7 ? resized(old)
                                  : grid(old, choice == 8);
    handles_.push_back(made.handle);
    return made;
  }

private:
  int length() { return random_.one_in(12) ? 0 : between(1, 3); }

  modelled regular(const modelled& old, bool in_bytes) {
    modelled made;
    const int count = length();
    const int block = length();
    const int stride = between(-4, 6);
    for (MPI_Aint i = 0; i < count; ++i)
      made.add(old, i * stride * (in_bytes ? 5 : old.extent()), block);
    in_bytes ? MPI_Type_create_hvector(count, block, stride * 5L, old.handle, &made.handle)
             : MPI_Type_vector(count, block, stride, old.handle, &made.handle);
    return made;
  }

  modelled listed(const modelled& old, bool in_bytes, bool equal) {
    modelled made;
    const int count = old.map.size() < 3 ? between(0, 24) : length();
    const int block = length();
    std::vector<int> lengths;
    std::vector<int> places;
    for (int i = 0; i < count; ++i) {
      lengths.push_back(equal ? block : length());
      places.push_back(between(-20, 20));
      made.add(old, places.back() * (in_bytes ? 1 : old.extent()), lengths.back());
    }
    const std::vector<MPI_Aint> offsets(places.begin(), places.end());
    if (equal && in_bytes) {
      MPI_Type_create_hindexed_block(count, block, offsets.data(), old.handle, &made.handle);
    } else if (equal) {
      MPI_Type_create_indexed_block(count, block, places.data(), old.handle, &made.handle);
    } else if (in_bytes) {
      MPI_Type_create_hindexed(count, lengths.data(), offsets.data(), old.handle, &made.handle);
    } else {
      MPI_Type_indexed(count, lengths.data(), places.data(), old.handle, &made.handle);
    }
    return made;
  }

  modelled structure(const modelled& old) {
    modelled made;
    std::vector<int> lengths;
    std::vector<MPI_Aint> offsets;
    std::vector<MPI_Datatype> types;
    for (const modelled& member : {any(0), old, any(between(0, 1))}) {
      lengths.push_back(length());
      offsets.push_back(between(-30, 30));
      types.push_back(member.handle);
      made.add(member, offsets.back(), lengths.back());
    }
    MPI_Type_create_struct(3, lengths.data(), offsets.data(), types.data(), &made.handle);
    for (const entry& each : made.map) {
      while (!made.markers && made.extent() % each.bytes != 0) ++made.natural->high;
    }
    return made;
  }

  modelled resized(modelled made) {
    const MPI_Aint low = between(-8, 8);
    made.markers = {low, low + between(-8, 40)};
    MPI_Type_create_resized(made.handle, low, made.extent(), &made.handle);
    return made;
  }

  /// A subarray or a darray of two dimensions: the elements whose both indices are wanted.
  modelled grid(const modelled& old, bool distributed) {
    using two = std::array<int, 2>;
    const two sizes{between(1, 7), between(1, 4)};
    const two starts{between(0, sizes[0] - 1), between(0, sizes[1] - 1)};
    const two subsizes{between(1, sizes[0] - starts[0]), between(1, sizes[1] - starts[1])};
    const two psizes{between(1, 3), between(1, 2)};
    const two distribs{MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK};
    const two dargs{between(1, 3), MPI_DISTRIBUTE_DFLT_DARG};
    const int who = between(0, psizes[0] * psizes[1] - 1);
    const int order = random_.one_in(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    modelled made;
    for (int n = 0; n < sizes[0] * sizes[1]; ++n) {
      const int i = order == MPI_ORDER_C ? n / sizes[1] : n % sizes[0];
      const int j = order == MPI_ORDER_C ? n % sizes[1] : n / sizes[0];
      const int owner =
          i / dargs[0] % psizes[0] * psizes[1] + j / ((sizes[1] + psizes[1] - 1) / psizes[1]);
      const bool inside = i >= starts[0] && i < starts[0] + subsizes[0] && j >= starts[1] &&
                          j < starts[1] + subsizes[1];
      if (distributed ? owner == who : inside) made.add(old, n * old.extent());
    }
    made.markers = {0, old.extent() * sizes[0] * sizes[1]};
    if (distributed) {
      MPI_Type_create_darray(psizes[0] * psizes[1], who, 2, sizes.data(), distribs.data(),
                             dargs.data(), psizes.data(), order, old.handle, &made.handle);
    } else {
      MPI_Type_create_subarray(2, sizes.data(), subsizes.data(), starts.data(), order, old.handle,
                               &made.handle);
    }
    return made;
  }

  dice random_;
  std::vector<MPI_Datatype> handles_;
};

TEST_CASE("any nest of constructors has the bounds, bytes and elements of its type map") {
  const auto seed = static_cast<unsigned>(1000 * rank + GENERATE(range(0, 120)));
  CAPTURE(seed);
  maker make(seed);
  modelled type = make.any(make.between(1, 3));
  MPI_Type_commit(&type.handle);
  MPI_Aint lb = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(type.handle, &lb, &extent);
  REQUIRE(lb == type.limits().low);
  REQUIRE(extent == type.extent());

  modelled pair;
  pair.add(type, 0, 2);
  MPI_Aint low = 0;
  MPI_Aint high = 1;
  for (const entry& each : pair.map) {
    low = std::min(low, each.offset);
    high = std::max(high, each.offset + each.bytes);
  }
  const bytes memory = noise(static_cast<std::size_t>(high - low), seed);
  const std::byte* const base = memory.data() - low;
  bytes native;
  bytes portable;
  bytes restored(memory.size());
  for (const entry& each : pair.map) {
    const std::byte* first = base + each.offset;
    native.insert(native.end(), first, first + each.bytes);
    std::reverse_copy(first, first + each.bytes, std::back_inserter(portable));
    std::copy_n(first, each.bytes, restored.data() - low + each.offset);
  }
  const auto total = static_cast<MPI_Count>(native.size());
  bytes packed(native.size());
  MPI_Count end = 0;
  MPI_Pack_c(base, 2, type.handle, packed.data(), total, &end, world);
  CHECK((end == total && packed == native));
  MPI_Pack_external_c("external32", base, 2, type.handle, packed.data(), total, &(end = 0));
  CHECK((end == total && packed == portable));
  bytes target(memory.size());
  MPI_Unpack_external_c("external32", packed.data(), total, &(end = 0), target.data() - low, 2,
                        type.handle);
  CHECK((target == restored));

  const int elements = make.between(0, static_cast<int>(pair.map.size()));
  const int prefix = std::accumulate(pair.map.begin(), pair.map.begin() + elements, 0,
                                     [](int sum, const entry& each) { return sum + each.bytes; });
  MPI_Status status{};
  MPI_Status_set_elements(&status, type.handle, elements);
  CHECK(count_in(status, MPI_BYTE) == prefix);
  int counted = -1;
  MPI_Get_elements(&status, type.handle, &counted);
  CHECK(counted == elements);
}

} // namespace
} // namespace herald::test::type_maps
