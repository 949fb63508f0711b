// Beast and Asio are slow to compile, so they appear only here.

#include "actors/metrics/http_server.hpp"

#include <netinet/tcp.h>

#include <algorithm>
#include <list>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/write.hpp>

#include "transport/tcp/socket.hpp"

namespace herald::actors {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using shared_text = std::shared_ptr<const std::string>;

/// Clients use the program's descriptors, and each may hold a copy of the document.
constexpr std::size_t max_clients = 16;

constexpr std::size_t max_request_bytes = 8192;

/// For the whole exchange. Prometheus gives up after as long, unless it is told otherwise.
constexpr std::chrono::seconds time_limit{10};

/// A document is served for so many times as long as it took to write. A flood of requests then
/// neither takes a core from the program, nor makes a scrape wait for a writing of each.
constexpr int reuse_factor = 5;

constexpr std::chrono::milliseconds pause_for_descriptors{100};

/// Lets Asio use a socket that a `memory::socket` owns. A socket that Asio opened or accepted by
/// itself would stay open in a forked child.
class borrowed_socket : public asio::generic::stream_protocol::socket {
public:
  borrowed_socket(asio::io_context& io, const memory::socket& owner)
      : basic_stream_socket(io, protocol_type(AF_UNSPEC, IPPROTO_TCP), owner.get()) {}
  borrowed_socket(const borrowed_socket&) = delete;
  borrowed_socket& operator=(const borrowed_socket&) = delete;
  ~borrowed_socket() { give_back(); }

  /// Cancels the operations under way, and leaves the socket open.
  void give_back() {
    error_code ignored;
    release(ignored);
  }
};

/// The handlers of its operations keep it alive.
struct http_client {
  /// In the order in which clients are dropped to make room for new ones.
  enum class stage { answered, reading_request, writing_response };

  http_client(asio::io_context& io, memory::descriptor accepted)
      : connection(std::move(accepted)), stream(io, connection), deadline(io, time_limit) {
    parser.header_limit(max_request_bytes);
  }

  /// Frees its descriptor at once.
  void hang_up() {
    deadline.cancel();
    stream.give_back();
    connection = {};
  }

  memory::socket connection;
  borrowed_socket stream;
  asio::steady_timer deadline;
  stage now = stage::reading_request;
  boost::beast::flat_static_buffer<max_request_bytes> input;
  http::request_parser<http::empty_body> parser; ///< A request's body is never parsed.
  http::response<http::span_body<const char>> response;
  shared_text body; ///< What `response` refers to.
};

using client_ref = std::shared_ptr<http_client>;

void set_response(http_client& client, http::status status, std::string_view media_type,
                  shared_text body) {
  client.body = std::move(body);
  client.response.result(status);
  client.response.set(http::field::content_type, media_type);
  client.response.content_length(client.body->size());
  client.response.set(http::field::allow, "GET, HEAD");
  client.response.keep_alive(false);
  if (client.parser.get().method() != http::verb::head)
    client.response.body() = {client.body->data(), client.body->size()};
}

void set_refusal(http_client& client, http::status status, const std::string& reason) {
  set_response(client, status, "text/plain; charset=utf-8",
               std::make_shared<std::string>(reason + '\n'));
}

/// True if reading a request failed for lack of a connection, and not for what the request said.
bool is_disconnection(const error_code& failure) {
  return failure == http::error::end_of_stream || failure == http::error::partial_message ||
         failure.category() != make_error_code(http::error::end_of_stream).category();
}

} // namespace

class http_server::event_loop {
public:
  event_loop(const memory::socket& listener, document served)
      : served_(std::move(served)), listener_(io_, listener) {}

  void run() {
    await_client();
    io_.run();
    while (!clients_.empty()) drop(clients_.front());
  }

  void stop() { io_.stop(); }

private:
  void await_client() {
    listener_.async_wait(borrowed_socket::wait_read, [this](error_code) { accept(); });
  }

