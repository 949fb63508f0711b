#pragma once

#include <span>

#include "tests/memory_model/checker.hpp"

namespace herald::test {

std::span<const model::claim> claims_about_turns();
std::span<const model::claim> claims_about_rings();

template <class Scenario, auto... Arguments>
std::unique_ptr<model::scenario> make() {
  return std::make_unique<Scenario>(Arguments...);
}

} // namespace herald::test
