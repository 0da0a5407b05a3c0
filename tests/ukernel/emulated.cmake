# Gives the micro-kernels' tests more sets, for any x86-64 CPU: AVX-512's source over SIMDe, with
# and without VNNI, and AVX-VNNI's with its dot product spelled out.

if(NOT LANNER_FOR_X86_64)
    return()
endif()

find_path(LANNER_SIMDE_DIR simde/x86/avx512.h DOC "The folder that holds SIMDe's headers")
if(NOT LANNER_SIMDE_DIR)
    if(DEFINED ENV{LANNER_REQUIRE_SIMDE})
        message(FATAL_ERROR "LANNER_REQUIRE_SIMDE is set, but SIMDe (libsimde-dev) is not found")
    endif()
    message(STATUS "SIMDe (libsimde-dev) is not found, so the tests will not emulate AVX-512")
    return()
endif()

function(lanner_emulate folder name vector header)
    lanner_add_ukernels(${folder} emulated_${name} ${vector} -O1 -fno-sanitize=all -Wno-psabi
                        -include ${CMAKE_CURRENT_LIST_DIR}/${header} ${ARGN})
    set(target lanner_${folder}_emulated_${name})
    target_compile_definitions(${target} PRIVATE LNR_EMULATED_INTRINSICS)
    target_include_directories(${target} SYSTEM PRIVATE ${LANNER_SIMDE_DIR})
    # clang-tidy sees these sources over the real intrinsics already.
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    set(emulations ${emulations} ${target} PARENT_SCOPE)
endfunction()

lanner_emulate(kernels avx512 avx512 emulated.h)
lanner_emulate(narrow avx512 avx512 emulated.h)
lanner_emulate(narrow avx512vnni avx512 emulated.h -DLNR_HAS_DOT)
lanner_emulate(narrow avxvnni avx2 emulated_avxvnni.h -DLNR_HAS_DOT -mavx2 -mfma -mf16c)

get_directory_property(programs BUILDSYSTEM_TARGETS)
list(FILTER programs INCLUDE REGEX "^ukernel_")
foreach(program IN LISTS programs)
    target_link_libraries(${program} PRIVATE ${emulations})
    target_compile_definitions(${program} PRIVATE HAS_EMULATED_SETS)
endforeach()