  /// Takes only one client, so that its request is read before the next can displace it.
  void accept() {
    memory::descriptor accepted = memory::accept_from(listener_.native_handle());
    if (!accepted && errno != EAGAIN && errno != ECONNABORTED) {
      accept_pause_.expires_after(pause_for_descriptors);
      return accept_pause_.async_wait([this](error_code) { await_client(); });
    }
    try {
      if (accepted) serve(std::make_shared<http_client>(io_, std::move(accepted)));
    } catch (const boost::system::system_error&) {
      // The kernel has no room to watch the connection, which has been closed.
    }
    await_client();
  }

  void serve(const client_ref& client) {
    if (clients_.size() == max_clients)
      drop(*std::ranges::min_element(clients_, {}, &http_client::now));
    clients_.push_back(client);
    client->deadline.async_wait([this, client](error_code) { drop(client); });
    http::async_read_header(client->stream, client->input, client->parser,
                            [this, client](error_code failure, std::size_t) {
                              if (failure && is_disconnection(failure)) return drop(client);
                              prepare_response(*client, failure);
                              write_response(client);
                            });
  }

  void prepare_response(http_client& client, const error_code& failure) {
    using http::status;
    if (failure == http::error::header_limit || failure == http::error::buffer_overflow)
      return set_refusal(client, status::request_header_fields_too_large,
                         "The request is too long.");
    if (failure) return set_refusal(client, status::bad_request, "That is no HTTP/1 request.");

    const auto& request = client.parser.get();
    const std::string_view target = request.target();
    if (target.substr(0, target.find('?')) != served_.path)
      return set_refusal(client, status::not_found,
                         "There is only " + std::string(served_.path) + ".");
    if (request.method() != http::verb::get && request.method() != http::verb::head)
      return set_refusal(client, status::method_not_allowed, "Use GET or HEAD.");
    try {
      set_response(client, status::ok, served_.media_type, recent_document());
    } catch (const std::exception& cause) {
      set_refusal(client, status::internal_server_error, cause.what());
    }
  }

  void write_response(const client_ref& client) {
    client->now = http_client::stage::writing_response;
    http::async_write(client->stream, client->response,
                      [this, client](error_code failure, std::size_t) {
                        if (failure) return drop(client);
                        client->now = http_client::stage::answered;
                        client->body.reset();
                        ::shutdown(client->connection.get(), SHUT_WR);
                        discard_input(client);
                      });
  }

  /// Reads until the client closes. Closing first, with bytes unread, would reset the connection,
  /// and the client could lose the response.
  void discard_input(const client_ref& client) {
    client->input.clear();
    client->stream.async_read_some(client->input.prepare(max_request_bytes),
                                   [this, client](error_code failure, std::size_t) {
                                     failure ? drop(client) : discard_input(client);
                                   });
  }

  /// It may be called again, as each cancelled operation ends.
  void drop(const client_ref& client) {
    client->hang_up();
    clients_.remove(client_ref(client)); // A copy, since `client` may be the list's own element.
  }

  shared_text recent_document() {
    using clock = asio::steady_timer::clock_type;
    if (latest_) return latest_;
    const clock::time_point start = clock::now();
    latest_ = std::make_shared<std::string>(served_.write());
    document_expiry_.expires_at(start + (clock::now() - start) * reuse_factor);
    document_expiry_.async_wait([this](error_code) { latest_.reset(); });
    return latest_;
  }

  const document served_;
  asio::io_context io_{1};
  borrowed_socket listener_;
  asio::steady_timer accept_pause_{io_};
  asio::steady_timer document_expiry_{io_};
  std::list<client_ref> clients_; ///< Oldest first.
  shared_text latest_;
};

http_server::http_server(const transport::ip_address& where, document served)
    : listener_(transport::tcp::listen_at(where)),
      loop_(std::make_unique<event_loop>(listener_, std::move(served))) {
  // The kernel keeps connections that have said nothing, so they displace none that has.
  const int seconds = time_limit.count();
  ::setsockopt(listener_.get(), IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof seconds);
}

http_server::~http_server() {
  // A forked child shares the loop's epoll set with its parent, and must not take sockets out of
  // it.
  if (!listener_) static_cast<void>(loop_.release());
}

void http_server::run() {
  loop_->run();
}

void http_server::stop() const {
  if (!listener_) return;
  loop_->stop();
  ::shutdown(listener_.get(), SHUT_RDWR);
}

} // namespace herald::actors
