// Turning accesses into requests.

#include "actors/data_client/leg.hpp"

namespace herald::actors {

using access_protocol::header;

std::size_t leg::step_bytes() const {
  const access& update = owner->what;
  return what == verb::update ? std::min(update_step(*update.how), update.where.size - skip) : 0;
}

std::array<operation*, 3> leg::prepare(std::uint64_t number, bool asks) {
  const access& wish = owner->what;
  const communicator& team = owner->home.team;
  fetched.clear();
  if (what >= verb::flush && !asks) return {};
  if (owner->only_notifies) {
    request.kind = action::send_urgent;
    request.data = {};
    team.aim(request, rank, *wish.notice);
    return {&request};
  }

  const header head = describe(asks);
  compose(head);
  const bool is_awaited = asks || head.is(header::has_notice);
  request.kind = is_awaited ? action::send_urgent : action::send;
  request.data = {message.data(), message.size()};
  team.aim(request, rank, number, channel::accesses);
  if (asks) {
    answer.kind = action::receive;
    answer.data = room_for_answer();
    team.expect(answer, rank, number | access_protocol::answer_bit, access_protocol::verdict_bits,
                channel::access_data);
    return {&answer, &request};
  }
  if (!head.is(header::data_follows)) return {&request};
  data.kind = request.kind;
  data.data = wish.source;
  team.aim(data, rank, number, channel::access_data);
  return {&request, &data};
}

bool leg::suits_adapter() const {
  const access& wish = owner->what;
  return owner->home.places[static_cast<std::size_t>(rank)].has_keys() && what <= verb::get &&
         (is_probe || (wish.where.shape == nullptr && !wish.notice));
}

operation* leg::prepare_copy() {
  const access& wish = owner->what;
  place_ = owner->home.places[static_cast<std::size_t>(rank)];
  request.kind = what == verb::put ? action::put : action::get;
  request.far = &place_;
  if (is_probe) {
    fetched.resize(1);
    request.data = {fetched.data(), fetched.size()};
  } else {
    place_.address += static_cast<std::uint64_t>(wish.where.offset);
    request.data = what == verb::put ? wish.source : wish.result;
  }
  owner->home.team.aim(request, rank, 0);
  return &request;
}

header leg::describe(bool asks) const {
  header head{};
  head.key = owner->home.keys[static_cast<std::size_t>(rank)];
  head.target_rank = rank;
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
  mark(header::data_follows,
       what == verb::put && wish.source.size > access_protocol::max_enclosed_put_bytes);
  return head;
}

void leg::compose(header head) {
  const access& wish = owner->what;
  std::vector<std::ptrdiff_t> words;
  if (wish.where.shape != nullptr && skip == 0) wish.where.shape->describe(words);
  head.layout_words = static_cast<std::uint32_t>(words.size());

  std::size_t enclosed = head.is(header::data_follows) ? 0 : wish.source.size;
  if (what == verb::update) enclosed = std::min(step_bytes(), enclosed - std::min(enclosed, skip));
  message.resize(head.data_at() + enclosed);
  std::memcpy(message.data(), &head, sizeof head);
  if (head.has_operand()) {
    std::memcpy(&message[sizeof head], wish.scale != nullptr ? wish.scale : wish.expected,
                arithmetic::max_element_bytes);
  }
  std::ranges::copy(std::as_bytes(std::span(words)), message.data() + head.layout_at());
  if (enclosed != 0) wish.source.read(skip, &message[head.data_at()], enclosed);
}

memory::buffer leg::room_for_answer() {
  if (what == verb::lock) return memory::buffer::of(&culprit, sizeof culprit);
  const memory::buffer& result = owner->what.result;
  if (what != verb::update || step_bytes() == result.size) return result;
  if (result.contiguous()) return {result.base + skip, step_bytes()};
  fetched.resize(step_bytes());
  return {fetched.data(), fetched.size()};
}

void leg::deliver() const {
  if (!fetched.empty()) owner->what.result.write(skip, fetched.data(), answer.bytes_received());
}

} // namespace herald::actors
