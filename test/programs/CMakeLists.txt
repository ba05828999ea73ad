# Builds the demo and a C++ program against an installed nbc, as a user's project would.
cmake_minimum_required(VERSION 3.13)
project(heat C CXX)
find_package(nbc 0.1 REQUIRED)
add_executable(heat ../../examples/heat.c)
target_link_libraries(heat nbc::nbc m)
file(WRITE ${PROJECT_BINARY_DIR}/version.cc "#include <nbc.h>\nint main() { return !NBC_Get_version(); }\n")
add_executable(version ${PROJECT_BINARY_DIR}/version.cc)
target_link_libraries(version nbc::nbc)
