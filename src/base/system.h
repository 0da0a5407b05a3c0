// What the engine asks about the machine that it runs on.

#ifndef LNR_BASE_SYSTEM_H
#define LNR_BASE_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>

// The CPUs that the process may use, given its affinity mask, its cgroup's quota and
// OMP_NUM_THREADS.
int lnr_available_cpus(void);

// The tightest quota, in CPUs, of the cgroups that a file lists and of their ancestors under
// `root`, or INT64_MAX.
int64_t lnr_cgroup_cpus(const char *listing, const char *root);

// The bytes in one core's level 2 cache.
int64_t lnr_level2_cache_size(void);

// Whether both the CPU and the operating system support an instruction set.
bool lnr_cpu_has_avx2(void);
bool lnr_cpu_has_avx_vnni(void);
bool lnr_cpu_has_avx512(void);
bool lnr_cpu_has_avx512_vnni(void);
bool lnr_cpu_has_neon_dot(void);

// It changes in the child of a `fork`.
int64_t lnr_process_id(void);

// A monotonic clock.
int64_t lnr_nanoseconds(void);

// An environment variable's value, or NULL if it is unset or empty.
const char *lnr_environment(const char *name);

#endif
