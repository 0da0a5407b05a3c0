# Compiles the GPU kernels to PTX for the library to hold, so that NVIDIA's driver alone can run
# them. A library without it needs NVRTC at run time.

# The environment can set the default, which reaches a build by pip or by a preset.
set(default AUTO)
if(CMAKE_CROSSCOMPILING OR LANNER_SANITIZE)
    set(default OFF)
elseif(DEFINED ENV{LANNER_PTX})
    set(default $ENV{LANNER_PTX})
endif()
set(LANNER_PTX ${default} CACHE STRING
    "PTX of the GPU kernels: AUTO makes it if nvcc is found, ON requires that, and OFF makes none")

find_program(LANNER_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda /opt/cuda
             PATH_SUFFIXES bin)

# Sets `release` and `capability` to the oldest driver and GPU that will take this nvcc's PTX, or
# `problem` to why it cannot be used.
function(lanner_examine_nvcc)
    if(NOT LANNER_NVCC)
        set(problem "found no nvcc" PARENT_SCOPE)
        return()
    endif()
    # It refuses a host compiler that is newer than it knows.
    execute_process(COMMAND ${LANNER_NVCC} -x cu -E ${gpu_folder}/fault.h
                    OUTPUT_QUIET ERROR_VARIABLE complaint RESULT_VARIABLE failed)
    execute_process(COMMAND ${LANNER_NVCC} --version OUTPUT_VARIABLE version ERROR_QUIET)
    if(failed OR NOT version MATCHES "release (1[2-9]|[2-9][0-9])\\.([0-9]+)")
        set(problem "${LANNER_NVCC} is older than 12.0, or does not work\n${complaint}"
            PARENT_SCOPE)
        return()
    endif()
    math(EXPR release "${CMAKE_MATCH_1} * 1000 + ${CMAKE_MATCH_2} * 10")

    execute_process(COMMAND ${LANNER_NVCC} --list-gpu-arch OUTPUT_VARIABLE capabilities)
    string(REGEX MATCHALL "[0-9]+" capabilities "${capabilities}")
    list(SORT capabilities COMPARE NATURAL)
    list(GET capabilities 0 capability)
    set(release ${release} PARENT_SCOPE)
    set(capability ${capability} PARENT_SCOPE)
endfunction()

# Names each program "<file>.<word>.<word>", with a word from each of the file's lines of variants.
# A file without such lines is a program if it has a kernel and no other file includes it. A line
# that starts "// Only for OpenCL" leaves a file out.
function(lanner_list_programs result)
    set(all "")
    set(inclusions "")
    file(GLOB files ${gpu_folder}/*.cl)
    foreach(file IN LISTS files)
        file(STRINGS ${file} lines REGEX "^#include ")
        string(APPEND inclusions ${lines})
    endforeach()
    foreach(file IN LISTS files)
        get_filename_component(programs ${file} NAME_WE)
        file(STRINGS ${file} lines REGEX "^// Variants: ")
        file(STRINGS ${file} kernels REGEX "^[A-Z_]*KERNEL\\(")
        file(STRINGS ${file} left_out REGEX "^// Only for OpenCL")
        if(left_out OR (NOT lines AND (NOT kernels OR inclusions MATCHES "\"${programs}\\.cl\"")))
            continue()
        endif()
        foreach(line IN LISTS lines)
            string(REGEX MATCHALL " [A-Za-z0-9_]+" words "${line} ")
            list(POP_FRONT words)
            list(TRANSFORM words STRIP)
            set(shorter ${programs})
            set(programs "")
            foreach(program IN LISTS shorter)
                list(TRANSFORM words PREPEND ${program}. OUTPUT_VARIABLE longer)
                list(APPEND programs ${longer})
            endforeach()
        endforeach()
        list(APPEND all ${programs})
    endforeach()
    set(${result} ${all} PARENT_SCOPE)
endfunction()

# The PTX goes into a fat binary, which is compressed in a way that the driver can undo.
function(lanner_add_ptx program)
    string(REPLACE "." ";" words ${program})
    list(POP_FRONT words file)
    list(TRANSFORM words PREPEND -DVARIANT_)
    set(compression -Xfatbin -compress-all)
    if(release GREATER_EQUAL 12080)
        list(APPEND compression --compress-mode=size)
    endif()
    set(stem ${ptx_folder}/${program})
    set(nvcc ${LANNER_NVCC} -gencode arch=compute_${capability},code=compute_${capability}
             -Wno-deprecated-gpu-targets)
    add_custom_command(
        OUTPUT ${stem}.fatbin
        BYPRODUCTS ${stem}.ptx
        COMMAND ${nvcc} -x cu -ptx -w ${words} -include ${gpu_folder}/prelude_cuda.cl
                -MMD -MF ${stem}.d -MT ${stem}.fatbin ${gpu_folder}/${file}.cl -o ${stem}.ptx
        COMMAND ${nvcc} -fatbin ${compression} ${stem}.ptx -o ${stem}.fatbin
        DEPENDS ${gpu_folder}/${file}.cl ${gpu_folder}/prelude_cuda.cl
        DEPFILE ${stem}.d
        COMMENT "Compiling ${program} to PTX"
        VERBATIM)
endfunction()

set(ptx_folder ${PROJECT_BINARY_DIR}/ptx)
set(programs "")
set(problem "")
set(release 0)
set(capability 0)
if(LANNER_PTX)
    lanner_examine_nvcc()
    if(NOT problem)
        lanner_list_programs(programs)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${gpu_files})
    elseif(LANNER_PTX STREQUAL "AUTO")
        message(STATUS "LANNER_PTX: ${problem}")
    else()
        message(FATAL_ERROR "LANNER_PTX: ${problem}")
    endif()
endif()

foreach(program IN LISTS programs)
    lanner_add_ptx(${program})
endforeach()

# The list is a file too, so that a removal is noticed.
file(CONFIGURE OUTPUT ${ptx_folder}/programs.txt CONTENT "${programs}")
list(TRANSFORM programs REPLACE ".+" "${ptx_folder}/\\0.fatbin" OUTPUT_VARIABLE images)
add_custom_command(
    OUTPUT built_in.c
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${ptx_folder} -DRELEASE=${release} -DCAPABILITY=${capability}
            -DOUTPUT=built_in.c -P ${PROJECT_SOURCE_DIR}/cmake/embed_ptx.cmake
    DEPENDS ${images} ${ptx_folder}/programs.txt ${PROJECT_SOURCE_DIR}/cmake/embed_ptx.cmake
    VERBATIM)
target_sources(lanner_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/built_in.c)
