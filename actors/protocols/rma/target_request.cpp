#include "actors/protocols/rma/target_request.hpp"

#include <stdexcept>

namespace herald::actors {

access_request::access_request(std::span<const std::byte> message) : message_(message) {
  if (message.size() >= sizeof head_) std::memcpy(&head_, message.data(), sizeof head_);
}

outcome access_request::admit(const exposure* part, access_history& past) {
  const bool goes_on = std::exchange(past.mid_update, false) && head_.skip != 0;
  past.mid_update = head_.what == verb::update && head_.skip + head_.step_bytes < head_.size;
  if (head_.what == verb::flush) return outcome::success;
  if (goes_on && past.admission != outcome::success) return past.admission;

  const auto verdict = [&] {
    if (part == nullptr) return outcome::released;
    if (message_.size() < head_.data_at() || head_.what > verb::unlock ||
        (head_.skip != 0 && !goes_on))
      return outcome::bad_request;
    if (head_.what == verb::get && head_.is(header::describes)) {
      target_ = memory::buffer::of(part->description, sizeof *part->description);
      return outcome::success;
    }
    if (head_.what <= verb::update) return admit_data(*part, past);
    return static_cast<std::uint64_t>(head_.offset) < part->locks ? outcome::success
                                                                  : outcome::out_of_bounds;
  };
  return past.admission = verdict();
}

outcome access_request::admit_data(const exposure& part, access_history& past) {
  const bool is_first = head_.skip == 0;
  try {
    const auto* words =
        reinterpret_cast<const std::ptrdiff_t*>(message_.data() + head_.layout_at());
    if (is_first) past.shape.reset();
    if (head_.layout_words != 0)
      past.shape = memory::layout::described_by({words, head_.layout_words});
  } catch (const std::invalid_argument&) {
    return outcome::bad_request;
  } catch (const std::overflow_error&) {
    return outcome::out_of_bounds;
  }
  const area where{head_.offset, head_.size, past.shape ? &*past.shape : nullptr};
  target_ = where.in(part.data);
  enclosed_ =
      memory::buffer::of(message_.data() + head_.data_at(), message_.size() - head_.data_at());
  if (head_.is(header::data_follows)) enclosed_ = {};
  const bool is_sound =
      head_.what == verb::update ? is_sound_update(part) : is_first && enclosed_.size <= where.size;
  if (!is_sound) return outcome::bad_request;
  if (where.size == 0) return outcome::success;

  // The first step answers for the whole, so that a bad update changes nothing.
  const bool is_held =
      is_first ? part.holds(where) : part.holds(where, head_.skip, head_.step_bytes);
  return is_held ? outcome::success : outcome::out_of_bounds;
}

bool access_request::is_sound_update(const exposure& part) {
  const std::optional<arithmetic> found = part.find_arithmetic(head_.how);
  if (!found) return false;
  how_ = *found;
  const std::size_t element = how_.element->size();
  const std::size_t step = head_.step_bytes;
  return step <= update_step_bytes && head_.skip < head_.size && step <= head_.size - head_.skip &&
         step != 0 && enclosed_.size <= step && step % element == 0 &&
         enclosed_.size % element == 0 &&
         (!head_.is(header::has_scale) || how_.multiply != nullptr);
}

void access_request::put() const {
  if (target_.contiguous()) return memory::copy_whole(target_.base, enclosed_.base, enclosed_.size);
  target_.write(0, enclosed_.base, enclosed_.size);
}

memory::buffer access_request::update(const exposure& part, std::span<std::byte> room) const {
  const std::byte* operand = message_.data() + sizeof head_;
  const access step{
      .what = verb::update,
      .rank = 0,
      .source = enclosed_,
      .result = {room.data(), head_.is(header::wants_answer) ? head_.step_bytes : std::size_t{0}},
      .how = &how_,
      .scale = head_.is(header::has_scale) ? operand : nullptr,
      .expected = head_.is(header::has_expected) ? operand : nullptr};
  update_range(step, {part.data, part.control->lock_free}, target_, head_.skip, 0,
               head_.step_bytes);
  return step.result;
}

} // namespace herald::actors
