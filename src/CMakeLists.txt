# The engine, as objects that the libraries and the unit tests share.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/src/(ukernel/kernels|ukernel/narrow|backends/gpu)/")

function(lanner_add_objects name)
    add_library(${name} OBJECT ${ARGN})
    target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/include
                                              ${PROJECT_SOURCE_DIR}/src)
    target_compile_definitions(${name} PUBLIC _GNU_SOURCE)
    # Kernels say where they fuse a multiplication and an addition, so that every compiler agrees.
    target_compile_options(${name} PRIVATE -ffp-contract=off -fno-math-errno)
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON
                                             C_VISIBILITY_PRESET hidden)
endfunction()

# Compiles a folder of micro-kernels over one kind of vector, with the flags that follow. Only they
# get those flags, so the library starts on any CPU.
function(lanner_add_ukernels folder name vector)
    set(target lanner_${folder}_${name})
    file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/ukernel/${folder}/*.c)
    lanner_add_objects(${target} ${kernels})
    target_compile_definitions(${target} PRIVATE LNR_ISA=${name}
        LNR_VECTOR_HEADER="ukernel/vector/${vector}.h"
        LNR_NARROW_HEADER="ukernel/narrow/vector/${vector}.h")
    target_compile_options(${target} PRIVATE ${ARGN})
    if(LANNER_SANITIZE MATCHES "fuzzer")
        # Tracing their loops would take most of a fuzzer's time, and teach it nothing.
        target_compile_options(${target} PRIVATE -fno-sanitize=fuzzer-no-link)
    endif()
endfunction()

lanner_add_objects(lanner_objects ${sources})
target_link_libraries(lanner_objects PUBLIC m Threads::Threads ${CMAKE_DL_LIBS})
include(${PROJECT_SOURCE_DIR}/cmake/optional.cmake)

if(LANNER_GPU)
    include(${PROJECT_SOURCE_DIR}/cmake/gpu.cmake)
endif()

function(lanner_add_isa isa)
    foreach(folder kernels narrow)
        lanner_add_ukernels(${folder} ${isa} ${isa} ${ARGN})
        target_sources(lanner_objects INTERFACE $<TARGET_OBJECTS:lanner_${folder}_${isa}>)
    endforeach()
endfunction()

# For a set that adds only a dot product of bytes to `base`.
function(lanner_add_dot_isa isa base)
    lanner_add_ukernels(narrow ${isa} ${base} -DLNR_HAS_DOT ${ARGN})
    target_sources(lanner_objects INTERFACE $<TARGET_OBJECTS:lanner_narrow_${isa}>)
endfunction()

# The compiler is asked, since it may not be building for this machine.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" LANNER_FOR_X86_64)
check_symbol_exists(__aarch64__ "" LANNER_FOR_AARCH64)

lanner_add_isa(portable)
if(LANNER_FOR_X86_64)
    set(avx2 -mavx2 -mfma -mf16c)
    set(avx512 ${avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw)
    lanner_add_isa(avx2 ${avx2})
    lanner_add_isa(avx512 ${avx512})
    lanner_add_dot_isa(avxvnni avx2 ${avx2} -mavxvnni)
    lanner_add_dot_isa(avx512vnni avx512 ${avx512} -mavx512vnni)
elseif(LANNER_FOR_AARCH64)
    lanner_add_isa(neon)
    lanner_add_dot_isa(neondot neon -march=armv8.2-a+dotprod)
endif()
