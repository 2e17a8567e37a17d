# A user's project, which sees only the installed package.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES CXX)

find_package(weft 0.1 REQUIRED)
add_executable(kernel kernel.cpp)
target_link_libraries(kernel PRIVATE weft::weft)
