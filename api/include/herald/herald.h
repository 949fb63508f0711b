#ifndef HERALD_HERALD_H
#define HERALD_HERALD_H

/* Herald's services for C. Each name stands for the C++ class or function of the same name, whose
 * header has the details.
 *
 * A function that returns an int gives HERALD_OK or a code, and herald_last_error() then has the
 * text. One that returns an operation reports all errors through that, or gives NULL if there is no
 * memory; a NULL operation fails with HERALD_NO_RESOURCES. Every handle is freed exactly once, in
 * any order, and freeing NULL does nothing. Times are in seconds. */

/* NOLINTBEGIN(modernize-*) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

enum {
  HERALD_OK = 0,
  HERALD_INVALID_ARGUMENT = 1,
  HERALD_INVALID_SETTING = 2,
  HERALD_START_FAILED = 3,
  HERALD_STOPPED = 4,
  HERALD_CANCELLED = 6,
  HERALD_TIMED_OUT = 7,
  HERALD_PEER_CLOSED = 8,
  HERALD_PEER_FAILED = 9,
  HERALD_NO_RESOURCES = 12,
  HERALD_NO_SUCH_HANDLER = 13,
  HERALD_HANDLER_FAILED = 14,
  HERALD_OVERLOADED = 15,
  HERALD_REJECTED = 16,
  HERALD_LISTEN_FAILED = 17,
  HERALD_OUT_OF_BOUNDS = 18,
  HERALD_UNAVAILABLE = 22,
  HERALD_TOO_LARGE = 23,
  HERALD_END_OF_STREAM = 24,

  /* Status codes, which pass from a handler to its caller. */
  HERALD_BAD_REQUEST = 32,
  HERALD_NOT_FOUND = 33,
  HERALD_ALREADY_EXISTS = 34,
  HERALD_PERMISSION_DENIED = 35,
  HERALD_UNAUTHENTICATED = 36,
  HERALD_FAILED_PRECONDITION = 37,
  HERALD_ABORTED = 38,
  HERALD_RESOURCE_EXHAUSTED = 39,
  HERALD_UNIMPLEMENTED = 40,
  HERALD_INTERNAL = 41,
  HERALD_DATA_LOSS = 42
};

typedef struct herald_runtime herald_runtime;
typedef struct herald_queue herald_queue;
typedef struct herald_operation herald_operation;
typedef struct herald_message herald_message;
typedef struct herald_endpoint herald_endpoint;
typedef struct herald_server herald_server;
typedef struct herald_call herald_call;
typedef struct herald_channel herald_channel;
typedef struct herald_stream herald_stream;
typedef struct herald_counter herald_counter;

/* Of this thread's latest failure. It lasts until the next. */
const char* herald_last_error(void);

/* Data to send. With no `release` it is copied. Otherwise Herald uses it in place, and calls
 * `release(context)` exactly once, within this or a later call to Herald on any thread. */
typedef struct herald_buffer {
  const void* data;
  size_t size;
  void (*release)(void* context);
  void* context;
} herald_buffer;

/* A received message. Its bytes may be changed. */
void* herald_message_data(herald_message* message);
size_t herald_message_size(const herald_message* message);
void herald_message_free(herald_message* message);

/* ---- The runtime. It is a job of one, whatever launcher the process has. ---- */

/* `settings` is NULL, or names and values in turn with NULL after the last. */
int herald_runtime_start(const char* const* settings, herald_runtime** runtime);

/* Stops it. What is under way ends with HERALD_STOPPED. */
void herald_runtime_free(herald_runtime* runtime);

/* `help` and `key` may be NULL. A level may go down. */
int herald_counter_open(herald_runtime* runtime, const char* name, const char* help,
                        const char* key, int is_level, herald_counter** counter);
void herald_counter_add(herald_counter* counter, int64_t amount);
void herald_counter_free(herald_counter* counter);

/* ---- Queues. Wait until the descriptor is readable, poll, and repeat. ---- */

int herald_queue_open(herald_runtime* runtime, herald_queue** queue);
int herald_queue_fd(const herald_queue* queue);
size_t herald_queue_poll(herald_queue* queue);

/* Cancels the operations that have callbacks here, and runs those. */
void herald_queue_free(herald_queue* queue);

/* ---- Operations. ---- */

/* Blocks until it is done. If `result` is not NULL, it gets the message, or NULL if there is none.
 */
int herald_operation_wait(herald_operation* operation, herald_message** result);

/* Has `callback` run exactly once, in a poll of `queue`, even if the operation is freed first. It
 * owns `result`. After a failure that is NULL, and herald_last_error() has the text. */
typedef void (*herald_callback)(void* context, int code, herald_message* result);
void herald_operation_then(herald_operation* operation, herald_queue* queue,
                           herald_callback callback, void* context);

/* This must come before herald_operation_then. */
void herald_operation_expire_after(herald_operation* operation, double seconds);
void herald_operation_cancel(herald_operation* operation);

/* One that is pending and has no callback is cancelled, but a write or a one-way call goes on. */
void herald_operation_free(herald_operation* operation);

