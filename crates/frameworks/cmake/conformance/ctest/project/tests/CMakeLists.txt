find_package(GTest REQUIRED)
include(GoogleTest)

# One of CTest's tests for each case.
add_executable(names_test names_test.cc)
target_link_libraries(names_test GTest::gtest_main)
gtest_discover_tests(names_test DISCOVERY_TIMEOUT 60)

# One for the whole program.
add_executable(cart_test cart_test.cc total.cc)
target_link_libraries(cart_test GTest::gtest_main)
add_test(NAME cart COMMAND cart_test)

add_test(NAME [=[a/b [1] (.*) 'q' c++|d]=] COMMAND true)
