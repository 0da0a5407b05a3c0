// Reads quotas from a made-up tree of cgroups, of both versions.

#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "check.h"

static const char *const tree[][2] = {
    {"pod", NULL},
    {"pod/cpu.max", "250000 100000\n"},
    {"pod/free", NULL},
    {"pod/free/cpu.max", "max 100000\n"},
    {"pod/tight", NULL},
    {"pod/tight/cpu.max", "50000 100000\n"},
    {"cpu", NULL},
    {"cpu/cpu.cfs_quota_us", "-1\n"},
    {"cpu/job", NULL},
    {"cpu/job/cpu.cfs_quota_us", "400000\n"},
    {"cpu/job/cpu.cfs_period_us", "100000\n"},
    {"listing", ""},
};

enum { ENTRIES = sizeof tree / sizeof *tree };

static void put(const char *name, const char *content) {
    FILE *file = fopen(name, "we");
    CHECK(file && fputs(content, file) >= 0 && fclose(file) == 0);
}

static int64_t cpus_of(const char *listing) {
    put("listing", listing);
    return lnr_cgroup_cpus("listing", ".");
}

static void takes_the_tightest_quota_and_rounds_it_up(void) {
    char folder[] = "/tmp/lanner-cgroups-XXXXXX";
    if (!CHECK(mkdtemp(folder) && chdir(folder) == 0)) {
        return;
    }
    for (int i = 0; i < ENTRIES; i++) {
        tree[i][1] ? put(tree[i][0], tree[i][1]) : (void)mkdir(tree[i][0], 0700);
    }
    CHECK(cpus_of("0::/pod/free\n") == 3);
    CHECK(cpus_of("0::/pod/tight\n") == 1);
    CHECK(cpus_of("0::/\n") == INT64_MAX);
    CHECK(cpus_of("5:cpuset:/pod\n4:cpu,cpuacct:/job\n") == 4);
    CHECK(cpus_of("4:cpu:/\n") == INT64_MAX);
    for (int i = ENTRIES; i--;) {
        remove(tree[i][0]);
    }
    CHECK(rmdir(folder) == 0);
}

int main(void) {
    RUN(takes_the_tightest_quota_and_rounds_it_up);
    return check_finish();
}
