# The toy plug-in; the same as if it were built for a later Lanner; and one whose kernels are wrong.

foreach(name toy toy_of_the_future faulty_toy)
    add_library(${name} MODULE toy.c)
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
    set_target_properties(${name} PROPERTIES
        PREFIX ""
        C_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
endforeach()

target_sources(toy PRIVATE kernels.c)
target_sources(toy_of_the_future PRIVATE kernels.c)
target_sources(faulty_toy PRIVATE faulty_kernels.c)
target_compile_definitions(toy_of_the_future PRIVATE TOY_VERSION=1000)

add_dependencies(devices_plugin_test toy toy_of_the_future)
target_compile_definitions(devices_plugin_test PRIVATE
                           LANNER_PLUGIN_DIR="${PROJECT_BINARY_DIR}/plugins")
