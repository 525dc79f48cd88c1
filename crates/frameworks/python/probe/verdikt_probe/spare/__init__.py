"""A pytest that starts ahead of its run. See docs/python.md. PYTEST_DONT_REWRITE"""
