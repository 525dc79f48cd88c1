"""Records what each test uses, for `--changed`. PYTEST_DONT_REWRITE"""
