// The collectives of teams and of active sets. They are the core's, which need no symmetric memory.

#include <complex>

#include "actors/protocols/collective/algorithms.hpp"
#include "actors/protocols/collective/kernels.hpp"
#include "api/shmem/strided.hpp"
#include "api/shmem/teams.hpp"

namespace herald::shmem {
namespace {

namespace algorithm = actors::collective;
using actors::schedule;
using signature = actors::collective_signature;

/// Returns what the routine does: 0, unless it has no team.
template <class Body>
int on_team(shmem_team_t handle, caller it, Body body) {
  if (handle == SHMEM_TEAM_INVALID) return -1;
  boundary(it, [&] { body(team_of(handle)); });
  return 0;
}

memory::buffer buffer_at(const void* first, std::size_t bytes, const char* name) {
  if (bytes != 0) required(static_cast<const char*>(first), name);
  return memory::buffer::of(first, bytes);
}

/// The algorithms take data that is in its place already as none.
algorithm::own_data unless_at(const memory::buffer& mine, const memory::buffer& place) {
  return mine.base != place.base ? algorithm::own_data(mine) : std::nullopt;
}

template <class T>
actors::reduction reduction_of(herald_shmem_operation operation, signature::scalar numbers) {
  using namespace actors::kernels;
  using name = signature::reducer;
  static const auto& element = *new memory::layout(memory::layout::plain(sizeof(T)));
  const auto by = [&](actors::reduction::kernel apply, name called) {
    return actors::reduction{
        .apply = apply, .element = &element, .name = called, .numbers = numbers};
  };
  if constexpr (std::is_integral_v<T>) {
    using bits = std::make_unsigned_t<T>;
    if (operation == HERALD_SHMEM_AND) return by(bitwise_and<bits>, name::bitwise_and);
    if (operation == HERALD_SHMEM_OR) return by(bitwise_or<bits>, name::bitwise_or);
    if (operation == HERALD_SHMEM_XOR) return by(bitwise_xor<bits>, name::bitwise_xor);
  }
  if constexpr (std::is_arithmetic_v<T>) {
    if (operation == HERALD_SHMEM_MIN) return by(minimum<T>, name::minimum);
    if (operation == HERALD_SHMEM_MAX) return by(maximum<T>, name::maximum);
  }
  return operation == HERALD_SHMEM_SUM ? by(sum<T>, name::sum) : by(product<T>, name::product);
}

template <class Signed>
actors::reduction integer_reduction(caller it) {
  const signature::scalar numbers = signature::scalar_of(false, sizeof(Signed));
  const bool needs_sign = it->kind == HERALD_SHMEM_SIGNED && it->operation >= HERALD_SHMEM_MIN;
  return needs_sign ? reduction_of<Signed>(it->operation, numbers)
                    : reduction_of<std::make_unsigned_t<Signed>>(it->operation, numbers);
}

actors::reduction reduction_for(caller it) {
  using enum signature::scalar;
  if (it->kind == HERALD_SHMEM_COMPLEX) {
    return it->bytes == 8 ? reduction_of<std::complex<float>>(it->operation, float32)
                          : reduction_of<std::complex<double>>(it->operation, float64);
  }
  const bool is_real = it->kind == HERALD_SHMEM_REAL;
  switch (it->bytes) {
    case 1: return integer_reduction<std::int8_t>(it);
    case 2: return integer_reduction<std::int16_t>(it);
    case 4:
      return is_real ? reduction_of<float>(it->operation, float32)
                     : integer_reduction<std::int32_t>(it);
    case 8:
      return is_real ? reduction_of<double>(it->operation, float64)
                     : integer_reduction<std::int64_t>(it);
    default: return reduction_of<long double>(it->operation, long_double);
  }
}

} // namespace

extern "C" {

int herald_shmem_sync(shmem_team_t team, caller it) {
  return on_team(team, it, [&](shmem::team& all) { all.sync(it); });
}

int herald_shmem_broadcast(shmem_team_t team, void* dest, const void* source, size_t nelems,
                           int root, bool writes_at_root, caller it) {
  return on_team(team, it, [&](shmem::team& all) {
    if (!all.comm.members.contains(root))
      fail("PE_root is {}, but must be from 0 to {}", root, all.size() - 1);
    const std::size_t bytes = bytes_in(nelems, it);
    const bool is_root = all.comm.rank == root;
    const memory::buffer data =
        is_root ? buffer_at(source, bytes, "source") : buffer_at(dest, bytes, "dest");
    all.run(it, [&](schedule& plan) { algorithm::broadcast(plan, data, root); });
    if (is_root && writes_at_root && bytes != 0)
      std::memmove(buffer_at(dest, bytes, "dest").base, source, bytes);
  });
}

int herald_shmem_collect(shmem_team_t team, void* dest, const void* source, size_t nelems,
                         caller it) {
  return on_team(team, it, [&](shmem::team& all) {
    const memory::buffer mine = buffer_at(source, bytes_in(nelems, it), "source");
    std::vector<std::size_t> sizes(static_cast<std::size_t>(all.size()), mine.size);
    all.run(it, [&](schedule& plan) {
      algorithm::allgather(plan, std::nullopt,
                           {memory::buffer::of(sizes.data(), sizeof mine.size), sizeof mine.size});
    });
    std::vector<memory::buffer> list;
    list.reserve(sizes.size());
    for (std::size_t before = 0; const std::size_t bytes : sizes) {
      memory::buffer& part = list.emplace_back(buffer_at(dest, bytes, "dest"));
      part.base = memory::displaced(part.base, static_cast<std::ptrdiff_t>(before));
      before += bytes;
    }
    const auto parts = algorithm::parts::of(list);
    all.run(it, [&](schedule& plan) {
      algorithm::allgather(plan, unless_at(mine, parts[all.comm.rank]), parts);
    });
  });
}

int herald_shmem_fcollect(shmem_team_t team, void* dest, const void* source, size_t nelems,
                          caller it) {
  return on_team(team, it, [&](shmem::team& all) {
    const memory::buffer mine = buffer_at(source, bytes_in(nelems, it), "source");
    const algorithm::parts parts{buffer_at(dest, mine.size, "dest"),
                                 static_cast<std::ptrdiff_t>(mine.size)};
    all.run(it, [&](schedule& plan) {
      algorithm::allgather(plan, unless_at(mine, parts[all.comm.rank]), parts);
    });
  });
}

int herald_shmem_alltoall(shmem_team_t team, void* dest, const void* source, ptrdiff_t dst,
                          ptrdiff_t sst, size_t nelems, caller it) {
  return on_team(team, it, [&](shmem::team& all) {
    const strided to(dst, nelems, "dst", it);
    const strided from(sst, nelems, "sst", it);
    const algorithm::parts incoming{to.at(buffer_at(dest, to.reach(), "dest").base), to.extent()};
    const algorithm::parts outgoing{from.at(buffer_at(source, from.reach(), "source").base),
                                    from.extent()};
    const bool is_in_place = dest == source && dst == sst;
    all.run(it, [&](schedule& plan) {
      algorithm::alltoall(plan, is_in_place ? std::nullopt : std::optional(outgoing), incoming);
    });
  });
}

int herald_shmem_reduce(shmem_team_t team, void* dest, const void* source, size_t nreduce,
                        caller it) {
  return on_team(team, it, [&](shmem::team& all) {
    const std::size_t bytes = bytes_in(nreduce, it);
    all.allreduce(it, reduction_for(it), buffer_at(source, bytes, "source"),
                  buffer_at(dest, bytes, "dest"));
  });
}
}

} // namespace herald::shmem
