# The Cambricon plug-in. Lanner's own build makes it if it finds the SDK, and so does this alone:
#
#     cmake -S plugins/cambricon -B build/cambricon -DNEUWARE_HOME=/usr/local/neuware
#     cmake --build build/cambricon

cmake_minimum_required(VERSION 3.21)
project(lanner_cambricon LANGUAGES C)

set(homes ${NEUWARE_HOME} $ENV{NEUWARE_HOME} /usr/local/neuware)
find_path(CNNL_INCLUDE_DIR cnnl.h HINTS ${homes} PATH_SUFFIXES include)
find_library(CNNL_LIBRARY cnnl HINTS ${homes} PATH_SUFFIXES lib64 lib)
find_library(CNRT_LIBRARY cnrt HINTS ${homes} PATH_SUFFIXES lib64 lib)

set(lack "CNRT and CNNL were not found: set NEUWARE_HOME to the Cambricon SDK")
if(CNNL_INCLUDE_DIR AND CNNL_LIBRARY AND CNRT_LIBRARY)
    file(READ ${CNNL_INCLUDE_DIR}/cnnl.h header LIMIT 16384)
    string(REGEX MATCH "define CNNL_MAJOR +([0-9]+).*define CNNL_MINOR +([0-9]+)" _ "${header}")
    set(version ${CMAKE_MATCH_1}.${CMAKE_MATCH_2})
    set(lack "CNNL ${version} is not supported: the plug-in needs 1.28 or a later 1.x")
    if(version VERSION_GREATER_EQUAL 1.28 AND version VERSION_LESS 2)
        unset(lack)
    endif()
endif()
if(lack AND PROJECT_IS_TOP_LEVEL)
    message(FATAL_ERROR ${lack})
elseif(lack)
    message(STATUS "No Cambricon plug-in. ${lack}")
    return()
endif()

include(../common/common.cmake)
lanner_add_plugin(cambricon STEPS elementwise.c layer.c library.c move.c plugin.c)
target_include_directories(lanner_cambricon SYSTEM PRIVATE ${CNNL_INCLUDE_DIR})
target_link_libraries(lanner_cambricon PRIVATE ${CNNL_LIBRARY} ${CNRT_LIBRARY})
