# Builds the examples against an installed Lanner:
#
#     cmake -S examples/c -B build/example -DCMAKE_PREFIX_PATH=PREFIX
#     cmake --build build/example

cmake_minimum_required(VERSION 3.21)
project(classify LANGUAGES C)

find_package(lanner 0.1 REQUIRED)

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE lanner::lanner)

add_executable(classify_static classify.c)
target_link_libraries(classify_static PRIVATE lanner::static)

add_executable(build_network build_network.c)
target_link_libraries(build_network PRIVATE lanner::lanner)

add_executable(own_operator own_operator.c)
target_link_libraries(own_operator PRIVATE lanner::lanner)
