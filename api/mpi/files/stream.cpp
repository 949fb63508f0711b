#include "api/mpi/files/stream.hpp"

namespace herald::mpi::files {

stream::stream(direction way, const void* buf, MPI_Count count, MPI_Datatype datatype,
               const representation& form)
    : way_(way) {
  const typed_data data = data_of(buf, count, datatype);
  native_ = data.view;
  type_ = data.type->definition;
  if (form.is == representation::kind::native || native_.size == 0) return;
  converter_ = std::make_unique<converter>(way, data, datatype, form);
  if (!converter_->runs_users_code() || form.function_for(way)) return;
  if (size() != native_.size)
    fail(MPI_ERR_CONVERSION, "'{}' changes the data's size, but does not convert it", form.name);
  converter_.reset();
}

/// Makes room behind the bytes that are waiting.
std::span<std::byte> stream::extend(std::size_t bytes) {
  if (first_ != 0) std::memmove(staging_.data(), staging_.data() + first_, end_ - first_);
  end_ -= std::exchange(first_, 0);
  staging_.resize(std::max(staging_.size(), end_ + bytes));
  return std::span(staging_).subspan(end_, bytes);
}

/// Has at least so many bytes waiting to be written.
void stream::stage(std::size_t bytes) {
  while (end_ - first_ < bytes) {
    const std::size_t missing = bytes - (end_ - first_);
    if (converter_) {
      const auto room = extend(std::min(missing, step_bytes) + converter_->largest_element());
      end_ += converter_->convert(room);
    } else {
      native_.read(copied_, extend(missing).data(), missing);
      copied_ += missing;
      end_ += missing;
    }
  }
}

std::span<const std::byte> stream::produce(std::size_t bytes) {
  if (!staged()) return {native_.base + std::exchange(copied_, copied_ + bytes), bytes};
  stage(bytes);
  return std::span(staging_).subspan(std::exchange(first_, first_ + bytes), bytes);
}

std::span<std::byte> stream::room(std::size_t bytes) {
  return staged() ? extend(bytes) : std::span(native_.base + copied_, bytes);
}

void stream::consume(std::size_t bytes) {
  if (converter_) {
    end_ += bytes;
    if (!postponed_) catch_up();
    return;
  }
  if (staged()) native_.write(copied_, staging_.data(), bytes);
  copied_ += bytes;
}

void stream::keep_users_code_here() {
  if (!converter_ || !converter_->runs_users_code()) return;
  if (way_ == direction::write) return stage(size());
  postponed_ = true;
}

/// A part of an element stays behind, until the rest has been read.
void stream::catch_up() {
  if (way_ == direction::write || !converter_) return;
  const std::size_t portion = step_bytes + converter_->largest_element();
  while (const std::size_t used = converter_->convert(
             std::span(staging_).subspan(first_, std::min(end_ - first_, portion)))) {
    first_ += used;
  }
}

} // namespace herald::mpi::files
