"""Checks that ask a judge, which is a second language model, and the exam and calibration that it must pass."""
