# The `lanner` command. It carries the engine, so it runs wherever it is copied.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

add_executable(lanner_command ${sources})
target_compile_definitions(lanner_command PRIVATE _GNU_SOURCE)
target_link_libraries(lanner_command PRIVATE lanner::static)
set_target_properties(lanner_command PROPERTIES OUTPUT_NAME lanner
                                                RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
