/* A service and its client in C, in one process. It prints the first check that fails. */

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <herald/herald.h>

#define CHECK(condition) check((condition), #condition)

static void check(int holds, const char* text) {
  if (holds) return;
  printf("failed: %s (%s)\n", text, herald_last_error());
  exit(1);
}

static herald_buffer text(const char* data) {
  return (herald_buffer){data, strlen(data), NULL, NULL};
}

static int gives(herald_operation* operation, const char* expected) {
  herald_message* reply = NULL;
  const int is_right = herald_operation_wait(operation, &reply) == HERALD_OK &&
                       herald_message_size(reply) == strlen(expected) &&
                       strncmp(herald_message_data(reply), expected, strlen(expected)) == 0;
  herald_message_free(reply);
  herald_operation_free(operation);
  return is_right;
}

static int code_of(herald_operation* operation) {
  const int code = herald_operation_wait(operation, NULL);
  herald_operation_free(operation);
  return code;
}

static void free_message(void* message) {
  herald_message_free(message);
}

static herald_buffer in_place(herald_message* message) {
  return (herald_buffer){herald_message_data(message), herald_message_size(message), free_message,
                         message};
}

static void echo(void* context, herald_call* call, herald_message* arguments) {
  (void)context;
  herald_call_reply(call, in_place(arguments));
  herald_call_free(call);
}

static void hold(void* place, herald_call* call, herald_message* arguments) {
  *(herald_call**)place = call;
  herald_message_free(arguments);
}

static void guard(void* context, herald_call* call, const void* arguments, size_t size) {
  (void)context, (void)arguments;
  if (!herald_call_metadata(call, "user", &size))
    herald_call_fail(call, HERALD_UNAUTHENTICATED, "who?");
}

static int sign(void* context, const char* name, herald_outgoing_call* call) {
  (void)context, (void)name;
  return herald_channel_add_metadata(call, "user", "me");
}

static int releases = 0;

static void count_release(void* count) {
  __atomic_add_fetch((int*)count, 1, __ATOMIC_SEQ_CST);
}

static void keep_code(void* place, int code, herald_message* result) {
  *(int*)place = code;
  herald_message_free(result);
}

static void step(herald_queue* queue) {
  struct pollfd ready = {herald_queue_fd(queue), POLLIN, 0};
  CHECK(poll(&ready, 1, 30000) == 1);
  herald_queue_poll(queue);
}

/* A server on this thread, whose calls the test answers step by step. */
static void test_held_calls(herald_runtime* home, herald_endpoint* door, herald_channel* channel) {
  herald_queue* queue = NULL;
  herald_server* server = NULL;
  herald_call* call = NULL;
  CHECK(herald_queue_open(home, &queue) == HERALD_OK);
  CHECK(herald_server_open(door, queue, 0, &server) == HERALD_OK);
  CHECK(herald_server_handle(server, "hold", hold, (void*)&call) == HERALD_OK);

  static char memory[] = "abcdef";
  const herald_call_options options = {.timeout = 100,
                                       .region = {memory, 6, count_release, &releases},
                                       .region_rights = HERALD_REGION_PULL | HERALD_REGION_PUSH};
  herald_stream* stream = NULL;
  CHECK(herald_stream_open(channel, "hold", text(""), &options, &stream) == HERALD_OK);
  while (!call) step(queue);
  CHECK(strcmp(herald_call_name(call), "hold") == 0);
  CHECK(herald_call_time_left(call) > 0 && herald_call_time_left(call) <= 100);
  CHECK(herald_call_region_size(call) == 6 && gives(herald_call_pull(call, 2, 3), "cde"));
  CHECK(code_of(herald_call_pull(call, 4, 3)) == HERALD_OUT_OF_BOUNDS);
  CHECK(code_of(herald_call_push(call, 0, text("XY"))) == HERALD_OK);
  CHECK(code_of(herald_stream_write(stream, text("up"))) == HERALD_OK);
  herald_stream_close_writing(stream);
  CHECK(gives(herald_call_read(call), "up"));
  CHECK(code_of(herald_call_read(call)) == HERALD_END_OF_STREAM);
  CHECK(code_of(herald_call_write(call, text("down"))) == HERALD_OK);
  herald_call_reply(call, text("done"));
  herald_call_free(call);
  CHECK(gives(herald_stream_read(stream), "down") && gives(herald_stream_reply(stream), "done"));
  herald_stream_free(stream);
  CHECK(strcmp(memory, "XYcdef") == 0);

  call = NULL;
  herald_operation* pending = herald_channel_call(channel, "hold", text(""), NULL);
  while (!call) step(queue);
  int code = -1;
  herald_operation* cancellation = herald_call_await_cancellation(call);
  herald_operation_then(cancellation, queue, keep_code, &code);
  herald_operation_free(cancellation);
  herald_operation_free(pending);
  while (code == -1) step(queue);
  CHECK(code == HERALD_OK && herald_call_cancelled(call));
  herald_call_free(call);
  herald_server_free(server);
  herald_queue_free(queue);
}

