# Makes the plug-in lanner_NAME from its own sources and the common ones. With STEPS it also gets the
# kernels that spell nodes out in a library's calls.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

# Within Lanner's build this is set already. Otherwise an installed Lanner comes before the checkout.
find_path(LANNER_INCLUDE_DIR lanner/backend.h PATHS ${CMAKE_CURRENT_LIST_DIR}/../../include REQUIRED)

function(lanner_add_plugin name)
    cmake_parse_arguments(PARSE_ARGV 1 given STEPS "" "")
    set(common ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
    file(GLOB sources CONFIGURE_DEPENDS ${common}/*.c)
    if(given_STEPS)
        file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${common}/*.c)
    endif()

    add_library(lanner_${name} MODULE ${given_UNPARSED_ARGUMENTS} ${sources})
    set_target_properties(lanner_${name} PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden
                                                    INSTALL_RPATH_USE_LINK_PATH ON)
    if(LANNER_PLUGIN_FOLDER)
        set_target_properties(lanner_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${LANNER_PLUGIN_FOLDER})
    endif()
    target_compile_options(lanner_${name} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
    target_include_directories(lanner_${name} PRIVATE ${LANNER_INCLUDE_DIR} ${common})
    target_link_libraries(lanner_${name} PRIVATE m)
    install(TARGETS lanner_${name} DESTINATION lib)
endfunction()
