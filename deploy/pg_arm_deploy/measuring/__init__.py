"""Measuring a real arm: its servos, and poses for calibration."""
