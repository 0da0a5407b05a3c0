# The Kunlun plug-in. Lanner's own build makes it if it finds the SDK, and so does this alone:
#
#     cmake -S plugins/kunlun -B build/kunlun -DXRE_HOME=path/to/xre -DXDNN_HOME=path/to/xdnn
#     cmake --build build/kunlun

cmake_minimum_required(VERSION 3.21)
project(lanner_kunlun LANGUAGES C)

set(homes ${XRE_HOME} $ENV{XRE_HOME} ${XDNN_HOME} $ENV{XDNN_HOME} /usr/local/xpu)
find_path(XRE_INCLUDE_DIR xpu/runtime.h HINTS ${homes} PATH_SUFFIXES include)
find_path(XDNN_INCLUDE_DIR xpu/xdnn.h HINTS ${homes} PATH_SUFFIXES include)
find_library(XRE_LIBRARY libxpurt.so HINTS ${homes} PATH_SUFFIXES so lib64 lib)
find_library(XDNN_LIBRARY libxpuapi.so HINTS ${homes} PATH_SUFFIXES so lib64 lib)

if(NOT (XRE_INCLUDE_DIR AND XDNN_INCLUDE_DIR AND XRE_LIBRARY AND XDNN_LIBRARY))
    set(lack "XRE and XDNN were not found: set XRE_HOME and XDNN_HOME to the Kunlun SDK")
    if(PROJECT_IS_TOP_LEVEL)
        message(FATAL_ERROR ${lack})
    endif()
    message(STATUS "No Kunlun plug-in. ${lack}")
    return()
endif()

enable_language(CXX)
include(../common/common.cmake)

# XDNN's headers do not say for which types its templates were instantiated. So the references to
# them are made weak, and one that the library lacks is null.
add_library(lanner_kunlun_calls OBJECT xdnn.cpp)
set_target_properties(lanner_kunlun_calls PROPERTIES CXX_STANDARD 17 POSITION_INDEPENDENT_CODE ON
                                                     CXX_VISIBILITY_PRESET hidden
                                                     COMPILE_OPTIONS "-Wall;-Wextra")
target_include_directories(lanner_kunlun_calls PRIVATE ../common ${LANNER_INCLUDE_DIR})
target_include_directories(lanner_kunlun_calls SYSTEM PRIVATE ${XRE_INCLUDE_DIR} ${XDNN_INCLUDE_DIR})
add_custom_command(
    OUTPUT weakened.o
    COMMAND ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=_ZN5baidu3xpu3api*I*EEi*
            $<TARGET_OBJECTS:lanner_kunlun_calls> weakened.o
    DEPENDS lanner_kunlun_calls $<TARGET_OBJECTS:lanner_kunlun_calls>
    VERBATIM)

lanner_add_plugin(kunlun STEPS plugin.c ${CMAKE_CURRENT_BINARY_DIR}/weakened.o)
set_target_properties(lanner_kunlun PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(lanner_kunlun SYSTEM PRIVATE ${XRE_INCLUDE_DIR})
target_link_libraries(lanner_kunlun PRIVATE ${XDNN_LIBRARY} ${XRE_LIBRARY})
