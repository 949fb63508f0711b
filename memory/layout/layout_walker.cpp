// Moving the bytes that a layout describes.

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "memory/cpu/processor.hpp"
#include "memory/layout/layout.hpp"

namespace herald::memory {
namespace {

/// A number, and not a pointer: the base may be null, and offsets may lead from object to object.
using address = std::intptr_t;

/// How far ahead a wide stride's blocks, and its packed bytes, are fetched.
constexpr std::size_t lookahead_blocks = 32;
constexpr address lookahead_bytes = 6 * line_bytes;

template <std::size_t Bytes>
using fixed_size = std::integral_constant<std::size_t, Bytes>;

/// Compiles to loads and stores.
template <std::size_t Bytes>
void copy_block(std::byte* to, const std::byte* from, fixed_size<Bytes> /*bytes*/) {
  std::memcpy(to, from, Bytes);
}

/// A short block is two copies that overlap, which is far cheaper than a call.
[[gnu::always_inline]] inline void copy_block(std::byte* to, const std::byte* from,
                                              std::size_t bytes) {
  const auto both_ends = [&](auto width) {
    std::memcpy(to, from, width);
    std::memcpy(to + bytes - width, from + bytes - width, width);
  };
  if (bytes > 16) {
    if (bytes <= 32) return both_ends(fixed_size<16>{});
    if (bytes <= 64) return both_ends(fixed_size<32>{});
    std::memcpy(to, from, bytes);
  } else if (bytes >= 8) {
    both_ends(fixed_size<8>{});
  } else if (bytes >= 4) {
    both_ends(fixed_size<4>{});
  } else if (bytes >= 2) {
    both_ends(fixed_size<2>{});
  } else {
    *to = *from;
  }
}

const void* ahead_of(const std::byte* packed) {
  return reinterpret_cast<const void*>(reinterpret_cast<address>(packed) + lookahead_bytes);
}

// A mover packs, unpacks or lists the blocks that the walker gives it. No block is empty.

struct gather {
  std::byte* packed;

  void look_ahead() const {}

  void operator()(address scattered, auto bytes) {
    copy_block(packed, reinterpret_cast<const std::byte*>(scattered), bytes);
    packed += bytes;
  }
};

struct scatter {
  const std::byte* packed;

  void look_ahead() const { __builtin_prefetch(ahead_of(packed)); }

  void operator()(address scattered, auto bytes) {
    copy_block(reinterpret_cast<std::byte*>(scattered), packed, bytes);
    packed += bytes;
  }
};

struct piece_joiner {
  const std::function<void(layout::piece)>* visit;
  layout::piece open{0, 0};

  void operator()(address at, std::size_t bytes) {
    if (at != open.offset + static_cast<address>(open.bytes)) {
      flush();
      open = {at, 0};
    }
    open.bytes += bytes;
  }

  void flush() const {
    if (open.bytes != 0) (*visit)(open);
  }
};

// The two ways to find a run's blocks.

struct evenly_spaced {
  address first;
  std::ptrdiff_t stride;

  address operator[](std::size_t index) const {
    // Unsigned, since a prefetch may look past the last block, and so past 63 bits.
    return static_cast<address>(static_cast<std::size_t>(first) +
                                index * static_cast<std::size_t>(stride));
  }
};

struct listed {
  address origin;
  const std::ptrdiff_t* places;

  address operator[](std::size_t index) const { return origin + places[index]; }
};

} // namespace

/// Visits a range of a layout's packed bytes in order, and hands each block to the mover. It keeps
/// nothing between ranges, so any number of threads may work on one message.
template <class Mover>
class layout::walker {
public:
  /// Returns the mover as the last block has left it.
  static Mover walk(Mover mover, const layout& element, const void* array, std::size_t skip,
                    std::size_t bytes) {
    if (bytes == 0) return mover;
    walker self(mover);
    const auto base = reinterpret_cast<address>(array);
    const address data = base + element.true_lower_bound();
    if (element.one_block(skip + bytes)) {
      self.mover_(data + static_cast<address>(skip), bytes);
    } else if (element.one_block(element.size_)) {
      self.blocks(evenly_spaced{data, element.extent()}, element.size_, nullptr, skip, bytes);
    } else {
      self.blocks(evenly_spaced{base, element.extent()}, element.size_, element.shape_.get(), skip,
                  bytes);
    }
    return self.mover_;
  }

private:
  explicit walker(Mover mover) : mover_(mover) {}

