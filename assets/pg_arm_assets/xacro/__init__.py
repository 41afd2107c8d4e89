"""Expanding xacro files, in a confined process."""
