#include "actors/metrics/trace_file.hpp"

#include "actors/operations/envelope.hpp"
#include "memory/encoding/record_bytes.hpp"

namespace herald::actors {
namespace {

bool has_name(const event& each) {
  return each.what == event::kind::turn || each.what == event::kind::wait;
}

/// Shows `visit` each number that the event's kind uses, besides its time.
template <class Event, class Visitor>
void visit_fields(Event& each, Visitor visit) {
  visit(each.thread);
  if (each.what <= event::kind::call) visit(each.duration_ns);
  if (has_name(each)) return;
  visit(each.bytes);
  visit(each.number);
  if (each.what == event::kind::call) return;
  visit(each.peer);
  visit(each.context);
  visit(each.bits);
}

/// An MPI call has a slice of its own, so its waits and its collective's messages are details.
bool is_internal(const event& each) {
  if (each.what == event::kind::wait) return memory::text_in(each.name).starts_with("MPI");
  return each.what == event::kind::turn || subcontext_of(each.context) == subcontext::collectives ||
         subcontext_of(each.context) == subcontext::checks;
}

} // namespace

void trace_file::take(const event& happened) noexcept {
  if (!has_internals_ && is_internal(happened)) return;
  std::array<std::uint8_t, 2 * sizeof happened> record;
  std::size_t length = 0;
  const auto put = [&](auto field) {
    // NOLINTNEXTLINE(*-signed-char-misuse): such a field is a number, and keeps its sign.
    auto rest = static_cast<std::uint64_t>(field);
    for (; rest >= 0x80; rest >>= 7) record[length++] = static_cast<std::uint8_t>(rest | 0x80);
    record[length++] = static_cast<std::uint8_t>(rest);
  };
  put(happened.at_ns - file_.head().begun_ns);
  visit_fields(happened, put);
  if (has_name(happened)) {
    const std::string_view name = memory::text_in(happened.name);
    put(name.size());
    std::ranges::for_each(name, put);
  }
  std::byte* const place = file_.add(1 + length);
  if (place == nullptr) return;
  std::memcpy(place + 1, record.data(), length);
  std::atomic_ref(*place).store(static_cast<std::byte>(happened.what), std::memory_order_release);
}

void for_each_event(const stored_records& trace, const std::function<void(const event&)>& visit) {
  memory::record_reader input(trace.bytes);
  const auto take = [&]<class Field>(Field& field) {
    std::uint64_t value = 0;
    for (unsigned shift = 0, more = 1; more != 0 && shift < 64; shift += 7) {
      const auto part = input.take<std::uint8_t>();
      value |= std::uint64_t{part & 0x7fU} << shift;
      more = part & 0x80U;
    }
    field = static_cast<Field>(value);
  };
  while (!input.at_end()) {
    event next{static_cast<event::kind>(input.take<std::uint8_t>())};
    if (next.what == event::kind::none) return; // Its rank was killed as it wrote.
    take(next.at_ns);
    next.at_ns += trace.head.begun_ns;
    visit_fields(next, take);
    std::size_t letters = 0;
    if (has_name(next)) take(letters);
    for (char& each : std::span(next.name).first(std::min(letters, next.name.size()))) take(each);
    visit(next);
  }
}

} // namespace herald::actors
