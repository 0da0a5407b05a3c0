# Doubles of Kunlun's two libraries, installed as its SDK lays them out. They compute on the host,
# and test only Lanner's side of each call.

cmake_minimum_required(VERSION 3.21)
project(kunlun_doubles LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
add_compile_options(-O1 -Wall -Wextra -Werror)
include_directories(include)

add_library(xpurt SHARED xre.cpp)
add_library(xpuapi SHARED xdnn.cpp)
target_link_libraries(xpuapi PRIVATE xpurt)
set_target_properties(xpuapi PROPERTIES INSTALL_RPATH $ORIGIN)

install(TARGETS xpurt xpuapi DESTINATION so)
install(DIRECTORY include DESTINATION .)
