"""Forward kinematics, damped least squares and inverse dynamics."""
