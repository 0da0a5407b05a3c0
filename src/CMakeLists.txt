# The engine, as objects that the libraries and the unit tests share.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/src/(ukernel/kernels|backends/gpu)/")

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

# Compiles the micro-kernels over one vector header, with the flags that follow. Only they get those
# flags, so the library starts on any CPU.
function(lanner_add_ukernels name header)
    file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/ukernel/kernels/*.c)
    lanner_add_objects(lanner_${name} ${kernels})
    target_compile_definitions(lanner_${name} PRIVATE
        LNR_ISA=${name} LNR_VECTOR_HEADER="ukernel/vector/${header}.h")
    target_compile_options(lanner_${name} PRIVATE ${ARGN})
endfunction()

lanner_add_objects(lanner_objects ${sources})
target_link_libraries(lanner_objects PUBLIC m Threads::Threads ${CMAKE_DL_LIBS})
include(${PROJECT_SOURCE_DIR}/cmake/optional.cmake)

if(LANNER_GPU)
    include(${PROJECT_SOURCE_DIR}/cmake/gpu.cmake)
endif()

function(lanner_add_isa isa)
    lanner_add_ukernels(${isa} ${isa} ${ARGN})
    target_sources(lanner_objects INTERFACE $<TARGET_OBJECTS:lanner_${isa}>)
endfunction()

# The compiler is asked, since it may not be building for this machine.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" LANNER_FOR_X86_64)
check_symbol_exists(__aarch64__ "" LANNER_FOR_AARCH64)

lanner_add_isa(portable)
if(LANNER_FOR_X86_64)
    lanner_add_isa(avx2 -mavx2 -mfma)
    lanner_add_isa(avx512 -mfma -mavx512f -mavx512dq -mavx512vl -mavx512bw)
elseif(LANNER_FOR_AARCH64)
    lanner_add_isa(neon)
endif()
