import unittest

from django.test import TestCase, tag


class Cart(TestCase):
    @tag("slow")
    def test_adds(self):
        self.assertEqual(1 + 1, 2)

    def test_refund(self):
        print("some output")
        self.assertEqual(2 + 2, 5)

    def test_pays(self):
        try:
            raise OSError("no network")
        except OSError as error:
            raise ValueError("card declined") from error

    @unittest.skip("not yet")
    def test_later(self):
        pass
