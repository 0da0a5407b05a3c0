# The Python package: its extension module, and an importable copy in the build folder.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${CMAKE_CURRENT_BINARY_DIR}/lanner)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
Python_add_library(lanner_python MODULE ${sources})
target_link_libraries(lanner_python PRIVATE lanner_objects)
# The limited API lets one binary serve every CPython from 3.11 on.
target_compile_definitions(lanner_python PRIVATE Py_LIMITED_API=0x030b0000)
set_target_properties(lanner_python PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so
                      C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY $<1:${package}>)

# The engine's functions stay private, so that they cannot clash with a liblanner in the process.
if(APPLE)
    target_link_options(lanner_python PRIVATE LINKER:-exported_symbol,_PyInit__native)
else()
    set(exports ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
    target_link_options(lanner_python PRIVATE LINKER:--version-script=${exports})
    set_target_properties(lanner_python PROPERTIES LINK_DEPENDS ${exports})
endif()

# Links rather than copies, so that an edit needs no build.
function(lanner_add_modules source target)
    file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${source}
         ${source}/*.py ${source}/*.pyi ${source}/*.typed)
    foreach(module IN LISTS modules)
        get_filename_component(folder ${target}/${module} DIRECTORY)
        file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
        file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${source}/${module}
             ${CMAKE_CURRENT_BINARY_DIR}/${target}/${module} SYMBOLIC)
        if(SKBUILD)
            install(FILES ${source}/${module} DESTINATION ${folder} COMPONENT python)
        endif()
    endforeach()
endfunction()

lanner_add_modules(lanner lanner)
lanner_add_modules(alias/onnxruntime lanner/_alias/onnxruntime)

# Programs that ask which version of onnxruntime is installed must find the alias too. The record
# has the older form, since a wheel drops every .dist-info but its own.
file(STRINGS alias/onnxruntime/__init__.py line REGEX "^__version__")
string(REGEX REPLACE ".*\"(.*)\"" "\\1" version "${line}")
set(record ${package}/_alias/onnxruntime-${version}.egg-info)
file(WRITE ${record}/PKG-INFO "Metadata-Version: 2.1\nName: onnxruntime\nVersion: ${version}\n")
file(WRITE ${record}/top_level.txt "onnxruntime\n")

if(SKBUILD)
    install(DIRECTORY ${record} DESTINATION lanner/_alias COMPONENT python)
    install(TARGETS lanner_python LIBRARY DESTINATION lanner COMPONENT python)
endif()
