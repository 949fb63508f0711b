#pragma once

// Herald's C++ interface.
//
//   auto runtime = herald::runtime::start().value();
//   const herald::communicator world = runtime.world();
//   std::vector<double> data(1000);
//   if (world.rank() == 0) world.send(data, {.to = 1, .tag = 7}).value();
//   if (world.rank() == 1) world.receive(data, {.from = 0, .tag = 7}).value();
//
// <herald/asio.hpp>, <herald/caf.hpp>, <herald/mpi.hpp> and <herald/protobuf.hpp> add to it.

#include <herald/actor.hpp>
#include <herald/channel.hpp>
#include <herald/communicator.hpp>
#include <herald/completion_queue.hpp>
#include <herald/endpoint.hpp>
#include <herald/metrics.hpp>
#include <herald/operation.hpp>
#include <herald/region.hpp>
#include <herald/result.hpp>
#include <herald/runtime.hpp>
#include <herald/selection.hpp>
#include <herald/server.hpp>
#include <herald/task.hpp>
#include <herald/when.hpp>
