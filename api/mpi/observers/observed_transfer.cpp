#include "api/mpi/observers/observed_transfer.hpp"

#include "api/mpi/observers/leaks.hpp"

namespace herald::mpi::observers {

void add_bytes(actors::site_totals& totals, std::size_t bytes) {
  if (bytes != 0) std::atomic_ref(totals.bytes).fetch_add(bytes, std::memory_order_relaxed);
}

observed_request::observed_request(MPI_Request handle, transfer moved, const call_site& made_at,
                                   bool is_persistent)
    : handle_(number_in(handle)),
      moved_(std::move(moved)),
      made_at_(made_at),
      is_persistent_(is_persistent) {
  if (calls_are_checked && is_persistent_) note_made(handle_kind::Request, handle_, made_at_);
}

observed_request* observed_request::of(MPI_Request handle) {
  const request* found = requests.find(handle);
  return found != nullptr && found->extra
             ? static_cast<observed_request*>(found->extra->observer.get())
             : nullptr;
}

void observed_request::before_start(bool is_one_of_several) const {
  if (moved_.outgoing)
    describe_to_receiver(*moved_.outgoing, made_at_, is_one_of_several || handles_are_shared());
}

std::size_t observed_request::after_start(const visited_site& by) {
  totals_ = by.totals;
  if (calls_are_checked) note_made(handle_kind::Request, handle_, made_at_, true);
  if (flight_) flight_->release();
  if (moved_.buffers) flight_ = std::make_shared<flight>(moved_.buffers, made_at_);
  return moved_.known_bytes();
}

void observed_request::on_complete(const request& done) {
  actors::site_totals* const totals = std::exchange(totals_, nullptr);
  if (totals == nullptr) return;
  const actors::operation& work = done.work;
  const bool has_received = done.how == request::style::direct && !work.is_send() &&
                            work.result == actors::outcome::success;
  if (has_received && moved_.counts_on_arrival()) add_bytes(*totals, work.bytes_received());
  if (!calls_are_checked) return;
  if (flight_) flight_->land();
  is_persistent_ ? note_made(handle_kind::Request, handle_, made_at_)
                 : note_freed(handle_kind::Request, handle_);
  if (has_received && moved_.incoming_comm) {
    check_type(*moved_.incoming_comm,
               {work.source, static_cast<int>(work.bits), work.size,
                static_cast<std::uint32_t>(work.number)},
               *moved_.incoming_type, made_at_);
  }
}

void observed_request::forget() {
  totals_ = nullptr;
  if (flight_) flight_->release();
}

} // namespace herald::mpi::observers
