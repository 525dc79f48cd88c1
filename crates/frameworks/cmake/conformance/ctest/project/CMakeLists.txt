cmake_minimum_required(VERSION 3.20)
project(shop CXX)
enable_testing()
add_subdirectory(tests)
