#include "api/shmem/atomics.hpp"

#include "actors/protocols/collective/kernels.hpp"
#include "api/shmem/contexts.hpp"

namespace herald::shmem {
namespace {

using actors::arithmetic;

constexpr std::size_t atomic_operations = HERALD_SHMEM_XOR + 1;

/// For 4 bytes, and for 8.
constinit std::array<std::array<arithmetic, atomic_operations>, 2> atomics{};

/// The layouts are never destroyed, since the runtime's thread may outlast the program's statics.
template <class Word>
void describe_atomics() {
  using namespace actors::kernels;
  using enum arithmetic::instruction;
  const auto* const element = new memory::layout(memory::layout::plain(sizeof(Word)));
  const auto define = [&](herald_shmem_operation operation, arithmetic::instruction atomic,
                          actors::reduction::kernel combine) {
    atomics[sizeof(Word) / 8][operation] = {
        .called = {sizeof(Word), operation},
        .does = combine != nullptr ? arithmetic::effect::combine : arithmetic::effect::replace,
        .element = element,
        .combine = combine,
        .atomic = atomic};
  };
  define(HERALD_SHMEM_SWAP, exchange, nullptr);
  define(HERALD_SHMEM_ADD, add, sum<Word>);
  define(HERALD_SHMEM_AND, bit_and, bitwise_and<Word>);
  define(HERALD_SHMEM_OR, bit_or, bitwise_or<Word>);
  define(HERALD_SHMEM_XOR, bit_xor, bitwise_xor<Word>);
}

[[gnu::noinline]] void send_atomic(int target, std::int64_t offset,
                                   const actors::element_update& change, bool is_nonblocking,
                                   caller it) {
  const std::size_t bytes = change.how.element->size();
  const actors::access update{
      .what = actors::verb::update,
      .rank = target,
      .where = {offset, bytes},
      .source = memory::buffer::of(change.operand, change.operand != nullptr ? bytes : 0),
      .result = {change.old, change.old != nullptr ? bytes : 0},
      .how = &change.how,
      .expected = change.expected,
      .copies_source = true};
  actors::region& region = this_pe().memory.region();
  check(update.fetches() && !is_nonblocking ? region.perform(it->name, update)
                                            : region.launch(update));
}

} // namespace

void open_atomics() {
  describe_atomics<std::uint32_t>();
  describe_atomics<std::uint64_t>();
}

std::optional<arithmetic> find_atomic(arithmetic::name called) {
  if ((called.type != 4 && called.type != 8) || called.op >= atomic_operations) return std::nullopt;
  return atomics[called.type / 8][called.op];
}

void do_atomic(const void* word, const char* name, int target, const atomic_call& call, caller it) {
  symmetric_memory& memory = this_pe().memory;
  const actors::area where = memory.area_of(word, call.bytes, name);
  if ((reinterpret_cast<std::uintptr_t>(word) & (call.bytes - 1)) != 0) [[unlikely]]
    fail("{} ({}) is not aligned to {} bytes", name, word, call.bytes);
  const actors::element_update change{
      atomics[call.bytes / 8][call.operation], static_cast<const std::byte*>(call.value),
      static_cast<const std::byte*>(call.expected), static_cast<std::byte*>(call.old)};
  actors::region& region = memory.region();
  const auto there = region.map_directly(actors::verb::update, target, where);
  if (!there) [[unlikely]]
    return send_atomic(target, where.offset, change, call.is_nonblocking, it);
  change.apply_atomically(there.data); // The whole part is lock-free.
  if (call.value != nullptr) region.announce_write(target, there, call.bytes);
  if (call.old != nullptr) region.keep_moving();
}

extern "C" {

[[gnu::flatten]] void herald_shmem_atomic(const void* dest, const void* value, void* old, int pe,
                                          shmem_ctx_t ctx, caller it) {
  boundary(it, [&] {
    if (it->is_nonblocking) required(static_cast<char*>(old), "fetch");
    do_atomic(dest, value != nullptr ? "dest" : "source", target_of(this_pe(), ctx, pe),
              {it->operation, it->bytes, value, nullptr, old, it->is_nonblocking}, it);
  });
}

[[gnu::flatten]] void herald_shmem_compare_swap(void* dest, const void* cond, const void* value,
                                                void* old, int pe, shmem_ctx_t ctx, caller it) {
  boundary(it, [&] {
    required(static_cast<char*>(old), "fetch");
    do_atomic(dest, "dest", target_of(this_pe(), ctx, pe),
              {HERALD_SHMEM_SWAP, it->bytes, value, cond, old, it->is_nonblocking}, it);
  });
}
}

} // namespace herald::shmem
