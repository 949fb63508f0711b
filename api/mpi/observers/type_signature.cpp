#include "api/mpi/observers/type_signature.hpp"

#include <map>

#include "api/mpi/datatypes/datatype.hpp"

namespace herald::mpi::observers {
namespace {

/// A polynomial hash of a text that has a letter for each byte of the data. Texts can be joined and
/// repeated without being written out.
struct text_hash {
  static text_hash of_letter(std::uint64_t letter) {
    return {letter * 0xc2b2ae3d27d4eb4f, 0x9e3779b97f4a7c15};
  }

  text_hash then(const text_hash& next) const {
    return {value * next.scale + next.value, scale * next.scale, is_untyped || next.is_untyped};
  }

  text_hash repeated(std::size_t times) const {
    text_hash all;
    for (text_hash power = *this; times != 0; times /= 2, power = power.then(power)) {
      if (times % 2 != 0) all = all.then(power);
    }
    return all;
  }

  std::uint64_t value = 0;
  std::uint64_t scale = 1;
  bool is_untyped = false;
};

class signature_hasher {
public:
  text_hash of_array(const type_definition& element, std::size_t bytes) {
    const std::size_t size = element.layout.size();
    if (size == 0 || bytes == 0) return {};
    return of_whole(element).repeated(bytes / size).then(of_start(element, bytes % size));
  }

private:
  /// Types share their parts, so a walk with no memory could take for ever.
  text_hash of_whole(const type_definition& type) {
    if (type.is_basic()) return of_start(type, type.layout.size());
    const auto found = known_.find(&type);
    return found != known_.end() ? found->second
                                 : known_[&type] = of_start(type, type.layout.size());
  }

  text_hash of_start(const type_definition& type, std::size_t bytes) {
    if (type.is_basic()) {
      text_hash letter =
          text_hash::of_letter(type.format.bytes << 8 | static_cast<unsigned>(type.format.is));
      letter.is_untyped = type.handle == MPI_BYTE || type.handle == MPI_PACKED;
      return letter.repeated(bytes);
    }
    text_hash all;
    for (auto next = type.parts.begin(); next != type.parts.end() && bytes != 0; ++next) {
      const std::size_t taken = std::min(bytes, next->count * next->type->layout.size());
      all = all.then(of_array(*next->type, taken));
      bytes -= taken;
    }
    return all;
  }

  std::map<const type_definition*, text_hash> known_;
};

void list_basic_types(const type_definition& type, std::string& text, int& room) {
  if (type.is_predefined()) {
    const datatype* named = find_predefined(type.handle);
    text += (text.empty() ? "" : ", ") + (--room == 0        ? "..."
                                          : named != nullptr ? named->name
                                                             : "an unnamed type");
    return;
  }
  for (auto next = type.parts.begin(); next != type.parts.end() && room > 0; ++next)
    list_basic_types(*next->type, text, room);
}

} // namespace

std::optional<std::uint64_t> type_signature_of(const type_definition& element, std::size_t bytes) {
  const text_hash all = signature_hasher().of_array(element, bytes);
  return all.is_untyped ? std::nullopt : std::optional(all.value);
}

std::string basic_types_text(const type_definition& type) {
  std::string text;
  int room = 5;
  list_basic_types(type, text, room);
  return text;
}

} // namespace herald::mpi::observers
