#include "api/mpi/datatypes/external32.hpp"

#include <array>
#include <bit>
#include <cfloat>

#include "api/mpi/common/failure.hpp"

namespace herald::mpi {
namespace external32 {
namespace {

static_assert(std::endian::native == std::endian::little);

using kind = scalar_format::kind;

#if LDBL_MANT_DIG == 113
using binary128 = long double;
#else
using binary128 = __float128;
#endif

/// The x87 format fills only 10 of its bytes.
constexpr std::size_t long_double_bytes = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double);

template <class Word>
void swap_words(std::byte* to, const std::byte* from, std::size_t count, Word (*swap)(Word)) {
  for (std::size_t at = 0; at < count * sizeof(Word); at += sizeof(Word)) {
    Word word = 0;
    std::memcpy(&word, from + at, sizeof word);
    word = swap(word);
    std::memcpy(to + at, &word, sizeof word);
  }
}

/// The common case, and the same both ways: numbers that only change their byte order.
bool swap_only(const scalar_format& format, std::byte* to, const std::byte* from,
               std::size_t count) {
  if (format.bytes != format.external_bytes || format.is == kind::logical) return false;
  switch (format.bytes) {
    case 1: std::memcpy(to, from, count); return true;
    case 4:
      swap_words(to, from, count, +[](std::uint32_t x) { return __builtin_bswap32(x); });
      return true;
    case 8:
      swap_words(to, from, count, +[](std::uint64_t x) { return __builtin_bswap64(x); });
      return true;
    default: return false;
  }
}

[[noreturn]] void fail_to_fit(const scalar_format& format, const std::byte* number) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, number, std::min(format.bytes, sizeof bits));
  fail(MPI_ERR_CONVERSION, "the value {} does not fit the {} bytes that its type has in external32",
       format.is == kind::signed_integer ? std::to_string(static_cast<std::int64_t>(bits))
                                         : std::to_string(bits),
       format.external_bytes);
}

/// Fails the call if a number has more to it than the bytes that it gets outside.
void require_fit(const scalar_format& format, const std::byte* from, std::size_t count) {
  if (format.external_bytes == format.bytes) return;
  const std::size_t kept = format.external_bytes;
  for (; count > 0; --count, from += format.bytes) {
    const bool negative = format.is == kind::signed_integer && from[kept - 1] >= std::byte{0x80};
    const auto filler = negative ? std::byte{0xff} : std::byte{0};
    if (std::any_of(from + kept, from + format.bytes,
                    [&](std::byte each) { return each != filler; }))
      fail_to_fit(format, from);
  }
}

void encode(const scalar_format& format, std::byte* to, const std::byte* from, std::size_t count) {
  if (swap_only(format, to, from, count)) return;
  require_fit(format, from, count);
  for (; count > 0; --count, from += format.bytes, to += format.external_bytes) {
    if (format.is == kind::extended) {
      long double value = 0;
      std::memcpy(&value, from, long_double_bytes);
      const auto wide = std::bit_cast<std::array<std::byte, 16>>(static_cast<binary128>(value));
      std::ranges::reverse_copy(wide, to);
    } else {
      std::reverse_copy(from, from + format.external_bytes, to);
    }
  }
}

void decode(const scalar_format& format, std::byte* to, const std::byte* from, std::size_t count) {
  if (swap_only(format, to, from, count)) return;
  for (; count > 0; --count, from += format.external_bytes, to += format.bytes) {
    const std::byte* const end = from + format.external_bytes;
    const bool negative = format.is == kind::signed_integer && *from >= std::byte{0x80};
    std::memset(to, negative ? 0xff : 0, format.bytes);
    if (format.is == kind::logical) {
      *to = std::byte{std::any_of(from, end, [](std::byte each) { return each != std::byte{0}; })};
    } else if (format.is == kind::extended) {
      std::array<std::byte, 16> wide{};
      std::reverse_copy(from, end, wide.begin());
      const auto value = static_cast<long double>(std::bit_cast<binary128>(wide));
      std::memcpy(to, &value, long_double_bytes);
    } else {
      std::reverse_copy(from, end, to);
    }
  }
}

/// Calls `visit(basic, count)` for each stretch of one basic type, until it returns false.
template <class Visit>
bool each_stretch(const type_definition& type, std::size_t count, const Visit& visit) {
  if (type.is_basic()) return visit(type, count);
  if (type.parts.size() == 1)
    return each_stretch(*type.parts[0].type, count * type.parts[0].count, visit);
  for (; count > 0; --count) {
    for (const auto& part : type.parts) {
      if (!each_stretch(*part.type, part.count, visit)) return false;
    }
  }
  return true;
}

struct position {
  std::size_t native = 0;
  std::size_t external = 0;
};

/// Native data passes through a window of this size, so its layout is walked in long ranges.
constexpr std::size_t window_bytes = 8192;

/// Calls `convert(format, scalars, at)` for all that fits within `end`, in batches of at most half
/// a window. Returns where that stopped.
template <class Convert>
position each_batch(const type_definition& type, position end, const Convert& convert) {
  position at;
  if (end.native == 0 || type.elements == 0) return at;
  const std::size_t elements = (end.native - 1) / type.layout.size() + 1;
  each_stretch(type, elements, [&](const type_definition& basic, std::size_t count) {
    const std::size_t size = basic.layout.size();
    while (count > 0) {
      const std::size_t batch =
          std::min({count, window_bytes / 2 / size, (end.native - at.native) / size,
                    (end.external - at.external) / basic.external_size});
      if (batch == 0) return false;
      convert(basic.format, batch * size / basic.format.bytes, at);
      at = {at.native + batch * size, at.external + batch * basic.external_size};
      count -= batch;
    }
    return true;
  });
  return at;
}

} // namespace
} // namespace external32

std::size_t to_external32(const type_definition& type, const memory::buffer& native,
                          std::byte* out) {
  std::array<std::byte, external32::window_bytes> window;
  std::size_t first = 0;
  std::size_t end = 0;
  const auto convert = [&](const scalar_format& format, std::size_t count,
                           external32::position at) {
    if (at.native + count * format.bytes > end) {
      first = at.native;
      end = std::min(first + window.size(), native.size);
      native.read(first, window.data(), end - first);
    }
    external32::encode(format, out + at.external, &window[at.native - first], count);
  };
  return external32::each_batch(type, {native.size, SIZE_MAX}, convert).external;
}

std::size_t from_external32(const type_definition& type, const std::byte* in, std::size_t bytes,
                            const memory::buffer& native) {
  std::array<std::byte, external32::window_bytes> window;
  std::size_t first = 0;
  const auto flush = [&](std::size_t end) {
    native.write(first, window.data(), end - first);
    return first = end;
  };
  const auto convert = [&](const scalar_format& format, std::size_t count,
                           external32::position at) {
    if (at.native + count * format.bytes > first + window.size()) flush(at.native);
    external32::decode(format, &window[at.native - first], in + at.external, count);
  };
  return flush(external32::each_batch(type, {native.size, bytes}, convert).native);
}

} // namespace herald::mpi
