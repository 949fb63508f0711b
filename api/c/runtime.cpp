// The C interface's runtimes, queues, operations, messages and counters.

#include "api/c/handles.hpp"
#include "memory/os/per_thread.hpp"

struct herald_counter {
  herald::counter held;
};

namespace herald::c {
namespace {

static_assert(HERALD_END_OF_STREAM == static_cast<int>(errc::end_of_stream) &&
              HERALD_BAD_REQUEST == static_cast<int>(errc::bad_request) &&
              HERALD_DATA_LOSS == static_cast<int>(errc::data_loss));

struct last_error {
  std::string text;
};

int note(int code, std::string_view text) noexcept {
  try {
    std::string& kept = memory::per_thread<last_error>().text;
    kept = "out of memory"; // It fits in any string, and stays if the text does not.
    kept = text;
  } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): the code says enough.
  }
  return code;
}

int no_memory() noexcept {
  return note(HERALD_NO_RESOURCES, "out of memory");
}

/// Returns the code, and sets `made` if there is a message to give.
int unpack(result<message> outcome, bool gives_message, herald_message*& made) noexcept {
  if (!outcome) return c::note(outcome.error());
  made = gives_message ? new (std::nothrow) herald_message{std::move(*outcome)} : nullptr;
  return gives_message && made == nullptr ? no_memory() : HERALD_OK;
}

} // namespace

int note(const error& failure) noexcept {
  return note(static_cast<int>(failure.code()), failure.message());
}

int note_current_exception() noexcept try { throw; } catch (const bad_result& failure) {
  return note(static_cast<int>(failure.code()), failure.what());
} catch (const std::exception& failure) {
  return note(HERALD_NO_RESOURCES, failure.what());
}

std::chrono::steady_clock::duration duration_of(double seconds) {
  using duration = std::chrono::steady_clock::duration;
  const std::chrono::duration<double> given(seconds);
  if (given > std::chrono::years(100)) return duration::max();
  return seconds > 0 ? std::chrono::ceil<duration>(given) : duration::zero();
}

} // namespace herald::c

namespace c = herald::c;

const char* herald_last_error(void) try {
  return herald::memory::per_thread<c::last_error>().text.c_str();
} catch (const std::bad_alloc&) {
  return "out of memory";
}

void* herald_message_data(herald_message* message) {
  return message->held.data();
}

size_t herald_message_size(const herald_message* message) {
  return message->held.size();
}

void herald_message_free(herald_message* message) {
  delete message;
}

int herald_runtime_start(const char* const* settings, herald_runtime** runtime) {
  return c::guarded([&] {
    herald::settings overrides;
    for (const char* const* each = settings; each != nullptr && each[0] != nullptr; each += 2) {
      if (each[1] == nullptr)
        throw herald::bad_result(
            {herald::errc::invalid_setting, std::string(each[0]) + " has no value"});
      overrides[each[0]] = each[1];
    }
    *runtime = new herald_runtime{herald::runtime::start_alone(overrides).value()};
  });
}

void herald_runtime_free(herald_runtime* runtime) {
  delete runtime;
}

int herald_counter_open(herald_runtime* runtime, const char* name, const char* help,
                        const char* key, int is_level, herald_counter** counter) {
  return c::guarded([&] {
    const herald::metric_kind kind =
        is_level != 0 ? herald::metric_kind::level : herald::metric_kind::total;
    *counter = new herald_counter{
        runtime->held.add_counter({c::text_of(name), c::text_of(help), kind, c::text_of(key)})
            .value()};
  });
}

void herald_counter_add(herald_counter* counter, int64_t amount) {
  counter->held.add(static_cast<std::uint64_t>(amount));
}

void herald_counter_free(herald_counter* counter) {
  delete counter;
}

int herald_queue_open(herald_runtime* runtime, herald_queue** queue) {
  return c::guarded([&] {
    *queue = new herald_queue{herald::completion_queue::open(runtime->held.world()).value()};
  });
}

int herald_queue_fd(const herald_queue* queue) {
  return queue->held.fd();
}

size_t herald_queue_poll(herald_queue* queue) {
  std::size_t count = 0;
  c::guarded([&] { count = queue->held.poll(); });
  return count;
}

void herald_queue_free(herald_queue* queue) {
  delete queue;
}

int herald_operation_wait(herald_operation* operation, herald_message** result) {
  if (result != nullptr) *result = nullptr;
  if (operation == nullptr) return c::no_memory();
  herald_message* made = nullptr;
  int code = HERALD_OK;
  const int trouble = c::guarded([&] {
    code = c::unpack(operation->held.wait(), operation->gives_message && result != nullptr, made);
  });
  if (result != nullptr) *result = made;
  return trouble != HERALD_OK ? trouble : code;
}

void herald_operation_then(herald_operation* operation, herald_queue* queue,
                           herald_callback callback, void* context) {
  const int code = c::guarded([&] {
    if (operation == nullptr)
      return queue->held.post([=] { callback(context, c::no_memory(), nullptr); });
    std::move(operation->held)
        .then(queue->held, [=, gives_message = operation->gives_message](
                               herald::result<herald::message> outcome) {
          herald_message* made = nullptr;
          const int end = c::unpack(std::move(outcome), gives_message, made);
          callback(context, end, made);
        });
  });
  if (code != HERALD_OK) callback(context, code, nullptr);
}

void herald_operation_expire_after(herald_operation* operation, double seconds) {
  if (operation != nullptr)
    c::guarded([&] { operation->held.expires_after(c::duration_of(seconds)); });
}

void herald_operation_cancel(herald_operation* operation) {
  if (operation != nullptr) c::guarded([&] { operation->canceller.cancel(); });
}

void herald_operation_free(herald_operation* operation) {
  delete operation;
}
