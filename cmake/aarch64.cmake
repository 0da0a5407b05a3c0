# A toolchain for 64-bit Arm, from Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and
# qemu-user.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)

# The oldest kind of core, so that an instruction beyond Armv8.0 fails the tests.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a53 -L /usr/aarch64-linux-gnu)

# The micro-kernels on narrow types are also tested on a core that has dot products.
set(LANNER_DOT_EMULATOR qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu)