  /// Moves a range of an array of blocks. Only its first and last block can be partial.
  template <class Places>
  void blocks(Places places, std::size_t block_bytes, const shape* form, std::size_t skip,
              std::size_t bytes) {
    std::size_t first = skip / block_bytes;
    if (const std::size_t into = skip % block_bytes; into != 0) {
      const std::size_t part = std::min(bytes, block_bytes - into);
      part_of_block(places[first++], form, into, part);
      bytes -= part;
    }
    const std::size_t end = first + bytes / block_bytes;
    whole_blocks(places, block_bytes, form, first, end);
    if (const std::size_t tail = bytes % block_bytes; tail != 0)
      part_of_block(places[end], form, 0, tail);
  }

  void part_of_block(address at, const shape* form, std::size_t skip, std::size_t bytes) {
    if (form == nullptr) return mover_(at + static_cast<address>(skip), bytes);
    auto each = std::ranges::upper_bound(form->runs, skip, {}, &run::start) - 1;
    if (!form->places.empty()) {
      return blocks(listed{at + each->offset, form->places.data()}, each->block_bytes,
                    each->block.get(), skip, bytes);
    }
    for (skip -= each->start; bytes != 0; skip = 0, ++each) {
      const std::size_t run_bytes = each->count * each->block_bytes;
      const std::size_t part = std::min(bytes, run_bytes - skip);
      if (part == run_bytes) {
        whole_run(at, *each);
      } else {
        blocks(evenly_spaced{at + each->offset, each->stride}, each->block_bytes, each->block.get(),
               skip, part);
      }
      bytes -= part;
    }
  }

  // From here on nothing is partial, and so nothing divides.

  [[gnu::always_inline]] void whole_run(address at, const run& all) {
    if (all.one_plain_block()) return mover_(at + all.offset, all.block_bytes);
    whole_blocks(evenly_spaced{at + all.offset, all.stride}, all.block_bytes, all.block.get(), 0,
                 all.count);
  }

  template <class Places>
  void whole_blocks(Places places, std::size_t block_bytes, const shape* form, std::size_t first,
                    std::size_t end) {
    if (form == nullptr) return plain_blocks(places, block_bytes, first, end);
    const std::span<const run> runs = form->runs;
    if (form->places.empty()) {
      for (std::size_t i = first; i < end; ++i) {
        for (const run& each : runs) whole_run(places[i], each);
      }
      return;
    }
    for (std::size_t i = first; i < end; ++i) {
      whole_blocks(listed{places[i] + runs[0].offset, form->places.data()}, runs[0].block_bytes,
                   runs[0].block.get(), 0, runs[0].count);
    }
  }

  template <class Places>
  void plain_blocks(Places places, std::size_t block_bytes, std::size_t first, std::size_t end) {
    Mover mover = mover_; // A local copy stays in a register across the stores.
    const auto loop = [&](auto size) {
      std::size_t i = first;
      if constexpr (std::is_same_v<Places, evenly_spaced> && !std::is_same_v<Mover, piece_joiner>) {
        // The processor's own prefetcher stops at each page, which holds few such blocks. And
        // bytes to unpack are usually in a ring, so each of their lines comes from another core.
        if (size < line_bytes && places.stride >= static_cast<std::ptrdiff_t>(line_bytes)) {
          for (const std::size_t per_line = line_bytes / size; end - i >= per_line;) {
            mover.look_ahead();
            for (std::size_t left = per_line; left != 0; --left, ++i) {
              __builtin_prefetch(reinterpret_cast<const void*>(places[i + lookahead_blocks]));
              mover(places[i], size);
            }
          }
        }
      }
      for (; i < end; ++i) mover(places[i], size);
    };
    switch (block_bytes) {
      case 1: loop(fixed_size<1>{}); break;
      case 2: loop(fixed_size<2>{}); break;
      case 4: loop(fixed_size<4>{}); break;
      case 8: loop(fixed_size<8>{}); break;
      case 12: loop(fixed_size<12>{}); break;
      case 16: loop(fixed_size<16>{}); break;
      case 24: loop(fixed_size<24>{}); break;
      case 32: loop(fixed_size<32>{}); break;
      default: loop(block_bytes);
    }
    mover_ = mover;
  }

  Mover mover_;
};

void layout::pack(const std::byte* base, std::size_t skip, std::byte* out,
                  std::size_t bytes) const {
  walker<gather>::walk({out}, *this, base, skip, bytes);
}

void layout::unpack(std::byte* base, std::size_t skip, const std::byte* in,
                    std::size_t bytes) const {
  walker<scatter>::walk({in}, *this, base, skip, bytes);
}

void layout::for_each_piece(std::size_t skip, std::size_t bytes,
                            const std::function<void(piece)>& visit) const {
  walker<piece_joiner>::walk({&visit}, *this, nullptr, skip, bytes).flush();
}

} // namespace herald::memory
