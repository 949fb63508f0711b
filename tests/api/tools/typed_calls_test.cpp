// Typed calls in programs that are compiled against the headers, as a user's are.

#include "tests/launchers/launchers.hpp"
#include "tests/support/catch.hpp"

namespace herald::test {
namespace {

using Catch::Contains;

const std::string compile = "c++ -std=c++20 -I. -I\"$SOURCE/api/include\" ";

TEST_CASE("a wrong type gives one short error", "[typed_calls]") {
  const std::string misuse =
      GENERATE("(void)channel.async_call(square, std::string(\"seven\"));",
               "server.handle(square, [](const std::string& text) { return int(text.size()); });",
               "server.handle(square, [](int) { return std::string(); });",
               "herald::method<std::map<int, int>> other{\"other\"};");
  const finished result = shell(R"sh(cat >misuse.cpp <<'END'
    #include <map>
    #include <herald/herald.hpp>
    constexpr herald::method<int, int> square{"square"};
    void use(herald::channel channel, herald::server& server) { )sh" +
                                misuse + " }\nEND\n" + compile +
                                R"sh(-fsyntax-only -fno-diagnostics-show-caret misuse.cpp 2>errors
    grep -c 'error:' errors; grep -o 'static assertion failed: herald: ' errors; cat errors >&2)sh");
  INFO(result.error);
  CHECK(result.out == "1\nstatic assertion failed: herald: \n");
  CHECK(std::ranges::count(result.error, '\n') < 14);
}

TEST_CASE("a CAF actor of the program's answers calls", "[typed_calls]") {
  if (!can("grep -q 'HERALD_CAF_INCLUDE_DIR:PATH=/usr/include' \"$BUILD/CMakeCache.txt\"",
           "this program is for Debian's CAF."))
    return;
  const finished result = shell(
      R"sh(cat >square.cpp <<'END'
    #include <iostream>
    #include <caf/all.hpp>
    #include <herald/caf.hpp>

    int main() {
      constexpr herald::method<int, int> square{"square"};
      caf::actor_system_config config;
      caf::actor_system system(config);
      const caf::actor squarer = system.spawn([] {
        return caf::behavior{[](int side, const herald::responder_of<int>& respond) { respond(side * side); }};
      });
      const herald::runtime runtime = herald::runtime::start().value();
      herald::server server(runtime.world());
      server.handle(square, herald::actor_handler(squarer));
      server.start();
      std::cout << herald::channel(runtime.world()).async_call(square, 12).wait().value();
    }
END
    )sh" +
      compile +
      R"sh(square.cpp -L"$BUILD/lib" -Wl,-rpath,"$BUILD/lib" -lherald -lcaf_core && ./a.out)sh");
  INFO(result.error);
  CHECK(result.out == "144");
}

TEST_CASE("messages of Protocol Buffers are requests and replies", "[typed_calls]") {
  if (!can("type protoc", "not installed: protobuf-compiler.")) return;
  const finished result =
      shell(R"sh(set -e
    echo 'syntax = "proto3"; message Terms { repeated int32 each = 1; } message Sum { int32 total = 1; }' >sum.proto
    protoc --cpp_out=. sum.proto
    cat >sum.cpp <<'END'
    #include <iostream>
    #include <numeric>
    #include <herald/herald.hpp>
    #include <herald/protobuf.hpp>
    #include "sum.pb.cc"

    int main() {
      constexpr herald::method<Terms, Sum> add{"add"};
      const herald::runtime runtime = herald::runtime::start().value();
      herald::server server(runtime.world());
      server.handle(add, [](const Terms& terms) {
        Sum sum;
        sum.set_total(std::reduce(terms.each().begin(), terms.each().end()));
        return sum;
      });
      server.start();
      Terms terms;
      for (const int each : {1, 20, 300}) terms.add_each(each);
      const herald::channel self(runtime.world());
      std::cout << self.async_call(add, terms).wait()->total() << '\n'
                << self.async_call("add", std::string_view("\xff")).wait().error().message() << '\n';
    }
END
    )sh" + compile +
            R"sh(sum.cpp -L"$BUILD/lib" -Wl,-rpath,"$BUILD/lib" -lherald -lprotobuf; ./a.out)sh");
  INFO(result.error);
  CHECK_THAT(result.out, Contains("321\n") && Contains("the bytes are no Terms\n"));
}

} // namespace
} // namespace herald::test
