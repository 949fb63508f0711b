// Beast is slow to compile, so it appears only here.

#include "actors/metrics/http_request.hpp"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

namespace herald::actors {

http_request http_request::parse(std::string_view bytes) {
  namespace http = boost::beast::http;
  http::request_parser<http::empty_body> parser;
  parser.header_limit(max_bytes);
  boost::beast::error_code failure;
  parser.put(boost::asio::const_buffer(bytes.data(), bytes.size()), failure);
  if (failure == http::error::need_more)
    return {bytes.size() < max_bytes ? state::incomplete : state::too_large};
  if (failure) return {failure == http::error::header_limit ? state::too_large : state::malformed};
  const std::string target(parser.get().target());
  return {state::complete, std::string(parser.get().method_string()),
          target.substr(0, target.find('?'))};
}

} // namespace herald::actors
