// A sharded key-value service on a pool of four threads, and its client. Both take their key from
// SERVICE_KEY, which `herald key` can make.
//
//   key_value serve ADDRESS FILE       serves until SIGTERM, drains, and saves its values in FILE
//   key_value put ADDRESS KEY VALUE
//   key_value get ADDRESS KEY
//   key_value watch ADDRESS KEY        prints the value, and again whenever it changes
//
// Clients ride out a restart: their calls wait for the new server, and watches move to it.

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <list>
#include <map>

#include <boost/asio/signal_set.hpp>
#include <boost/asio/thread_pool.hpp>
#include <herald/herald.hpp>

namespace {

struct entry {
  std::string key;
  std::string value;
};

} // namespace

/// With <herald/protobuf.hpp>, a message of Protocol Buffers would need no such codec.
template <>
struct herald::codec<entry> {
  static std::string encode(const entry& pair) { return pair.key + '\0' + pair.value; }

  static result<entry> decode(const message& bytes) {
    const std::size_t end = bytes.text().find('\0');
    if (end == std::string_view::npos) return error(errc::bad_request, "the entry has no value");
    return entry{std::string(bytes.text().substr(0, end)),
                 std::string(bytes.text().substr(end + 1))};
  }
};

namespace {

using namespace std::chrono_literals;

constexpr herald::method<entry> put{"put"};
constexpr herald::method<std::string, std::string> get{"get"};
constexpr herald::method<std::string> watch{"watch"}; ///< A stream of the key's values.

using watcher = herald::responder_of<void>;

/// A part of the keys. Only its actor touches it while the service runs.
struct shard {
  void store(const entry& pair) {
    values[pair.key] = pair.value;
    for (const watcher& each : watchers[pair.key]) tell(each, pair.value);
  }

  void add_watcher(const std::string& key, const watcher& added) {
    if (is_stopping) return added.refuse();
    if (values.contains(key)) tell(added, values[key]);
    const auto place = watchers[key].insert(watchers[key].end(), added);
    added.context().async_cancelled().then(
        actor, [this, key, place](const herald::result<>& /*how*/) { watchers[key].erase(place); });
  }

  /// A channel makes a refused call again, on the next server.
  void stop() {
    is_stopping = true;
    for (const auto& [key, list] : watchers) {
      for (const watcher& each : list) each.refuse();
    }
  }

  /// A watcher that has fallen too far behind hears so, and does not just miss a value.
  static void tell(const watcher& each, const std::string& value) {
    each.context().async_write(value).then(herald::background,
                                           [each](const herald::result<>& sent) {
                                             if (!sent) each(sent);
                                           });
  }

  herald::actor actor;
  std::map<std::string, std::string> values{};
  std::map<std::string, std::list<watcher>> watchers{};
  bool is_stopping = false;
};

void serve(herald::runtime& runtime, const herald::endpoint& door, const std::string& file) {
  boost::asio::thread_pool pool(4);
  std::vector<shard> shards;
  for (const char* name : {"shard_0", "shard_1", "shard_2", "shard_3"})
    shards.push_back({{runtime.add_actor(name).value(), pool.get_executor()}});
  const auto shard_of = [&](const std::string& key) -> shard& {
    return shards[std::hash<std::string>()(key) % shards.size()];
  };
  std::ifstream saved(file);
  for (entry each; saved >> std::quoted(each.key) >> std::quoted(each.value);)
    shard_of(each.key).store(each);
  const herald::counter misses =
      runtime.add_counter({"misses", "Gets of keys with no value."}).value();

  herald::server server(door.peers());
  server.handle(put, [&](entry pair, const herald::responder_of<void>& respond) {
    shard& home = shard_of(pair.key);
    home.actor.execute([&home, pair = std::move(pair), respond] {
      home.store(pair);
      respond();
    });
  });
  server.handle(get, [&](const std::string& key, const herald::responder_of<std::string>& respond) {
    shard_of(key).actor.execute([&, key, respond] {
      if (shard_of(key).values.contains(key)) return respond(shard_of(key).values[key]);
      misses.add();
      respond(herald::error(herald::errc::not_found, "there is no value for " + key));
    });
  });
  server.handle(watch, [&](const std::string& key, const watcher& added) {
    shard_of(key).actor.execute([&, key, added] { shard_of(key).add_watcher(key, added); });
  });
  boost::asio::io_context main_loop;
  boost::asio::signal_set signals(main_loop, SIGINT, SIGTERM);
  signals.async_wait([](const boost::system::error_code& /*failure*/, int /*signal*/) {});
  server.start();
  std::cout << "serving at " << door.address() << '\n' << std::flush;
  main_loop.run();

  door.stop_listening();
  herald::operation<void> drained = server.async_drain().expires_after(10s);
  for (shard& each : shards) each.actor.execute([&each] { each.stop(); });
  if (const herald::result<> end = drained.wait(); !end) std::cerr << end.error().message() << '\n';
  runtime.stop();
  pool.join();

  std::ofstream saving;
  saving.exceptions(std::ios::failbit | std::ios::badbit);
  saving.open(file + ".new");
  for (const shard& each : shards) {
    for (const auto& [key, value] : each.values)
      saving << std::quoted(key) << std::quoted(value) << '\n';
  }
  saving.close();
  std::filesystem::rename(file + ".new", file);
}

} // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const char* key = std::getenv("SERVICE_KEY");
  if (key == nullptr) throw std::invalid_argument("SERVICE_KEY is not set");
  if (words.size() < 3 || words.size() != (words[0] == "put" ? 4U : 3U))
    throw std::invalid_argument("usage: key_value serve|put|get|watch ADDRESS FILE|KEY [VALUE]");
  herald::runtime runtime = herald::runtime::start_alone().value();
  if (words[0] == "serve")
    return serve(runtime, runtime.listen(words[1], {.key = key}).value(), words[2]), 0;

  const herald::channel store =
      runtime.open_channel(words[1], {.key = key, .retry_for = 30s}).value();
  if (words[0] == "put") {
    store.async_call(put, entry{words[2], words[3]}, {.timeout = 30s}).wait().value();
  } else if (words[0] == "get") {
    std::cout << store.async_call(get, words[2], {.timeout = 30s}).wait().value() << '\n';
  } else if (words[0] == "watch") {
    for (const herald::stream values = store.open_stream(watch, words[2]);;)
      std::cout << values.async_read<std::string>().wait().value() << '\n' << std::flush;
  } else {
    throw std::invalid_argument("there is no command " + words[0]);
  }
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
