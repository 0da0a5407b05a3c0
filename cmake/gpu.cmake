# Adds the GPU back ends to the engine's objects.

file(GLOB_RECURSE gpu_sources CONFIGURE_DEPENDS backends/gpu/*.c)
target_sources(lanner_objects PRIVATE ${gpu_sources})
set_property(SOURCE device/registry.c PROPERTY COMPILE_DEFINITIONS LNR_HAS_GPU)

# The library holds the GPU kernels as text. Their list is a file too, so a removal is noticed.
set(gpu_folder ${CMAKE_CURRENT_SOURCE_DIR}/backends/gpu/kernels)
file(GLOB gpu_files CONFIGURE_DEPENDS ${gpu_folder}/*.cl ${gpu_folder}/*.h)
file(CONFIGURE OUTPUT gpu_files.txt CONTENT "${gpu_files}")
add_custom_command(
    OUTPUT gpu_files.c
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${gpu_folder} -DOUTPUT=gpu_files.c
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${gpu_files} ${CMAKE_CURRENT_BINARY_DIR}/gpu_files.txt
            ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    VERBATIM)
target_sources(lanner_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/gpu_files.c)
include(${PROJECT_SOURCE_DIR}/cmake/ptx.cmake)
