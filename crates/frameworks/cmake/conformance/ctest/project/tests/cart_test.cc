#include <gtest/gtest.h>
#include <stdexcept>

int total();
int refund();

TEST(Cart, Adds) { EXPECT_EQ(total(), 2); }

TEST(Cart, Refunds) {
  puts("some output");
  EXPECT_EQ(refund(), 5);
}

TEST(Cart, Pays) { throw std::runtime_error("card declined"); }

TEST(Cart, ShipsLater) { GTEST_SKIP() << "not yet"; }
