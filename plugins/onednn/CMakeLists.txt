# Builds the oneDNN plug-in by itself, against the headers of an installed Lanner:
#
#     cmake -S plugins/onednn -B build/onednn -DCMAKE_PREFIX_PATH=PREFIX
#     cmake --build build/onednn

cmake_minimum_required(VERSION 3.21)
project(lanner_onednn LANGUAGES C)

include(../common/common.cmake)

# oneDNN's own CMake package would also demand what its GPU engine is built with.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl_version.h)
find_library(DNNL_LIBRARY dnnl)
if(NOT DNNL_INCLUDE_DIR OR NOT DNNL_LIBRARY)
    message(FATAL_ERROR "oneDNN is not installed: on Debian 12, install libdnnl-dev")
endif()

file(READ ${DNNL_INCLUDE_DIR}/oneapi/dnnl/dnnl_version.h header)
string(REGEX MATCH "DNNL_VERSION_MAJOR +([0-9]+).*DNNL_VERSION_MINOR +([0-9]+)" _ "${header}")
set(version ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
if(version VERSION_LESS 2.6 OR version VERSION_GREATER_EQUAL 3)
    message(FATAL_ERROR "oneDNN ${version} is not supported: the plug-in needs 2.6 or a later 2.x, "
                        "since version 3 has another API")
endif()

file(READ ${DNNL_INCLUDE_DIR}/oneapi/dnnl/dnnl_config.h header)
if(NOT header MATCHES "define DNNL_CPU_RUNTIME DNNL_RUNTIME_OMP")
    message(FATAL_ERROR "This oneDNN is not supported: the plug-in needs one built with OpenMP")
endif()
find_package(OpenMP REQUIRED)

lanner_add_plugin(onednn activation.c binary.c conv.c copy.c matmul.c normalize.c operand.c plan.c
                         plugin.c pool.c)
target_include_directories(lanner_onednn PRIVATE ${DNNL_INCLUDE_DIR})
target_link_libraries(lanner_onednn PRIVATE ${DNNL_LIBRARY} OpenMP::OpenMP_C)
