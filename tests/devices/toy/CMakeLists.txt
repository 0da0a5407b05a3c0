# The toy plug-in, and the same again as if it were built for a later Lanner.

foreach(name toy toy_of_the_future)
    add_library(${name} MODULE toy.c kernels.c)
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
    set_target_properties(${name} PROPERTIES
        PREFIX ""
        C_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
endforeach()

target_compile_definitions(toy_of_the_future PRIVATE TOY_VERSION=1000)

add_dependencies(devices_plugin_test toy toy_of_the_future)
target_compile_definitions(devices_plugin_test PRIVATE
                           LANNER_PLUGIN_DIR="${PROJECT_BINARY_DIR}/plugins")
