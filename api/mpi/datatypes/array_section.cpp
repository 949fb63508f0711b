#include "api/mpi/datatypes/array_section.hpp"

#include "api/mpi/datatypes/datatype.hpp"

namespace herald::mpi {
namespace {

/// Finds where ranges of the contiguous buffer lie in the section.
class section_map {
public:
  explicit section_map(const array_section& section)
      : section_(section), parts_{memory::layout::plain(section.element_bytes)} {
    for (const auto& [elements, stride] : std::span(section.dimensions).first(section.rank))
      parts_.push_back(memory::layout::repeat(parts_.back(), elements, stride));
  }

  const memory::layout& whole() const { return parts_.back(); }

  void add(memory::layout::builder& to, std::size_t begin, std::size_t end) const {
    add(to, section_.rank, 0, begin, end);
  }

private:
  /// Adds a range of the part that has `rank` dimensions and starts at `offset`. That is the tail
  /// of one smaller part, some whole ones, and the head of another.
  void add(memory::layout::builder& to, std::size_t rank, std::ptrdiff_t offset, std::size_t begin,
           std::size_t end) const {
    if (rank == 0) {
      to.add(offset + static_cast<std::ptrdiff_t>(begin), memory::layout::plain(end - begin));
      return;
    }
    const memory::layout& part = parts_[rank - 1];
    const std::ptrdiff_t stride = section_.dimensions[rank - 1].stride_bytes;
    while (begin < end) {
      const std::ptrdiff_t start =
          offset + static_cast<std::ptrdiff_t>(begin / part.size()) * stride;
      const std::size_t skipped = begin % part.size();
      const std::size_t whole_parts = skipped == 0 ? (end - begin) / part.size() : 0;
      if (whole_parts != 0) {
        to.add(start, part, whole_parts, stride);
        begin += whole_parts * part.size();
      } else {
        const std::size_t bytes = std::min(end - begin, part.size() - skipped);
        add(to, rank - 1, start, skipped, skipped + bytes);
        begin += bytes;
      }
    }
  }

  const array_section& section_;
  std::vector<memory::layout> parts_; ///< By their number of dimensions.
};

} // namespace

MPI_Datatype type_for_section(const array_section& section, MPI_Count count, MPI_Datatype type) {
  const typed_data data = data_of(section.first, count, type);
  auto made = std::make_shared<type_definition>(
      define_type(recipe(MPI_COMBINER_CONTIGUOUS, true).count(count).type(data.type->definition)));
  const memory::layout contiguous = made->layout;
  const section_map map(section);
  const bool fits = contiguous.size() == 0 ||
                    (contiguous.true_lower_bound() >= 0 &&
                     std::cmp_less_equal(contiguous.true_lower_bound() + contiguous.true_extent(),
                                         map.whole().size()));
  if (fits && contiguous.size() != 0) {
    memory::layout::builder spread;
    contiguous.for_each_piece(0, contiguous.size(), [&](memory::layout::piece each) {
      const auto begin = static_cast<std::size_t>(each.offset);
      map.add(spread, begin, begin + each.bytes);
    });
    made->layout = spread.finish();
  }
  MPI_Datatype handle = handle_for(std::move(made), fits);
  type_of(handle).overruns_section = !fits;
  return handle;
}

section_copy::section_copy(const array_section& section, bool is_written)
    : first_(static_cast<std::byte*>(section.first)),
      shape_(section_map(section).whole()),
      data_(shape_.size()),
      before_(is_written ? shape_.size() : 0) {
  refresh();
}

void section_copy::refresh() {
  shape_.pack(first_, 0, data_.data(), data_.size());
  std::copy_n(data_.begin(), before_.size(), before_.begin());
}

void section_copy::write_back() {
  std::array<std::byte, 4096> merged;
  for (std::size_t at = 0; at < before_.size(); at += merged.size()) {
    const std::size_t bytes = std::min(merged.size(), before_.size() - at);
    const std::byte* const now = &data_[at];
    std::byte* const before = &before_[at];
    if (std::memcmp(now, before, bytes) == 0) continue;
    shape_.pack(first_, at, merged.data(), bytes);
    for (std::size_t i = 0; i < bytes; ++i) merged[i] = now[i] != before[i] ? now[i] : merged[i];
    shape_.unpack(first_, at, merged.data(), bytes);
    std::memcpy(before, now, bytes);
  }
}

} // namespace herald::mpi
