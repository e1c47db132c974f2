"""The built-in test case generators.

Each module makes one family of cases, apart from the shared helpers `arguments` and `forbidden_effects`.
"""
