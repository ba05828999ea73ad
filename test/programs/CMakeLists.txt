# Builds the demo against an installed nbc, as a user's project would.
cmake_minimum_required(VERSION 3.13)
project(heat C)
find_package(nbc 0.1 REQUIRED)
add_executable(heat ../../examples/heat.c)
target_link_libraries(heat nbc::nbc m)
