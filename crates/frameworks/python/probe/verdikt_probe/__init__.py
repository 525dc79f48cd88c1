"""Reports to verdikt from within pytest or unittest, for Python 3.7 or later. PYTEST_DONT_REWRITE"""
