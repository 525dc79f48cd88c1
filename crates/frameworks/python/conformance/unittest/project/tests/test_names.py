import unittest


class Names(unittest.TestCase):
    def test_odd(self):
        pass

    def test_naïve(self):
        pass


setattr(Names, "test_odd a/b.c [1] (.*) 'q' $HOME", lambda self: None)
