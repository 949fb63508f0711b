// Teams, contexts and collectives.

#include "tests/api/shmem/pes.hpp"

namespace herald::test {
namespace {

std::vector<int> members_of(shmem_team_t team) {
  std::vector<int> all(static_cast<std::size_t>(shmem_team_n_pes(team)));
  for (int rank = 0; int& each : all)
    each = shmem_team_translate_pe(team, rank++, SHMEM_TEAM_WORLD);
  return all;
}

template <class Test>
std::vector<int> pes_where(Test holds) {
  std::vector<int> all;
  for (int pe = 0; pe < pes; ++pe) {
    if (holds(pe)) all.push_back(pe);
  }
  return all;
}

TEST_CASE("a strided team has its members, its numbers and its contexts", "[teams]") {
  const shmem_team_config_t wish{3};
  shmem_team_t team = SHMEM_TEAM_WORLD;
  CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes + 1, nullptr, 0, &team) != 0);
  CHECK(team == SHMEM_TEAM_INVALID);
  const symmetric<int> word(1);
  REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, pes - 1, -2, (pes + 1) / 2, &wish,
                                   SHMEM_TEAM_NUM_CONTEXTS, &team) == 0);
  shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
  if ((pes - 1 - me) % 2 != 0) {
    CHECK(shmem_team_my_pe(team) == -1);
    CHECK(shmem_team_create_ctx(team, 0, &ctx) != 0);
    CHECK(ctx == SHMEM_CTX_INVALID);
    return;
  }
  CHECK(shmem_team_my_pe(team) == (pes - 1 - me) / 2);
  shmem_team_config_t found{};
  CHECK((shmem_team_get_config(team, SHMEM_TEAM_NUM_CONTEXTS, &found) == 0 &&
         found.num_contexts == 3));
  REQUIRE(shmem_team_create_ctx(team, SHMEM_CTX_SERIALIZED, &ctx) == 0);
  shmem_team_t owner = SHMEM_TEAM_INVALID;
  CHECK((shmem_ctx_get_team(ctx, &owner) == 0 && owner == team));
  shmem_ctx_int_atomic_inc(ctx, word.data(), 0);
  shmem_ctx_quiet(ctx);
  shmem_team_sync(team);
  CHECK(word[0] == (me == pes - 1 ? (pes + 1) / 2 : 0));
  shmem_team_destroy(team);
}

TEST_CASE("a grid's rows and columns reduce apart, however often they are made", "[teams]") {
  const int width = GENERATE(1, 2, 2, 100);
  shmem_team_t row = SHMEM_TEAM_INVALID;
  shmem_team_t column = SHMEM_TEAM_INVALID;
  REQUIRE(shmem_team_split_2d(SHMEM_TEAM_WORLD, width, nullptr, 0, &row, nullptr, 0, &column) == 0);
  CHECK(members_of(row) == pes_where([&](int pe) { return pe / width == me / width; }));
  CHECK(members_of(column) == pes_where([&](int pe) { return pe % width == me % width; }));
  for (shmem_team_t team : {row, column}) {
    static int most;
    for (int round = 0; round < 12; ++round) { // The later ones are done in shared memory.
      most = me - round - 1;
      shmem_int_max_reduce(team, &most, &most, 1);
      REQUIRE(most == members_of(team).back() - round - 1);
    }
    shmem_team_destroy(team);
  }
}

TEST_CASE("the collectives that move data put each PE's in its place", "[teams]") {
  const auto count = static_cast<std::size_t>(pes);
  const symmetric<int> source(3 * count);
  const symmetric<int> dest(count * (count + 2));
  for (int index = 0; int& each : source) each = 100 * me + index++;
  const auto expect = [&](const std::vector<int>& wanted) {
    CHECK(std::vector(dest.data(), dest.data() + wanted.size()) == wanted);
    std::ranges::fill(dest, -1);
    shmem_sync_all();
  };
  std::vector<int> equal;
  std::vector<int> unequal;
  std::vector<int> spread;
  for (int pe = 0; pe < pes; ++pe) {
    equal.insert(equal.end(), {100 * pe, 100 * pe + 1});
    for (int index = 0; index < pe; ++index) unequal.push_back(100 * pe + index);
    spread.insert(spread.end(), {100 * pe + 3 * me, -1});
  }
  shmem_int_broadcast(SHMEM_TEAM_WORLD, dest.data(), source.data(), 2, pes - 1);
  expect({100 * (pes - 1), 100 * (pes - 1) + 1, 0});
  shmem_int_fcollect(SHMEM_TEAM_WORLD, dest.data(), source.data(), 2);
  expect(equal);
  shmem_int_collect(SHMEM_TEAM_WORLD, dest.data(), source.data(), static_cast<std::size_t>(me));
  expect(unequal);
  shmem_int_alltoalls(SHMEM_TEAM_WORLD, dest.data(), source.data(), 2, 3, 1);
  expect(spread);

  static std::array<long, SHMEM_SYNC_SIZE> sync;
  if (me % 2 == 0)
    shmem_broadcast32(dest.data(), source.data(), 1, 0, 0, 1, (pes + 1) / 2, sync.data());
  expect({me % 2 == 0 && me != 0 ? 0 : -1});
}

TEST_CASE("reductions know their types", "[teams]") {
  static unsigned char bits;
  static std::array<std::int16_t, 2> least;
  static long double sum;
  static std::array<long, SHMEM_SYNC_SIZE> sync;
  static std::array<long double, SHMEM_REDUCE_MIN_WRKDATA_SIZE> work;
  bits = static_cast<unsigned char>(1 << me);
  least = {static_cast<std::int16_t>(1 - me), 7};
  sum = 0.5L;
  shmem_uchar_xor_reduce(SHMEM_TEAM_WORLD, &bits, &bits, 1);
  shmem_int16_min_reduce(SHMEM_TEAM_WORLD, least.data(), least.data(), 2);
  shmem_longdouble_sum_to_all(&sum, &sum, 1, 0, 0, pes, work.data(), sync.data());
  CHECK(bits == (1 << pes) - 1);
  CHECK((least[0] == 2 - pes && least[1] == 7));
  CHECK(sum == 0.5L * pes);
  CHECK(shmem_uchar_xor_reduce(SHMEM_TEAM_INVALID, &bits, &bits, 1) != 0);
}

} // namespace
} // namespace herald::test
