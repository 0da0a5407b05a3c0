# Builds the doubles of the GPU drivers and compilers into doubles/driver and doubles/compiler of
# the build folder, as the target `doubles`. They need the headers of CUDA and OpenCL.

find_package(OpenCL QUIET)
if(CMAKE_CROSSCOMPILING OR NOT TARGET lanner_parts)
    return()
elseif(NOT LANNER_CUDA_INCLUDE_DIR OR NOT OpenCL_FOUND)
    set(severity STATUS)
    if(LANNER_LIBRARIES STREQUAL "ON")
        set(severity FATAL_ERROR)
    endif()
    message(${severity} "The doubles of the GPU drivers need the headers of CUDA and OpenCL")
    return()
endif()

add_custom_target(doubles)

# Makes doubles/<folder>/<file> from the sources that follow.
function(lanner_add_double name folder file)
    add_library(${name} SHARED ${ARGN})
    target_include_directories(${name} SYSTEM PRIVATE ${LANNER_CUDA_INCLUDE_DIR})
    target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
    target_link_libraries(${name} PRIVATE Threads::Threads m)
    # Several doubles may be in one process, each with its own functions.
    target_link_options(${name} PRIVATE LINKER:-Bsymbolic,--exclude-libs,ALL)
    set_target_properties(${name} PROPERTIES
        PREFIX "" OUTPUT_NAME ${file} SUFFIX ""
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/doubles/${folder})
    add_dependencies(doubles ${name})
endfunction()

set(driver calls.c context.c memory.c module.c stream.c)
lanner_add_double(double_cuda driver libcuda.so.1 ${driver})
lanner_add_double(double_musa driver libmusa.so.1 ${driver})
foreach(double double_cuda double_musa)
    target_include_directories(${double} PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                 ${PROJECT_SOURCE_DIR}/src)
    target_link_libraries(${double} PRIVATE lanner_parts OpenCL::OpenCL)
endforeach()

# The oldest release of NVRTC, which Lanner takes with any driver.
lanner_add_double(double_nvrtc compiler libnvrtc.so.12 calls.c compiler.c)
lanner_add_double(double_mtrtc compiler libmtrtc.so calls.c compiler.c)

foreach(double double_musa double_mtrtc)
    target_compile_definitions(${double} PRIVATE DOUBLE_MUSA)
endforeach()

add_subdirectory(libraries)
