# Builds the libraries, the command and, on request, the Python package.

cmake_minimum_required(VERSION 3.21)

# The public header holds the one copy of the version.
file(STRINGS include/lanner/lanner.h version REGEX "define LNR_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(lanner VERSION ${version} DESCRIPTION "An ONNX inference engine" LANGUAGES C)

string(COMPARE NOTEQUAL "${Python_EXECUTABLE}" "" python_is_named)
option(LANNER_PYTHON "Build the Python package (on if Python_EXECUTABLE is set)" ${python_is_named})
option(LANNER_TESTS "Build the C tests" ${PROJECT_IS_TOP_LEVEL})
option(LANNER_GPU "Build in the OpenCL, CUDA and MUSA back ends" ON)
option(LANNER_WERROR "Treat warnings as errors" OFF)
set(LANNER_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/compiler.cmake)
find_package(Threads REQUIRED)

add_subdirectory(src)
include(cmake/libraries.cmake)
add_subdirectory(cli)

# Each is built only if its vendor's SDK is found.
if(NOT SKBUILD AND NOT CMAKE_CROSSCOMPILING)
    set(LANNER_INCLUDE_DIR ${PROJECT_SOURCE_DIR}/include)
    set(LANNER_PLUGIN_FOLDER ${PROJECT_BINARY_DIR}/lib)
    add_subdirectory(plugins/cambricon)
    add_subdirectory(plugins/kunlun)
endif()

if(LANNER_PYTHON)
    add_subdirectory(python)
endif()

if(LANNER_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

include(cmake/install.cmake)
