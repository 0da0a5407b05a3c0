// Asks the operating system and the CPU about themselves.

#include "base/system.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

#include "base/compiler.h"
#include "base/pool.h"

enum { LINE = 1024 };

// Reads the numbers at the start of a small file, and gives 0 for each that is not there.
static void read_numbers(const char *folder, const char *name, int64_t *numbers, int count) {
    char path[3 * LINE];
    char line[LINE] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file)) {
            line[0] = '\0';
        }
        fclose(file);
    }
    char *next = line;
    for (int i = 0; i < count; i++) {
        numbers[i] = strtoll(next, &next, 10);
    }
}

// The CPUs that one cgroup of either version allows, or INT64_MAX.
static int64_t quota_of(const char *folder) {
    int64_t limit[2]; // The quota and the period.
    read_numbers(folder, "cpu.max", limit, 2);
    if (limit[0] <= 0) {
        read_numbers(folder, "cpu.cfs_quota_us", &limit[0], 1);
        read_numbers(folder, "cpu.cfs_period_us", &limit[1], 1);
    }
    return limit[0] > 0 && limit[1] > 0 ? lnr_ceil_div(limit[0], limit[1]) : INT64_MAX;
}

// The tightest quota of a cgroup and its ancestors.
static int64_t quota_along(const char *root, const char *group) {
    char folder[2 * LINE];
    snprintf(folder, sizeof folder, "%s%s", root, group);
    int64_t cpus = quota_of(folder);
    for (char *slash; (slash = strrchr(folder + strlen(root), '/'));) {
        *slash = '\0';
        cpus = lnr_min(cpus, quota_of(folder));
    }
    return cpus;
}

int64_t lnr_cgroup_cpus(const char *listing, const char *root) {
    int64_t cpus = INT64_MAX;
    FILE *groups = fopen(listing, "re");
    if (!groups) {
        return cpus;
    }
    // Each line is "number:controllers:path", with no controllers in version 2.
    for (char line[LINE], old_root[LINE]; fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        if (path && strstr(line, "::/")) {
            cpus = lnr_min(cpus, quota_along(root, path));
        } else if (path && (strstr(line, "cpu,") || strstr(line, "cpu:"))) {
            snprintf(old_root, sizeof old_root, "%s/cpu", root);
            cpus = lnr_min(cpus, quota_along(old_root, path));
        }
    }
    fclose(groups);
    return cpus;
}

int lnr_available_cpus(void) {
    int64_t cpus = lnr_min(sysconf(_SC_NPROCESSORS_ONLN),
                           lnr_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup"));
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        cpus = lnr_min(cpus, CPU_COUNT(&allowed));
    }
#endif
    const char *setting = lnr_environment("OMP_NUM_THREADS");
    int64_t wanted = setting ? strtoll(setting, NULL, 10) : 0;
    return (int)lnr_clamp(wanted > 0 ? lnr_min(cpus, wanted) : cpus, 1, LNR_MAX_THREADS);
}

int64_t lnr_level2_cache_size(void) {
    int64_t kibibytes;
    read_numbers("/sys/devices/system/cpu/cpu0/cache/index2", "size", &kibibytes, 1);
    // Where it is unknown or shared by many cores, take a size that is near most CPUs'.
    return kibibytes > 0 ? lnr_clamp(kibibytes, 256, 2048) << 10 : 512 << 10;
}

bool lnr_cpu_has_avx2(void) {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

bool lnr_cpu_has_avx512(void) {
#ifdef __x86_64__
    return lnr_cpu_has_avx2() && __builtin_cpu_supports("avx512f") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512bw");
#else
    return false;
#endif
}

// Not every compiler's `__builtin_cpu_supports` knows this one.
bool lnr_cpu_has_avx_vnni(void) {
#ifdef __x86_64__
    unsigned a, b, c, d;
    return lnr_cpu_has_avx2() && __get_cpuid_count(7, 1, &a, &b, &c, &d) && a & bit_AVXVNNI;
#else
    return false;
#endif
}

bool lnr_cpu_has_avx512_vnni(void) {
#ifdef __x86_64__
    return lnr_cpu_has_avx512() && __builtin_cpu_supports("avx512vnni");
#else
    return false;
#endif
}

bool lnr_cpu_has_neon_dot(void) {
#if defined(__ARM_FEATURE_DOTPROD)
    return true;
#elif defined(__aarch64__) && defined(HWCAP_ASIMDDP)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
    return false;
#endif
}

int64_t lnr_process_id(void) {
    return getpid();
}

int64_t lnr_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

const char *lnr_environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
