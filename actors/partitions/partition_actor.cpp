#include "actors/partitions/partition_actor.hpp"

namespace herald::actors {

partition_actor::partition_actor(board& notices, const directory& actors)
    : actor(notices, "partition"),
      actors_(actors),
      rounds_(add_counter({"rounds", "Partitioned sends and receives that it has finished."})),
      pieces_(add_counter({"pieces", "The messages in which it has sent ready partitions."})) {}

void partition_actor::handle(const open_partitioned& message) {
  partitioned_transfer& transfer = *message.target;
  greeting_.emplace(&transfer.hello_, std::move(transfer.on_its_way_));
  transfer.greet(opened_++);
  start(transfer, transfer.hello_);
}

void partition_actor::handle(const start_round& message) {
  partitioned_transfer& transfer = *message.target;
  transfer.receipt_ = message.receipt;
  transfer.summary_.result = outcome::success;
  transfer.summary_.failure = nullptr;
  set_unfinished(++running_ != 0);
  advance(transfer);
}

void partition_actor::handle(const partitions_ready& message) {
  message.target->on_wake();
  advance(*message.target);
}

void partition_actor::handle(const operation_done& message) {
  const auto kept_until_now = greeting_.extract(message.target);
  auto& transfer = *static_cast<partitioned_transfer*>(message.target->reply_context);
  transfer.on_done(*message.target);
  if (transfer.receipt_ != nullptr) advance(transfer);
}

void partition_actor::advance(partitioned_transfer& transfer) {
  while (operation* step = transfer.next()) {
    if (step->is_send()) pieces_.add();
    start(transfer, *step);
  }
  if (!transfer.round_is_over()) return;
  rounds_.add();
  set_unfinished(--running_ != 0);
  send(actors_.requests.finish, {std::exchange(transfer.receipt_, nullptr)});
}

void partition_actor::start(partitioned_transfer& transfer, operation& step) {
  step.reply_to = &actors_.partitions.step_done;
  step.reply_context = &transfer;
  send(actors_.requests.start, {&step});
}

} // namespace herald::actors
