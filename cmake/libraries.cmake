# The shared and static libraries, lanner::lanner and lanner::static. Both export the functions
# that are marked LNR_API and nothing else.

add_library(lanner_shared SHARED)
target_link_libraries(lanner_shared PRIVATE $<BUILD_INTERFACE:lanner_objects>)
# A program that was linked with one release keeps working with every later one.
set_target_properties(lanner_shared PROPERTIES
    EXPORT_NAME lanner
    VERSION ${PROJECT_VERSION}
    SOVERSION 0)

if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    # The thread pool outlives every session, so dlclose must leave its code in place.
    target_link_options(lanner_shared PRIVATE LINKER:-z,nodelete)
endif()

if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND CMAKE_LINKER AND CMAKE_OBJCOPY)
    # An archive ignores visibility, so internal names could clash with a program's. Once the
    # objects are linked into one, the hidden symbols can be made local to it.
    add_library(lanner_parts STATIC EXCLUDE_FROM_ALL)
    target_link_libraries(lanner_parts PRIVATE lanner_objects)
    add_custom_command(
        OUTPUT lanner.o
        COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:lanner_parts> -o lanner.o
        COMMAND ${CMAKE_OBJCOPY} --localize-hidden lanner.o
        DEPENDS lanner_parts
        VERBATIM)
    add_library(lanner_static STATIC ${PROJECT_BINARY_DIR}/lanner.o)
else()
    add_library(lanner_static STATIC)
    target_link_libraries(lanner_static PRIVATE $<BUILD_INTERFACE:lanner_objects>)
endif()
target_link_libraries(lanner_static INTERFACE m Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(lanner_static PROPERTIES EXPORT_NAME static LINKER_LANGUAGE C)

foreach(library lanner_shared lanner_static)
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    set_target_properties(${library} PROPERTIES
        OUTPUT_NAME lanner
        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endforeach()

add_library(lanner::lanner ALIAS lanner_shared)
add_library(lanner::static ALIAS lanner_static)
