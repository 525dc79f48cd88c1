"""The probe for unittest, and for the runners that are built on it, such as Django's."""
