#pragma once

#include "api/mpi/files/representation.hpp"
#include "api/mpi/files/storage.hpp"

namespace herald::mpi::files {

class cursor;

/// The part of a file that a rank sees: a filetype, tiled from a displacement on.
/// Offsets count etypes. A `skip` counts visible bytes.
class view {
public:
  /// All of the file, as bytes.
  view();

  /// Checks the arguments, and keeps the types past MPI_Type_free.
  view(MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype, const representation& datarep,
       bool writable);

  MPI_Offset displacement() const { return static_cast<MPI_Offset>(displacement_); }
  const representation& datarep() const { return *datarep_; }
  void give_types(MPI_Datatype& etype, MPI_Datatype& filetype) const;

  /// How many etypes an access of so many bytes covers. Reading an empty view covers none.
  MPI_Offset etypes_in(std::size_t bytes, direction way) const;

  MPI_Offset byte_offset(MPI_Offset offset) const;

  /// The offset of the first etype that begins at or after a byte of the file.
  MPI_Offset first_past(MPI_Offset byte) const;

  /// The view must stay as it is while the cursor is in use.
  cursor walk(MPI_Offset offset, MPI_Offset etypes) const;

private:
  friend cursor;

  /// Checks that so many etypes from `offset` on lie where a file can have them.
  std::size_t skip_for(MPI_Offset offset, MPI_Offset etypes) const;
  std::size_t place_of(std::size_t skip) const;

  std::size_t displacement_ = 0;
  definition_ref etype_;
  definition_ref filetype_;
  const representation* datarep_;
  std::size_t etype_bytes_ = 1; ///< In the file, like `tile_`.
  memory::layout tile_;
};

/// The pieces of a file that an access has yet to cover, in the order of its data.
class cursor {
public:
  cursor() = default;
  cursor(const view& window, std::size_t skip, std::size_t bytes);

  std::size_t left() const { return end_ - skip_; }
  bool done() const { return skip_ == end_; }

  // These must not be called once it is done.

  const piece& front() const { return listed_[next_]; }

  /// Takes the front piece, or its first `max_bytes`.
  piece take(std::size_t max_bytes) {
    piece& first = listed_[next_];
    const piece taken{first.at, std::min(first.bytes, max_bytes)};
    first = {taken.end(), first.bytes - taken.bytes};
    skip_ += taken.bytes;
    if (first.bytes == 0 && ++next_ == listed_.size()) list_more();
    return taken;
  }

  /// True if each piece begins after the one before it has ended.
  bool ascending() const;

  /// A range that holds all the pieces.
  piece reach() const;

private:
  void list_more();

  const view* view_ = nullptr;
  std::size_t skip_ = 0;
  std::size_t end_ = 0;
  std::vector<piece> listed_; ///< The next few.
  std::size_t next_ = 0;
};

} // namespace herald::mpi::files