/* ---- Who gets in: a key, or else the paths of three PEM files. ---- */

typedef struct herald_credentials {
  const void* key;
  size_t key_size;
  const char* certificate;
  const char* private_key;
  const char* authorities;
  const char* server_name; /* For a client. NULL stands for the host in the address. */
} herald_credentials;

/* ---- Servers. ---- */

/* 0 for `max_message_bytes` stands for 256 MiB. */
int herald_endpoint_listen(herald_runtime* runtime, const char* address,
                           const herald_credentials* credentials, size_t max_message_bytes,
                           herald_endpoint** endpoint);
const char* herald_endpoint_address(const herald_endpoint* endpoint);
void herald_endpoint_disconnect(herald_endpoint* endpoint, int rank);
void herald_endpoint_stop_listening(herald_endpoint* endpoint);

/* Closes it. */
void herald_endpoint_free(herald_endpoint* endpoint);

/* With a NULL `queue` it has a thread of its own, and takes calls after herald_server_start.
 * 0 for `max_running` stands for 64 for each client. */
int herald_server_open(herald_endpoint* endpoint, herald_queue* queue, size_t max_running,
                       herald_server** server);

/* A handler owns `call` and `arguments`. It may answer later, and from any thread. */
typedef void (*herald_handler)(void* context, herald_call* call, herald_message* arguments);
int herald_server_handle(herald_server* server, const char* name, herald_handler handler,
                         void* context);

/* An interceptor only borrows `call`. If it has answered that, the handler does not run. */
typedef void (*herald_server_interceptor)(void* context, herald_call* call, const void* arguments,
                                          size_t size);
int herald_server_intercept(herald_server* server, herald_server_interceptor interceptor,
                            void* context);

void herald_server_start(herald_server* server);
herald_operation* herald_server_drain(herald_server* server);
void herald_server_free(herald_server* server);

/* ---- A call, as its handler sees it. Texts last as long as the handle. ---- */

const char* herald_call_name(herald_call* call);
int herald_call_source(const herald_call* call);
const char* herald_call_peer_name(herald_call* call);
const char* herald_call_peer_address(herald_call* call);

/* NULL if there is none. The value has no closing zero. */
const char* herald_call_metadata(const herald_call* call, const char* key, size_t* size);

/* Infinite if there is no deadline. */
double herald_call_time_left(const herald_call* call);
int herald_call_cancelled(const herald_call* call);
herald_operation* herald_call_await_cancellation(herald_call* call);

herald_operation* herald_call_read(herald_call* call);
herald_operation* herald_call_write(herald_call* call, herald_buffer item);

size_t herald_call_region_size(const herald_call* call);
herald_operation* herald_call_pull(herald_call* call, size_t offset, size_t size);
herald_operation* herald_call_push(herald_call* call, size_t offset, herald_buffer data);

/* Only the first answer counts, and an interceptor can only fail a call. */
void herald_call_reply(herald_call* call, herald_buffer reply);
void herald_call_fail(herald_call* call, int code, const char* text);
void herald_call_refuse(herald_call* call);

/* If it has not been answered, it fails. */
void herald_call_free(herald_call* call);

/* ---- Clients. ---- */

/* It connects when it has a call, and again whenever that connection has ended. */
int herald_channel_open(herald_runtime* runtime, const char* address,
                        const herald_credentials* credentials, double retry_for,
                        herald_channel** channel);
void herald_channel_free(herald_channel* channel);

/* Sees each later call on this handle. It may add metadata, and returns HERALD_OK or a code that
 * takes the call's place. */
typedef struct herald_outgoing_call herald_outgoing_call;
typedef int (*herald_client_interceptor)(void* context, const char* name,
                                         herald_outgoing_call* call);
int herald_channel_intercept(herald_channel* channel, herald_client_interceptor interceptor,
                             void* context);
int herald_channel_add_metadata(herald_outgoing_call* call, const char* key, const char* value);

enum { HERALD_REGION_PULL = 1, HERALD_REGION_PUSH = 2 };

/* All zeros, or a NULL pointer to these, stands for no options. */
typedef struct herald_call_options {
  double timeout;
  const herald_call* parent;
  const char* const* metadata; /* Keys and values in turn, with NULL after the last. */

  /* Memory that the handler may pull from or push to. It must have a `release`. */
  herald_buffer region;
  int region_rights;
} herald_call_options;

herald_operation* herald_channel_call(herald_channel* channel, const char* name,
                                      herald_buffer arguments, const herald_call_options* options);
herald_operation* herald_channel_notify(herald_channel* channel, const char* name,
                                        herald_buffer arguments,
                                        const herald_call_options* options);
int herald_stream_open(herald_channel* channel, const char* name, herald_buffer arguments,
                       const herald_call_options* options, herald_stream** stream);

herald_operation* herald_stream_read(herald_stream* stream);
herald_operation* herald_stream_write(herald_stream* stream, herald_buffer item);
void herald_stream_close_writing(herald_stream* stream);
herald_operation* herald_stream_reply(herald_stream* stream);
void herald_stream_cancel(herald_stream* stream);
void herald_stream_free(herald_stream* stream);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
