#include "transport/bootstrap/address_lookups.hpp"

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "memory/os/signals_blocked.hpp"

namespace herald::transport {
namespace {

address_lookups::answer look_up_addresses(bootstrap& job, unsigned rank) {
  try {
    return {rank, job.addresses_of(rank), std::nullopt};
  } catch (const std::exception& failure) {
    return {rank, {}, failure.what()};
  }
}

} // namespace

struct address_lookups::queues {
  void serve(bootstrap& job) {
    std::unique_lock lock(mutex);
    while (!questions.empty()) {
      const unsigned rank = questions.front();
      questions.pop_front();
      lock.unlock();
      answer found = look_up_addresses(job, rank);
      lock.lock();
      answers.push_back(std::move(found));
      if (wake) wake();
    }
    is_served = false;
    idle.notify_all();
  }

  std::mutex mutex; ///< Never held while the launcher is asked.
  std::condition_variable idle;
  std::function<void()> wake;
  std::deque<unsigned> questions;
  std::vector<answer> answers;
  bool is_served = false;
};

address_lookups::address_lookups(bootstrap& job, std::function<void()> wake)
    : job_(job), shared_(std::make_shared<queues>()) {
  shared_->wake = std::move(wake);
}

address_lookups::~address_lookups() {
  cancel();
  std::unique_lock lock(shared_->mutex);
  shared_->idle.wait(lock, [&] { return !shared_->is_served; });
}

std::optional<address_lookups::answer> address_lookups::ask(unsigned rank) {
  if (job_.has_addresses_of(rank)) return look_up_addresses(job_, rank);
  std::unique_lock lock(shared_->mutex);
  if (!shared_->is_served) {
    try {
      const memory::signals_blocked guard;
      std::thread([shared = shared_, &job = job_] {
        ::pthread_setname_np(::pthread_self(), "pmi-lookup");
        shared->serve(job);
      }).detach();
    } catch (const std::system_error&) {
      lock.unlock();
      return look_up_addresses(job_,
                               rank); // With no thread to be had, waiting beats losing the peer.
    }
    shared_->is_served = true;
  }
  shared_->questions.push_back(rank);
  return std::nullopt;
}

std::vector<address_lookups::answer> address_lookups::take_answers() {
  const std::scoped_lock lock(shared_->mutex);
  return std::exchange(shared_->answers, {});
}

void address_lookups::cancel() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->questions.clear();
  shared_->wake = nullptr;
}

} // namespace herald::transport
