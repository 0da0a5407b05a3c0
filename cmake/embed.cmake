# Run as a script: writes the files of FOLDER into the C file OUTPUT, as backends/gpu/source.h
# declares them. Comments and indentation go, but every line keeps its number.

file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*.cl ${FOLDER}/*.h)

set(rows "")
foreach(name IN LISTS names)
    file(READ ${FOLDER}/${name} text)
    string(REGEX REPLACE " *//[^\n]*" "" text "${text}")
    string(REGEX REPLACE "\n +" "\n" text "${text}")
    string(REGEX REPLACE "  +" " " text "${text}")
    string(REGEX REPLACE "([\\\\\"?])" "\\\\\\1" text "${text}")
    string(REPLACE "\n" "\\n\"\n\"" text "${text}")
    string(APPEND rows "{\"${name}\",\n\"${text}\"},\n")
endforeach()

file(WRITE ${OUTPUT} "// Written by cmake/embed.cmake.

#include \"backends/gpu/source.h\"

const lnr_gpu_file lnr_gpu_files[] = {\n${rows}{0}};
")
