"""Runs functions on mocks, and makes mocks of what a run recorded."""
