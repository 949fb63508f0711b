#pragma once

// What libherald offers libherald_shmem: one untyped function for each family of routines. Each
// takes the routine that has called it last, and ends the job if it fails.

#include <shmem.h>
#include <stdbool.h>

// NOLINTBEGIN(modernize-use-using, performance-enum-size): this is C too.

enum herald_shmem_kind {
  HERALD_SHMEM_SIGNED,
  HERALD_SHMEM_UNSIGNED,
  HERALD_SHMEM_REAL,
  HERALD_SHMEM_COMPLEX,
  HERALD_SHMEM_CHAR = (char)-1 < 0 ? HERALD_SHMEM_SIGNED : HERALD_SHMEM_UNSIGNED,
};

/// The atomics come first.
enum herald_shmem_operation {
  HERALD_SHMEM_SWAP,
  HERALD_SHMEM_ADD,
  HERALD_SHMEM_AND,
  HERALD_SHMEM_OR,
  HERALD_SHMEM_XOR,
  HERALD_SHMEM_SUM,
  HERALD_SHMEM_PROD,
  HERALD_SHMEM_MIN,
  HERALD_SHMEM_MAX,
  HERALD_SHMEM_NONE,
};

typedef struct {
  const char* name;
  unsigned bytes; ///< Of an element.
  enum herald_shmem_kind kind;
  enum herald_shmem_operation operation;
  bool is_nonblocking;
} herald_shmem_routine;

typedef const herald_shmem_routine* herald_shmem_caller;

// NOLINTEND(modernize-use-using, performance-enum-size)

#ifdef __cplusplus
namespace herald::shmem {
extern "C" {
#endif
#pragma GCC visibility push(default)

// lifetime.cpp
void herald_shmem_init(int requested, int* provided, herald_shmem_caller it);
void herald_shmem_finalize(herald_shmem_caller it);
HERALD_SHMEM_NORETURN void herald_shmem_global_exit(int status);
int herald_shmem_thread_level(herald_shmem_caller it);
int herald_shmem_my_pe(herald_shmem_caller it);
int herald_shmem_n_pes(herald_shmem_caller it);

// allocation.cpp
void* herald_shmem_allocate(size_t alignment, size_t size, herald_shmem_caller it);
void* herald_shmem_allocate_zeroed(size_t count, size_t size, herald_shmem_caller it);
void* herald_shmem_reallocate(void* block, size_t size, herald_shmem_caller it);
void herald_shmem_free(void* block, herald_shmem_caller it);

// teams.cpp
int herald_shmem_team_my_pe(shmem_team_t team, herald_shmem_caller it);
int herald_shmem_team_n_pes(shmem_team_t team, herald_shmem_caller it);
int herald_shmem_team_get_config(shmem_team_t team, long mask, shmem_team_config_t* config,
                                 herald_shmem_caller it);
int herald_shmem_team_translate_pe(shmem_team_t from, int pe, shmem_team_t to,
                                   herald_shmem_caller it);
int herald_shmem_team_split_strided(shmem_team_t parent, int start, int stride, int size,
                                    const shmem_team_config_t* config, long mask,
                                    shmem_team_t* made, herald_shmem_caller it);
int herald_shmem_team_split_2d(shmem_team_t parent, int xrange, const shmem_team_config_t* xconfig,
                               long xmask, shmem_team_t* row, const shmem_team_config_t* yconfig,
                               long ymask, shmem_team_t* column, herald_shmem_caller it);
void herald_shmem_team_destroy(shmem_team_t team, herald_shmem_caller it);
shmem_team_t herald_shmem_active_set(int start, int log_stride, int size, const long* sync,
                                     herald_shmem_caller it);

// contexts.cpp
int herald_shmem_ctx_create(shmem_team_t team, long options, shmem_ctx_t* made,
                            herald_shmem_caller it);
void herald_shmem_ctx_destroy(shmem_ctx_t ctx, herald_shmem_caller it);
int herald_shmem_ctx_get_team(shmem_ctx_t ctx, shmem_team_t* team, herald_shmem_caller it);

// accesses.cpp
int herald_shmem_is_accessible(const void* address, int pe, herald_shmem_caller it);
void* herald_shmem_ptr(const void* address, int pe, herald_shmem_caller it);
void herald_shmem_put(void* dest, const void* source, size_t nelems, int pe, shmem_ctx_t ctx,
                      herald_shmem_caller it);
void herald_shmem_get(void* dest, const void* source, size_t nelems, int pe, shmem_ctx_t ctx,
                      herald_shmem_caller it);
void herald_shmem_iput(void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems,
                       int pe, shmem_ctx_t ctx, herald_shmem_caller it);
void herald_shmem_iget(void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems,
                       int pe, shmem_ctx_t ctx, herald_shmem_caller it);
void herald_shmem_put_signal(void* dest, const void* source, size_t nelems, uint64_t* sig_addr,
                             uint64_t signal, int sig_op, int pe, shmem_ctx_t ctx,
                             herald_shmem_caller it);
void herald_shmem_fence(shmem_ctx_t ctx, herald_shmem_caller it);
void herald_shmem_quiet(shmem_ctx_t ctx, herald_shmem_caller it);

// atomics.cpp. With no `value` an atomic only fetches, and with no `old` it does not fetch.
void herald_shmem_atomic(const void* dest, const void* value, void* old, int pe, shmem_ctx_t ctx,
                         herald_shmem_caller it);
void herald_shmem_compare_swap(void* dest, const void* cond, const void* value, void* old, int pe,
                               shmem_ctx_t ctx, herald_shmem_caller it);

// waits.cpp. The values lie `step` elements apart, so with 0 all variables have the same one.
int herald_shmem_all(const void* ivars, size_t nelems, const int* status, int cmp,
                     const void* values, size_t step, herald_shmem_caller it);
size_t herald_shmem_any(const void* ivars, size_t nelems, const int* status, int cmp,
                        const void* values, size_t step, herald_shmem_caller it);
size_t herald_shmem_some(const void* ivars, size_t nelems, size_t* indices, const int* status,
                         int cmp, const void* values, size_t step, herald_shmem_caller it);
uint64_t herald_shmem_signal_fetch(const uint64_t* sig_addr, herald_shmem_caller it);
uint64_t herald_shmem_signal_wait(const uint64_t* sig_addr, int cmp, uint64_t value,
                                  herald_shmem_caller it);

// locks.cpp
void herald_shmem_set_lock(long* lock, herald_shmem_caller it);
int herald_shmem_test_lock(long* lock, herald_shmem_caller it);
void herald_shmem_clear_lock(long* lock, herald_shmem_caller it);

// collectives.cpp
int herald_shmem_sync(shmem_team_t team, herald_shmem_caller it);
int herald_shmem_broadcast(shmem_team_t team, void* dest, const void* source, size_t nelems,
                           int root, bool writes_at_root, herald_shmem_caller it);
int herald_shmem_collect(shmem_team_t team, void* dest, const void* source, size_t nelems,
                         herald_shmem_caller it);
int herald_shmem_fcollect(shmem_team_t team, void* dest, const void* source, size_t nelems,
                          herald_shmem_caller it);
int herald_shmem_alltoall(shmem_team_t team, void* dest, const void* source, ptrdiff_t dst,
                          ptrdiff_t sst, size_t nelems, herald_shmem_caller it);
int herald_shmem_reduce(shmem_team_t team, void* dest, const void* source, size_t nreduce,
                        herald_shmem_caller it);

#pragma GCC visibility pop
#ifdef __cplusplus
}
} // namespace herald::shmem
#endif
