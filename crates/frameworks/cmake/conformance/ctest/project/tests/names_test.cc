#include <gtest/gtest.h>

class Rate : public testing::TestWithParam<const char*> {};

TEST_P(Rate, IsNamed) {
  EXPECT_STRNE(GetParam(), "}");
}

INSTANTIATE_TEST_SUITE_P(All, Rate, testing::Values("a", "(.*) b"));
