// Turning accesses into requests.

#include "actors/channel/bulk_transfer.hpp"
#include "actors/protocols/rma/origin_region.hpp"

namespace herald::actors {

std::size_t origin_request::step_bytes() const {
  const access& update = owner->what;
  return what == verb::update ? std::min(update_step(*update.how), update.where.size - skip) : 0;
}

bool origin_request::suits_adapter() const {
  const access& wish = owner->what;
  return what <= verb::get && to->part.registered.has_keys() &&
         (is_probe || (wish.where.shape == nullptr && !wish.notice && !wish.describes &&
                       wish.where.lies_within(to->part.bytes)));
}

bool origin_request::is_plain_put() const {
  const access& wish = owner->what;
  return what == verb::put && wish.where.shape == nullptr && !wish.notice &&
         wish.source.size <= rma_wire::max_eager_bytes;
}

bool origin_request::has_bulk_data() const {
  return what == verb::put && owner->what.source.size > rma_wire::max_enclosed_put_bytes;
}

rma_wire::header origin_request::describe(bool asks) const {
  using rma_wire::header;
  header head{};
  head.key = owner->home.comm.context;
  head.origin_rank = owner->home.comm.rank;
  head.what = what;
  const auto mark = [&](header::trait which, bool holds) { head.traits |= holds ? which : 0; };
  mark(header::wants_answer, asks);
  const access& wish = owner->what;
  if (what > verb::update) {
    head.offset = wish.lock;
    mark(header::shares_lock, wish.mode == lock_mode::shared);
    mark(header::overtakes, wish.overtakes);
    return head;
  }
  head.offset = wish.where.offset;
  head.size = wish.where.size;
  head.skip = skip;
  head.step_bytes = static_cast<std::uint32_t>(step_bytes());
  head.notice = wish.notice.value_or(0);
  if (wish.how != nullptr) head.how = wish.how->called;
  mark(header::has_notice, wish.notice.has_value());
  mark(header::has_scale, wish.scale != nullptr);
  mark(header::has_expected, wish.expected != nullptr);
  mark(header::describes, wish.describes);
  mark(header::data_follows, has_bulk_data());
  return head;
}

void origin_request::compose(bool asks) {
  const access& wish = owner->what;
  rma_wire::header head = describe(asks);
  std::vector<std::ptrdiff_t> words;
  if (wish.where.shape != nullptr && skip == 0) wish.where.shape->describe(words);
  head.layout_words = static_cast<std::uint32_t>(words.size());

  std::size_t enclosed = has_bulk_data() ? 0 : wish.source.size;
  if (what == verb::update) enclosed = std::min(step_bytes(), enclosed - std::min(enclosed, skip));
  message.resize(head.data_at() + (has_bulk_data() ? sizeof(remote_buffer) : enclosed));
  std::memcpy(message.data(), &head, sizeof head);
  if (head.has_operand()) {
    std::memcpy(&message[sizeof head], wish.scale != nullptr ? wish.scale : wish.expected,
                arithmetic::max_element_bytes);
  }
  std::ranges::copy(std::as_bytes(std::span(words)), message.data() + head.layout_at());
  if (enclosed != 0) wish.source.read(skip, &message[head.data_at()], enclosed);
}

memory::buffer origin_request::room_for_answer() {
  const memory::buffer& result = owner->what.result;
  if (what != verb::update || step_bytes() == result.size) return result;
  if (result.contiguous()) return {result.base + skip, step_bytes()};
  fetched.resize(step_bytes());
  return {fetched.data(), fetched.size()};
}

void origin_request::deliver() const {
  if (!fetched.empty()) owner->what.result.write(skip, fetched.data(), fetched.size());
}

} // namespace herald::actors
