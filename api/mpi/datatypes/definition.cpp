#include "api/mpi/datatypes/definition.hpp"

#include <map>

#include "api/mpi/datatypes/geometry.hpp"

namespace herald::mpi {
namespace {

/// Adds `count` elements of `old` to the end of a type's signature. A type that only repeats
/// another is looked through, so the signature of one predefined type always has one part.
void extend_signature(type_definition& type, std::size_t count, const type_definition& old) {
  if (count == 0 || old.elements == 0) return;
  type.elements += count * old.elements;
  type.external_size += count * old.external_size;
  type.alignment = std::max(type.alignment, old.alignment);
  type_definition::part added{count, &old};
  if (old.parts.size() == 1) added = {count * old.parts[0].count, old.parts[0].type};
  if (!type.parts.empty() && type.parts.back().type == added.type) {
    type.parts.back().count += added.count;
  } else {
    type.parts.push_back(added);
  }
}

/// Two ways to measure data.
enum class signature_unit : std::uint8_t { bytes, elements };

struct signature_prefix {
  std::size_t bytes = 0;
  std::size_t elements = 0;
};

/// The most basic elements from the start of an array of `type` that measure at most `limit`.
signature_prefix prefix_of(const type_definition* type, std::size_t limit, signature_unit unit) {
  signature_prefix taken;
  const auto take = [&](const type_definition& from, std::size_t at_most) {
    const std::size_t each = unit == signature_unit::bytes ? from.layout.size() : from.elements;
    const std::size_t count = std::min(at_most, limit / each);
    taken.bytes += count * from.layout.size();
    taken.elements += count * from.elements;
    limit -= count * each;
    return count;
  };
  if (type->elements == 0) return taken;
  take(*type, SIZE_MAX);
  while (limit != 0 && !type->is_basic()) { // Less than one `type` is left, so a part falls short.
    auto part = type->parts.begin();
    while (take(*part->type, part->count) == part->count) ++part;
    type = part->type;
  }
  return taken;
}

[[noreturn]] void fail_type_too_large() {
  fail(MPI_ERR_VALUE_TOO_LARGE, "the arguments make a type of more than 2^63 bytes");
}

} // namespace

/// Each definition keeps those that it was made from, and a chain of them may be too long to
/// destroy by recursion. So the outermost destructor on a thread does them all, one after another.
old_types::~old_types() {
  static thread_local std::vector<definition_ref>* outermost = nullptr;
  if (outermost != nullptr) {
    outermost->insert(outermost->end(), std::move_iterator(begin()), std::move_iterator(end()));
    return;
  }
  outermost = this;
  while (!empty()) {
    const definition_ref last = std::move(back());
    pop_back();
  }
  outermost = nullptr;
}

const type_definition* type_definition::sole_predefined() const {
  if (is_predefined()) return this;
  return parts.size() == 1 && parts[0].type->is_predefined() ? parts[0].type : nullptr;
}

actors::collective_signature::scalar type_definition::numbers() const {
  using signature = actors::collective_signature;
  const type_definition* sole = is_basic() ? this : sole_predefined();
  const scalar_format each = sole != nullptr ? sole->format : scalar_format{};
  if (each.is < scalar_format::kind::signed_integer) return signature::scalar::any;
  if (each.is == scalar_format::kind::extended) return signature::scalar::long_double;
  return signature::scalar_of(each.is == scalar_format::kind::ieee, each.bytes);
}

std::optional<std::size_t> type_definition::elements_in(std::size_t bytes) const {
  const signature_prefix whole = prefix_of(this, bytes, signature_unit::bytes);
  return whole.bytes == bytes ? std::optional(whole.elements) : std::nullopt;
}

std::size_t type_definition::bytes_in(std::size_t basic_elements) const {
  if (elements == 0 && basic_elements != 0)
    fail(MPI_ERR_COUNT, "count is {}, but datatype has no elements", basic_elements);
  if (elements != 0 && basic_elements / elements > PTRDIFF_MAX / layout.size())
    fail(MPI_ERR_COUNT, "count is {}, which makes more than 2^63 bytes", basic_elements);
  return prefix_of(this, basic_elements, signature_unit::elements).bytes;
}

type_definition define_type(recipe made) try {
  std::vector<memory::layout> olds;
  olds.reserve(made.types.size());
  type_definition type;
  for (const definition_ref& old : made.types) {
    olds.push_back(old->layout);
    type.nesting = std::max(type.nesting, old->nesting);
  }
  if (olds.size() > 1 && ++type.nesting > type_definition::max_nesting) {
    fail(MPI_ERR_TYPE, "the type would have structs nested more than {} deep",
         type_definition::max_nesting);
  }
  type.layout = lay_out(made, olds);
  if (made.combiner == MPI_COMBINER_STRUCT) {
    for (std::size_t i = 0; i < olds.size(); ++i)
      extend_signature(type, static_cast<std::size_t>(made.array_at(1)[i]), *made.types[i]);
    type.layout = type.layout.padded(type.alignment);
  } else if (type.layout.size() != 0) {
    extend_signature(type, type.layout.size() / olds[0].size(), *made.types[0]);
  }
  type.made = std::move(made);
  return type;
} catch (const std::overflow_error&) {
  fail_type_too_large();
}

type_definition define_pair(const type_definition& value, const type_definition& index,
                            kernel_finder kernels) {
  type_definition pair;
  pair.kernels = kernels;
  pair.parts = {{1, &value}, {1, &index}};
  pair.elements = 2;
  pair.alignment = std::max(value.alignment, index.alignment);
  pair.external_size = value.external_size + index.external_size;
  pair.layout = memory::layout::builder()
                    .add(0, value.layout)
                    .add(value.layout.padded(index.alignment).extent(), index.layout)
                    .finish()
                    .padded(pair.alignment);
  return pair;
}

memory::layout layout_in_file(
    const type_definition& type,
    const std::function<std::size_t(const type_definition&)>& bytes_of) try {
  std::map<const type_definition*, memory::layout> known; // A type may be reached in many ways.
  // A chain of constructors may be too long for recursion.
  for (std::vector<const type_definition*> pending{&type}; !pending.empty();) {
    const type_definition& each = *pending.back();
    std::vector<memory::layout> olds;
    for (const definition_ref& old : each.made.types) {
      const auto found = known.find(old.get());
      found != known.end() ? olds.push_back(found->second) : pending.push_back(old.get());
    }
    if (olds.size() != each.made.types.size()) continue;
    pending.pop_back();
    if (known.contains(&each)) continue;
    known[&each] =
        each.is_predefined() ? memory::layout::plain(bytes_of(each)) : lay_out(each.made, olds);
  }
  return known[&type];
} catch (const std::overflow_error&) {
  fail_type_too_large();
}

} // namespace herald::mpi
