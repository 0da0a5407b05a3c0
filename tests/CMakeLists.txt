# Makes a program and a CTest test of each *_test.c: ir/dim_test.c becomes ir_dim_test.

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.c)
if(NOT LANNER_GPU)
    list(FILTER tests EXCLUDE REGEX "^devices/")
endif()

foreach(source IN LISTS tests)
    string(REGEX REPLACE "\\.c$" "" name ${source})
    string(REPLACE "/" "_" name ${name})
    add_executable(${name} ${source})
    target_include_directories(${name} PRIVATE .)
    target_compile_definitions(${name} PRIVATE LANNER_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               LANNER_IS_CROSS=$<BOOL:${CMAKE_CROSSCOMPILING}>)
    target_link_libraries(${name} PRIVATE lanner_objects)
    # Given a target, CTest runs it through CMAKE_CROSSCOMPILING_EMULATOR if there is one.
    add_test(NAME ${name} COMMAND ${name})
    if(LANNER_DOT_EMULATOR AND name MATCHES "^ukernel_narrow_")
        add_test(NAME ${name}_dot COMMAND ${LANNER_DOT_EMULATOR} $<TARGET_FILE:${name}>)
    endif()
endforeach()

# For docs/operators.md.
add_executable(list_operators ${PROJECT_SOURCE_DIR}/tools/list_operators.c)
target_link_libraries(list_operators PRIVATE lanner_objects)

add_subdirectory(fuzz)

include(ukernel/emulated.cmake OPTIONAL)
if(LANNER_GPU)
    include(devices/cuda.cmake)
    add_subdirectory(devices/toy)
endif()
