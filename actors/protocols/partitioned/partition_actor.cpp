#include "actors/protocols/partitioned/partition_actor.hpp"

#include "actors/operations/receipt.hpp"

namespace herald::actors {

partition_actor::partition_actor(kernel& shared, const request_handlers& requests)
    : actor(shared, "partition"),
      requests_(requests),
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
  receipt::complete(*std::exchange(transfer.receipt_, nullptr));
}

void partition_actor::start(partitioned_transfer& transfer, operation& step) {
  step.reply_to = &step_done_;
  step.reply_context = &transfer;
  send(requests_.route(step), {&step});
}

} // namespace herald::actors