int main(void) {
  herald_runtime* home = NULL;
  herald_runtime* away = NULL;
  const char* const wrong_settings[] = {"HERALD_PROGRESS", "sideways", NULL};
  CHECK(herald_runtime_start(wrong_settings, &home) == HERALD_INVALID_SETTING);
  CHECK(herald_runtime_start(NULL, &home) == HERALD_OK &&
        herald_runtime_start(NULL, &away) == HERALD_OK);

  herald_endpoint* door = NULL;
  herald_credentials key = {.key = "a secret of 16 bytes", .key_size = 15};
  CHECK(herald_endpoint_listen(home, "127.0.0.1:0", &key, 0, &door) == HERALD_INVALID_ARGUMENT);
  key.key_size = 16;
  CHECK(herald_endpoint_listen(home, "127.0.0.1:0", &key, 10, &door) == HERALD_OK);
  herald_server* server = NULL;
  CHECK(herald_server_open(door, NULL, 0, &server) == HERALD_OK);
  CHECK(herald_server_handle(server, "echo", echo, NULL) == HERALD_OK);
  CHECK(herald_server_intercept(server, guard, NULL) == HERALD_OK);
  herald_server_start(server);

  herald_channel* channel = NULL;
  CHECK(herald_channel_open(away, herald_endpoint_address(door), &key, 0, &channel) == HERALD_OK);
  CHECK(code_of(herald_channel_call(channel, "echo", text(""), NULL)) == HERALD_UNAUTHENTICATED);
  CHECK(strcmp(herald_last_error(), "who?") == 0);
  CHECK(herald_channel_intercept(channel, sign, NULL) == HERALD_OK);
  CHECK(gives(herald_channel_call(channel, "echo", text("hello"), NULL), "hello"));
  CHECK(code_of(herald_channel_call(channel, "echo", text("eleven long"), NULL)) ==
        HERALD_TOO_LARGE);
  CHECK(code_of(herald_channel_call(channel, "other", text(""), NULL)) == HERALD_NO_SUCH_HANDLER);
  CHECK(code_of(herald_channel_notify(channel, "echo", text(""), NULL)) == HERALD_OK);
  test_held_calls(home, door, channel);

  CHECK(code_of(herald_server_drain(server)) == HERALD_OK);
  CHECK(code_of(herald_channel_call(channel, "echo", text(""), NULL)) == HERALD_UNAVAILABLE);
  herald_runtime_free(home);
  herald_runtime_free(away);
  CHECK(releases == 1);
  CHECK(code_of(herald_channel_call(channel, "echo", text(""), NULL)) == HERALD_STOPPED);
  herald_server_free(server);
  herald_channel_free(channel);
  herald_endpoint_free(door);
  return 0;
}
