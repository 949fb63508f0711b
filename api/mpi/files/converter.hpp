#pragma once

#include <unordered_map>

#include "api/mpi/files/representation.hpp"

namespace herald::mpi::files {

/// Converts a call's data to or from a file's representation, from the front. It can stop after any
/// basic element, so even one huge element of a datatype needs little memory.
class converter {
public:
  /// Only this and `convert` run a user's functions.
  converter(direction way, const typed_data& data, MPI_Datatype handle, const representation& form);

  /// The size of all the data in the file.
  std::size_t file_bytes() const { return file_bytes_; }

  /// No basic element is larger in the file.
  std::size_t largest_element() const { return largest_; }

  bool runs_users_code() const { return form_.is == representation::kind::users; }

  /// The packed bytes of native data that it has been through.
  std::size_t converted() const { return native_done_; }

  /// Converts as many of the next elements as `stored` holds, or has room for. Returns their size.
  std::size_t convert(std::span<std::byte> stored);

private:
  using part = type_definition::part;

  std::size_t size_of(const type_definition& type);
  std::optional<part> take(std::size_t max_bytes);
  void convert_external32(const part& next, std::span<std::byte> stored);

  const direction way_;
  const representation& form_;
  const memory::buffer native_;
  const MPI_Datatype handle_;
  std::shared_ptr<const datatype> hold_; ///< A user's function is given the handle.
  std::unordered_map<const type_definition*, std::size_t> sizes_;
  std::size_t largest_ = 0;
  std::size_t file_bytes_ = 0;

  std::vector<part> pending_; ///< The rest of the signature, from last to first.
  std::size_t native_done_ = 0;
  std::size_t elements_done_ = 0;
  std::vector<std::byte> packed_;
};

} // namespace herald::mpi::files
