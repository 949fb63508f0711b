// Unary calls through gRPC's generic asynchronous interface, with one thread and no serializer.

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <unistd.h>

#include "echo.hpp"

namespace bench {
namespace {

struct served_call {
  served_call(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue) {
    service.RequestCall(&context, &stream, &queue, &queue, this);
  }

  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter stream{&context};
  grpc::ByteBuffer text;
  int step = 0;
};

void serve_with_grpc(route way, const std::function<void(const std::string&)>& tell) {
  const std::string local = "unix-abstract:echo-" + std::to_string(::getpid());
  grpc::AsyncGenericService service;
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(way == route::one_host ? local : "127.0.0.1:0",
                           grpc::InsecureServerCredentials(), &port);
  builder.RegisterAsyncGenericService(&service);
  const std::unique_ptr<grpc::ServerCompletionQueue> queue = builder.AddCompletionQueue();
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  tell(way == route::one_host ? local : "ipv4:127.0.0.1:" + std::to_string(port));
  for (int i = 0; i < 128; ++i) new served_call(service, *queue);
  void* tag = nullptr;
  for (bool ok = false; queue->Next(&tag, &ok);) {
    auto* const call = static_cast<served_call*>(tag);
    if (call->step == 0) new served_call(service, *queue);
    if (!ok || call->step == 2) {
      delete call;
    } else if (call->step++ == 0) {
      call->stream.Read(&call->text, call);
    } else {
      call->stream.WriteAndFinish(call->text, {}, grpc::Status::OK, call);
    }
  }
}

struct made_call {
  made_call(grpc::GenericStub& stub, grpc::CompletionQueue& queue, const grpc::ByteBuffer& text)
      : reader(stub.PrepareUnaryCall(&context, "/echo/echo", text, &queue)) {
    reader->StartCall();
    reader->Finish(&reply, &status, this);
  }

  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
  grpc::ByteBuffer reply;
  grpc::Status status;
};

void call_with_grpc(route /*way*/, const std::string& address, int window, stopwatch& watch) {
  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::GenericStub stub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), direct));
  grpc::CompletionQueue queue;
  const grpc::Slice slice(echo_text);
  const grpc::ByteBuffer text(&slice, 1);
  for (int i = 0; i < window; ++i) new made_call(stub, queue, text);
  void* tag = nullptr;
  for (bool ok = false; window != 0 && queue.Next(&tag, &ok);) {
    const std::unique_ptr<made_call> call(static_cast<made_call*>(tag));
    if (!call->status.ok() || call->reply.Length() != echo_text.size())
      throw std::runtime_error("a wrong reply: " + call->status.error_message());
    watch.count_reply() ? void(new made_call(stub, queue, text)) : void(--window);
  }
}

} // namespace

const library grpc_library{"gRPC", serve_with_grpc, call_with_grpc};

} // namespace bench
