// A sharded key-value service on request handlers. Each rank serves one shard, and is a client of
// all of them, on one thread.

#include <iostream>
#include <string>
#include <unordered_map>
#include <vector>

#include <herald/herald.hpp>

namespace {

using namespace std::chrono_literals;
using herald::message;
using herald::result;
using herald::task;

class store {
public:
  store(const herald::communicator& world, herald::completion_queue& queue)
      : world_(world), server_(world, queue) {
    server_.handle("put", [this](const message& entry) {
      const std::size_t end = entry.text().find('\0');
      if (end == std::string_view::npos) throw std::invalid_argument("the entry has no key");
      shard_[std::string(entry.text().substr(0, end))] = entry.text().substr(end + 1);
    });
    server_.handle("get", [this](const message& key) -> result<std::string_view> {
      const auto found = shard_.find(std::string(key.text()));
      if (found == shard_.end())
        return herald::error(herald::errc::invalid_argument, "no such key");
      return std::string_view(found->second);
    });
    server_.handle("count", [this](const message&) { return std::array{shard_.size()}; });
    // A handler may be a coroutine, and make calls of its own.
    server_.handle("count all", [this](const message&) { return count_all(); });
  }

  herald::operation<message> put(const std::string& key, const std::string& value) const {
    return world_.async_call(home_of(key), "put", key + '\0' + value).expires_after(30s);
  }

  herald::operation<message> get(const std::string& key) const {
    return world_.async_call(home_of(key), "get", key).expires_after(30s);
  }

private:
  int home_of(const std::string& key) const {
    return static_cast<int>(std::hash<std::string>()(key) % static_cast<unsigned>(world_.size()));
  }

  task<std::array<std::size_t, 1>> count_all() const {
    std::vector<herald::operation<message>> calls;
    calls.reserve(static_cast<std::size_t>(world_.size()));
    for (int rank = 0; rank < world_.size(); ++rank)
      calls.push_back(world_.async_call(rank, "count"));
    std::array<std::size_t, 1> total{};
    for (const result<message>& count : co_await herald::when_all(std::move(calls)))
      total[0] += count->as<std::size_t>()[0];
    co_return total;
  }

  herald::communicator world_;
  std::unordered_map<std::string, std::string> shard_;
  herald::server server_;
};

constexpr int keys_per_rank = 100;

std::string key_for(int rank, int index) {
  return std::to_string(rank) + '/' + std::to_string(index);
}

/// The last values are large enough to go by rendezvous.
std::string value_for(int index) {
  return std::string(static_cast<std::size_t>(index * index) * 20, 'v');
}

task<bool> exercise(herald::communicator world, const store& values) {
  std::vector<herald::operation<message>> puts;
  puts.reserve(keys_per_rank);
  for (int i = 0; i < keys_per_rank; ++i)
    puts.push_back(values.put(key_for(world.rank(), i), value_for(i)));
  for (const result<message>& put : co_await herald::when_all(std::move(puts))) put.value();
  (co_await world.async_barrier()).value(); // The shard is served meanwhile.

  bool correct = co_await values.get("missing") == herald::errc::handler_failed;
  for (int i = 0; i < keys_per_rank; ++i) {
    const result<message> value =
        co_await values.get(key_for((world.rank() + 1) % world.size(), i));
    correct &= value->text() == value_for(i);
  }
  const std::size_t total = (co_await world.async_call(0, "count all"))->as<std::size_t>()[0];
  if (world.rank() == 0) std::cout << total << " keys in " << world.size() << " shards\n";
  (co_await world.async_barrier()).value();
  co_return correct;
}

} // namespace

int main() try {
  const herald::runtime runtime = herald::runtime::start().value();
  herald::completion_queue queue = herald::completion_queue::open(runtime.world()).value();
  const store values(runtime.world(), queue);
  return queue.run(exercise(runtime.world(), values)) ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
