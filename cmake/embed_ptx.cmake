# Run as a script: writes the fat binaries that FOLDER/programs.txt names into the C file OUTPUT, as
# backends/gpu/cuda/built_in.h declares them.

file(STRINGS ${FOLDER}/programs.txt programs)
string(REPLACE "\\;" ";" programs "${programs}")

set(images "")
set(rows "")
foreach(program IN LISTS programs)
    file(READ ${FOLDER}/${program}.fatbin bytes HEX)
    string(REGEX REPLACE ".." "\\\\x\\0" bytes "${bytes}")
    string(MAKE_C_IDENTIFIER image_${program} image)
    string(APPEND images "static _Alignas(16) const char ${image}[] = \"${bytes}\";\n")

    string(REPLACE "." ";" words ${program})
    list(POP_FRONT words file)
    list(JOIN words " " variants)
    string(APPEND rows "{\"${file}\", \"${variants}\", ${image}},\n")
endforeach()

file(WRITE ${OUTPUT} "// Written by cmake/embed_ptx.cmake.

#include \"backends/gpu/cuda/built_in.h\"

${images}
const lnr_cuda_built_in lnr_cuda_built_ins[] = {\n${rows}{0}};
const int lnr_cuda_built_in_release = ${RELEASE}, lnr_cuda_built_in_capability = ${CAPABILITY};
")
