# Finds the optional libraries. Nothing is linked with them: each has one source file, which is
# compiled against its headers and told the name under which to open it at run time.

# The environment can set the default, which reaches a build by pip or by a preset.
set(default AUTO)
if(DEFINED ENV{LANNER_LIBRARIES} AND NOT CMAKE_CROSSCOMPILING)
    set(default $ENV{LANNER_LIBRARIES})
endif()
set(LANNER_LIBRARIES ${default} CACHE STRING
    "Optional libraries: AUTO uses those that are found, ON requires all, and OFF uses none")

# The name that a program linked with the library would ask for, and that a machine without the
# development package has too.
function(lanner_find_soname library result)
    get_filename_component(name ${library} REALPATH)
    if(CMAKE_OBJDUMP)
        execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE dump ERROR_QUIET)
        if(dump MATCHES "SONAME +([^ \n]+)")
            set(name ${CMAKE_MATCH_1})
        endif()
    endif()
    set(${result} ${name} PARENT_SCOPE)
endfunction()

# `symbol` is one that the header has only if it is new enough. Any further arguments are the folders
# that the header may be in, under those that are searched.
function(lanner_use_library name source library header symbol)
    set(LANNER_${name} "" CACHE STRING "AUTO, ON or OFF for this library, instead of LANNER_LIBRARIES")
    set(wish ${LANNER_${name}})
    if("${wish}" STREQUAL "")
        set(wish ${LANNER_LIBRARIES})
    endif()
    if(NOT wish)
        return()
    endif()

    set(CMAKE_FIND_LIBRARY_SUFFIXES ${CMAKE_SHARED_LIBRARY_SUFFIX})
    find_library(LANNER_${name}_LIBRARY ${library})
    find_path(LANNER_${name}_INCLUDE_DIR ${header} PATH_SUFFIXES ${ARGN})
    set(declarations "")
    if(LANNER_${name}_LIBRARY AND LANNER_${name}_INCLUDE_DIR)
        file(STRINGS ${LANNER_${name}_INCLUDE_DIR}/${header} declarations REGEX ${symbol})
    endif()
    if(NOT declarations)
        set(severity FATAL_ERROR)
        if(wish STREQUAL "AUTO")
            set(severity STATUS)
        endif()
        message(${severity} "LANNER_${name}: found no lib${library} whose ${header} has ${symbol}")
        return()
    endif()

    lanner_find_soname(${LANNER_${name}_LIBRARY} soname)
    set_property(SOURCE ${source} PROPERTY COMPILE_DEFINITIONS LNR_LIBRARY_FILE="${soname}")
    if(NOT LANNER_${name}_INCLUDE_DIR IN_LIST CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES)
        set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS -isystem
                                               ${LANNER_${name}_INCLUDE_DIR})
    endif()
endfunction()

lanner_use_library(PCRE2 format/regex.c pcre2-8 pcre2.h PCRE2_ENDANCHORED)
lanner_use_library(JPEG format/image/jpeg.c jpeg jpeglib.h jpeg_mem_src)
lanner_use_library(PNG format/image/png.c png png.h png_set_strip_alpha)
lanner_use_library(TIFF format/image/tiff.c tiff tiffio.h TIFFClientOpenExt)
lanner_use_library(WEBP format/image/webp.c webp webp/decode.h WebPDecodeRGBInto)
lanner_use_library(OPENJPEG format/image/jpeg2000.c openjp2 openjpeg.h OPJ_CLRSPC_CMYK
                   openjpeg-2.6 openjpeg-2.5 openjpeg-2.4 openjpeg-2.3)
