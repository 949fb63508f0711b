#include "api/mpi/files/view.hpp"

#include <ranges>

namespace herald::mpi::files {
namespace {

/// Far past any file system's limit, and low enough that sums of places do not overflow.
constexpr std::size_t max_file_bytes = std::size_t{1} << 62;

definition_ref committed_type(MPI_Datatype handle, const char* name) {
  const datatype& type = type_of(handle, name);
  if (!type.committed) fail(MPI_ERR_TYPE, "{} has not been committed", name);
  return type.definition;
}

/// The standard names no class for these faults, and programs know MPI_ERR_IO from other libraries.
void check_order(const memory::layout& shape, const char* name, bool writable) {
  if (shape.size() == 0) return;
  if (shape.true_lower_bound() < 0) fail(MPI_ERR_IO, "{} has a negative displacement", name);
  if (shape.extent() < 0) fail(MPI_ERR_IO, "{} has a negative extent", name);
  if (shape.ascending()) return;
  std::ptrdiff_t last = 0;
  shape.for_each_piece(0, shape.size(), [&](memory::layout::piece next) {
    if (next.offset < std::exchange(last, next.offset))
      fail(MPI_ERR_IO, "the displacements of {} decrease", name);
  });
  if (writable) fail(MPI_ERR_IO, "the blocks of {} overlap, and the file is writable", name);
}

} // namespace

view::view() : view(0, MPI_BYTE, MPI_BYTE, representation_named("native"), true) {}

view::view(MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
           const representation& datarep, bool writable)
    : displacement_(static_cast<std::size_t>(disp)),
      etype_(committed_type(etype, "etype")),
      filetype_(committed_type(filetype, "filetype")),
      datarep_(&datarep),
      tile_(datarep.layout_of(*filetype_)) {
  const memory::layout unit = datarep.layout_of(*etype_);
  check_order(unit, "etype", writable);
  check_order(tile_, "filetype", writable);
  if (tile_.size() == 0) return; // A rank with no share of the file may have an empty etype too.
  etype_bytes_ = unit.size();
  if (etype_bytes_ == 0 || tile_.size() % etype_bytes_ != 0) {
    fail(MPI_ERR_TYPE, "filetype has {} bytes, which is no whole number of etypes of {}",
         tile_.size(), etype_bytes_);
  }
}

void view::give_types(MPI_Datatype& etype, MPI_Datatype& filetype) const {
  etype = handle_for(etype_);
  filetype = handle_for(filetype_);
}

MPI_Offset view::etypes_in(std::size_t bytes, direction way) const {
  if (bytes % etype_bytes_ != 0) {
    fail(MPI_ERR_TYPE, "the data has {} bytes, which is no whole number of etypes of {}", bytes,
         etype_bytes_);
  }
  if (tile_.size() != 0) return static_cast<MPI_Offset>(bytes / etype_bytes_);
  if (bytes != 0 && way == direction::write)
    fail(MPI_ERR_TYPE, "the view's filetype is empty, so it has no room for data");
  return 0;
}

std::size_t view::skip_for(MPI_Offset offset, MPI_Offset etypes) const {
  if (offset < 0) fail(MPI_ERR_ARG, "offset is {}, but must not be negative", offset);
  if (tile_.size() == 0) return 0;
  __extension__ using wide = __int128;
  const wide end = (wide{offset} + etypes) * etype_bytes_;
  if (end > max_file_bytes ||
      end / tile_.size() * tile_.extent() + displacement_ + tile_.true_lower_bound() >
          max_file_bytes) {
    fail(MPI_ERR_ARG, "offset is {}, which leads beyond the largest file", offset);
  }
  return static_cast<std::size_t>(offset) * etype_bytes_;
}

std::size_t view::place_of(std::size_t skip) const {
  std::size_t place = displacement_;
  if (tile_.size() == 0) return place;
  tile_.for_each_piece(
      skip, 1, [&](memory::layout::piece byte) { place += static_cast<std::size_t>(byte.offset); });
  return place;
}

MPI_Offset view::byte_offset(MPI_Offset offset) const {
  return static_cast<MPI_Offset>(place_of(skip_for(offset, 0)));
}

MPI_Offset view::first_past(MPI_Offset byte) const {
  const MPI_Offset tiles = tile_.extent() > 0 && byte > displacement()
                               ? (byte - displacement()) / tile_.extent() + 1
                               : 1;
  const auto offsets =
      std::views::iota(MPI_Offset{0}, tiles * static_cast<MPI_Offset>(tile_.size() / etype_bytes_));
  const auto is_before = [&](MPI_Offset offset) { return byte_offset(offset) < byte; };
  return static_cast<MPI_Offset>(std::ranges::partition_point(offsets, is_before) -
                                 offsets.begin());
}

cursor view::walk(MPI_Offset offset, MPI_Offset etypes) const {
  return {*this, skip_for(offset, etypes), static_cast<std::size_t>(etypes) * etype_bytes_};
}

cursor::cursor(const view& window, std::size_t skip, std::size_t bytes)
    : view_(&window), skip_(skip), end_(skip + bytes) {
  list_more();
}

/// Looks ahead in short stretches, since each byte may be a piece, until it has seen a whole one.
void cursor::list_more() {
  const memory::layout& tile = view_->tile_;
  const std::size_t stretch = tile.one_block(end_) ? left() : 16 << 10;
  listed_.clear();
  next_ = 0;
  const auto add = [this](memory::layout::piece each) {
    const std::size_t at = view_->displacement_ + static_cast<std::size_t>(each.offset);
    if (listed_.empty() || listed_.back().end() != at) listed_.push_back({at, 0});
    listed_.back().bytes += each.bytes;
  };
  std::size_t seen = skip_;
  for (; seen < end_ && listed_.size() < 2; seen += stretch)
    tile.for_each_piece(seen, std::min(stretch, end_ - seen), add);
  if (seen < end_) listed_.pop_back(); // It may go on.
}

bool cursor::ascending() const {
  const memory::layout& tile = view_->tile_;
  const bool in_one_tile = skip_ / tile.size() == (end_ - 1) / tile.size();
  return tile.ascending() && (in_one_tile || tile.extent() >= tile.true_extent());
}

piece cursor::reach() const {
  if (ascending()) return {front().at, view_->place_of(end_ - 1) + 1 - front().at};
  const memory::layout& tile = view_->tile_;
  const auto start_of_tile = [&](std::size_t skip) {
    return view_->place_of(skip - skip % tile.size());
  };
  const std::size_t first = start_of_tile(skip_);
  return {first, start_of_tile(end_ - 1) + static_cast<std::size_t>(tile.true_extent()) - first};
}

} // namespace herald::mpi::files
