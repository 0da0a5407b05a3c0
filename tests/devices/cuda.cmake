# What the tests of CUDA and MUSA need beyond the library.

get_filename_component(toolkit "${LANNER_NVCC}/../.." ABSOLUTE)
find_path(LANNER_CUDA_INCLUDE_DIR nvrtc.h HINTS ${toolkit}/include)
if(LANNER_CUDA_INCLUDE_DIR AND NOT CMAKE_CROSSCOMPILING)
    foreach(test cuda_declarations library_declarations)
        target_include_directories(devices_${test}_test SYSTEM PRIVATE ${LANNER_CUDA_INCLUDE_DIR})
    endforeach()
endif()

add_executable(try_nvrtc devices/try_nvrtc.c)
target_link_libraries(try_nvrtc PRIVATE lanner_objects)

add_subdirectory(devices/doubles)
