"""Reads what the system knows about the processor and about this process's memory."""

import platform
import resource
import subprocess
import sys
from pathlib import Path


def _proc_field(path: str, name: str) -> str | None:
    """Returns the value of the first `name: value` line of a file of Linux's, if there is one."""
    try:
        lines = Path(path).read_text().splitlines()
    except OSError:
        return None
    for line in lines:
        key, _, value = line.partition(":")
        if key.strip() == name:
            return value.strip()
    return None


def _x86_flags() -> list[str]:
    return (_proc_field("/proc/cpuinfo", "flags") or "").split()


def sums_of_bytes_saturate() -> bool:
    """Whether ONNX Runtime adds pairs of products in 16 bits here, for want of VNNI."""
    return "avx2" in _x86_flags() and not any(flag.endswith("vnni") for flag in _x86_flags())


def widest_vectors() -> str:
    flags = _x86_flags()
    return "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else "no AVX2"


def cpu_name() -> str:
    if platform.system() == "Darwin":
        command = ["sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.check_output(command, text=True).strip()
    name = _proc_field("/proc/cpuinfo", "model name") or platform.machine()
    # Hypervisors cut the name down to "AMD EPYC" or the like, which spans many generations.
    family = _proc_field("/proc/cpuinfo", "cpu family")
    if family is None:
        return name
    vectors = widest_vectors()
    return f"{name} (family {family}, model {_proc_field('/proc/cpuinfo', 'model')}, {vectors})"


def peak_resident_bytes() -> int:
    # On Linux `ru_maxrss` survives fork and exec, so it would report the parent's peak.
    high_water_mark = _proc_field("/proc/self/status", "VmHWM")
    if high_water_mark is not None:
        return int(high_water_mark.split()[0]) * 1024
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
