// Puts and gets, and their order.

#include "api/shmem/atomics.hpp"
#include "api/shmem/contexts.hpp"
#include "api/shmem/strided.hpp"

namespace herald::shmem {
namespace {

using actors::verb;
using memory::buffer;

/// A blocking put up to this size is copied if it has to wait, so that its caller need not.
constexpr std::size_t max_copied_bytes = 8 << 10;

[[gnu::noinline]] void start_put(int target, const actors::area& where, const buffer& source,
                                 caller it) {
  const bool is_copied =
      !it->is_nonblocking && source.contiguous() && source.size <= max_copied_bytes;
  const actors::access put{.what = verb::put,
                           .rank = target,
                           .where = where,
                           .source = source,
                           .copies_source = is_copied};
  actors::region& region = this_pe().memory.region();
  check(it->is_nonblocking || is_copied ? region.launch(put) : region.perform(it->name, put));
}

[[gnu::noinline]] void start_get(int target, const actors::area& where, const buffer& result,
                                 caller it) {
  const actors::access get{.what = verb::get, .rank = target, .where = where, .result = result};
  actors::region& region = this_pe().memory.region();
  check(it->is_nonblocking ? region.launch(get) : region.perform(it->name, get));
}

void put(void* dest, const void* source, std::size_t bytes, int target, caller it) {
  if (bytes == 0) [[unlikely]]
    return;
  symmetric_memory& memory = this_pe().memory;
  const actors::area where = memory.area_of(dest, bytes, "dest");
  const std::byte* const data = &required(static_cast<const std::byte*>(source), "source");
  const auto there = memory.region().map_directly(verb::put, target, where);
  if (!there) return start_put(target, where, buffer::of(data, bytes), it);
  memory::copy_whole(there.data, data, bytes);
  memory.region().announce_write(target, there, bytes);
}

/// Another PE's constants are the same as this one's. Fails the call for any other memory.
[[gnu::noinline]] void get_constant(const buffer& result, const buffer& source, std::size_t reach) {
  const symmetric_memory& memory = this_pe().memory;
  if (!memory.is_constant(source.base, reach)) memory.area_of(source.base, reach, "source");
  memory::copy(result, source);
}

void get(void* dest, const void* source, std::size_t bytes, int target, caller it) {
  if (bytes == 0) [[unlikely]]
    return;
  symmetric_memory& memory = this_pe().memory;
  std::byte* const room = &required(static_cast<std::byte*>(dest), "dest");
  const std::optional<std::int64_t> offset = memory.find(source, bytes);
  if (!offset) [[unlikely]]
    return get_constant({room, bytes}, buffer::of(source, bytes), bytes);
  const auto there = memory.region().map_directly(verb::get, target, {*offset, bytes});
  if (!there) return start_get(target, {*offset, bytes}, {room, bytes}, it);
  memory::copy_whole(room, there.data, bytes);
  memory.region().keep_moving();
}

} // namespace

extern "C" {

int herald_shmem_is_accessible(const void* address, int pe, caller it) {
  return boundary(it, [&] {
    const pe_state& own = this_pe();
    const bool is_symmetric = own.memory.find(address, 0) || own.memory.is_constant(address, 0);
    return is_symmetric && pe >= 0 && pe < own.size ? 1 : 0;
  });
}

void* herald_shmem_ptr(const void* address, int pe, caller it) {
  return boundary(it, [&]() -> void* {
    pe_state& own = this_pe();
    const std::optional<std::int64_t> offset = own.memory.find(address, 0);
    if (!offset || pe < 0 || pe >= own.size) return nullptr;
    if (pe == own.rank) return const_cast<void*>(address);
    const std::optional<std::byte*> part = own.memory.region().address_of(pe);
    if (!part) return nullptr;
    own.memory.region().expect_silent_writes(pe);
    return *part + *offset;
  });
}

[[gnu::flatten]] void herald_shmem_put(void* dest, const void* source, size_t nelems, int pe,
                                       shmem_ctx_t ctx, caller it) {
  boundary(it, [&] { put(dest, source, bytes_in(nelems, it), target_of(this_pe(), ctx, pe), it); });
}

[[gnu::flatten]] void herald_shmem_get(void* dest, const void* source, size_t nelems, int pe,
                                       shmem_ctx_t ctx, caller it) {
  boundary(it, [&] { get(dest, source, bytes_in(nelems, it), target_of(this_pe(), ctx, pe), it); });
}

void herald_shmem_iput(void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems,
                       int pe, shmem_ctx_t ctx, caller it) {
  boundary(it, [&] {
    const int target = target_of(this_pe(), ctx, pe);
    if (nelems == 0) return;
    const strided to(dst, nelems, "dst", it);
    const strided from(sst, nelems, "sst", it);
    const std::int64_t offset = this_pe().memory.area_of(dest, to.reach(), "dest").offset;
    const buffer data = from.at(&required(static_cast<const std::byte*>(source), "source"));
    start_put(target, {offset, data.size, to.at(dest).shape}, data, it);
  });
}

void herald_shmem_iget(void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems,
                       int pe, shmem_ctx_t ctx, caller it) {
  boundary(it, [&] {
    const int target = target_of(this_pe(), ctx, pe);
    if (nelems == 0) return;
    const strided to(dst, nelems, "dst", it);
    const strided from(sst, nelems, "sst", it);
    const buffer room = to.at(&required(static_cast<std::byte*>(dest), "dest"));
    const std::optional<std::int64_t> offset = this_pe().memory.find(source, from.reach());
    offset ? start_get(target, {*offset, room.size, from.at(source).shape}, room, it)
           : get_constant(room, from.at(source), from.reach());
  });
}

/// The region keeps the signal behind the data. Somebody waits for it, so it is not held back.
void herald_shmem_put_signal(void* dest, const void* source, size_t nelems, uint64_t* sig_addr,
                             uint64_t signal, int sig_op, int pe, shmem_ctx_t ctx, caller it) {
  boundary(it, [&] {
    pe_state& own = this_pe();
    const int target = target_of(own, ctx, pe);
    if (sig_op != SHMEM_SIGNAL_SET && sig_op != SHMEM_SIGNAL_ADD)
      fail("sig_op is {}, but must be SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD", sig_op);
    put(dest, source, bytes_in(nelems, it), target, it);
    do_atomic(
        sig_addr, "sig_addr", target,
        {sig_op == SHMEM_SIGNAL_SET ? HERALD_SHMEM_SWAP : HERALD_SHMEM_ADD, sizeof signal, &signal},
        it);
    if (!it->is_nonblocking) own.runtime.flush();
  });
}

/// The region keeps all accesses to one PE in order, so only this processor's stores need a fence.
void herald_shmem_fence(shmem_ctx_t ctx, caller it) {
  if (ctx == SHMEM_CTX_INVALID) return;
  boundary(it, [&] { check_context(ctx); });
  std::atomic_thread_fence(std::memory_order_release);
}

[[gnu::flatten]] void herald_shmem_quiet(shmem_ctx_t ctx, caller it) {
  if (ctx == SHMEM_CTX_INVALID) return;
  boundary(it, [&] {
    check_context(ctx);
    quiet(it);
  });
}
}

} // namespace herald::shmem
