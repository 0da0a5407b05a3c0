# The programs that docs/testing.md describes. Only Clang can build the fuzzer itself.

function(lanner_add_fuzz_program name)
    add_executable(${name} run.c ${ARGN})
    target_include_directories(${name} PRIVATE ..)
    target_link_libraries(${name} PRIVATE lanner_objects)
endfunction()

lanner_add_fuzz_program(fuzz_replay replay.c targets.c mutate.c)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    lanner_add_fuzz_program(fuzz_starve starve.c)
    foreach(function malloc calloc realloc posix_memalign mmap)
        target_link_options(fuzz_starve PRIVATE LINKER:--wrap=${function})
    endforeach()
endif()

if(LANNER_SANITIZE MATCHES "fuzzer-no-link")
    lanner_add_fuzz_program(fuzzer libfuzzer.c targets.c mutate.c)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
