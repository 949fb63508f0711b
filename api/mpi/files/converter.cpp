#include "api/mpi/files/converter.hpp"

#include "api/mpi/datatypes/external32.hpp"
#include "memory/layout/checked.hpp"

namespace herald::mpi::files {

converter::converter(direction way, const typed_data& data, MPI_Datatype handle,
                     const representation& form)
    : way_(way), form_(form), native_(data.view), handle_(handle) {
  if (runs_users_code()) hold_ = hold_type(handle);
  const type_definition& type = *data.type->definition;
  const part all = pending_.emplace_back(part{native_.size / type.layout.size(), &type});
  file_bytes_ = static_cast<std::size_t>(memory::checked_product(all.count, size_of(type)));
}

std::size_t converter::size_of(const type_definition& type) {
  if (const auto found = sizes_.find(&type); found != sizes_.end()) return found->second;
  std::size_t bytes = type.is_basic() ? form_.bytes_of(type) : 0;
  largest_ = std::max(largest_, bytes);
  for (const part& each : type.parts) bytes += each.count * size_of(*each.type);
  return sizes_[&type] = bytes;
}

/// The next whole elements that fit, of as large a type as can be.
std::optional<converter::part> converter::take(std::size_t max_bytes) {
  while (!pending_.empty()) {
    const type_definition& type = *pending_.back().type;
    const std::size_t fit = std::min(pending_.back().count, max_bytes / size_of(type));
    if (fit == 0 && type.is_basic()) break;
    pending_.back().count -= std::max<std::size_t>(fit, 1);
    if (pending_.back().count == 0) pending_.pop_back();
    if (fit != 0) return part{fit, &type};
    pending_.insert(pending_.end(), type.parts.rbegin(), type.parts.rend());
  }
  return std::nullopt;
}

std::size_t converter::convert(std::span<std::byte> stored) {
  const std::size_t first = elements_done_;
  std::size_t used = 0;
  while (const std::optional<part> next = take(stored.size() - used)) {
    const std::size_t bytes = next->count * size_of(*next->type);
    if (!runs_users_code()) convert_external32(*next, stored.subspan(used, bytes));
    used += bytes;
    native_done_ += next->count * next->type->layout.size();
    elements_done_ += next->count * next->type->elements;
  }
  if (!runs_users_code() || used == 0) return used;
  const int code = form_.function_for(way_)(native_.base, handle_,
                                            static_cast<MPI_Count>(elements_done_ - first),
                                            stored.data(), static_cast<MPI_Offset>(first));
  if (code != MPI_SUCCESS)
    fail(MPI_ERR_CONVERSION, "the conversion function of '{}' returned {}", form_.name, code);
  return used;
}

void converter::convert_external32(const part& next, std::span<std::byte> stored) {
  const std::size_t bytes = next.count * next.type->layout.size();
  if (!native_.contiguous()) packed_.resize(std::max(packed_.size(), bytes));
  const memory::buffer plain{native_.contiguous() ? native_.base + native_done_ : packed_.data(),
                             bytes};
  if (way_ == direction::write) {
    if (!native_.contiguous()) native_.read(native_done_, plain.base, bytes);
    to_external32(*next.type, plain, stored.data());
  } else {
    from_external32(*next.type, stored.data(), stored.size(), plain);
    if (!native_.contiguous()) native_.write(native_done_, plain.base, bytes);
  }
}

} // namespace herald::mpi::files
